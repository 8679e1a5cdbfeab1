package mcpclient

import (
	"bufio"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/tether"
	"github.com/berth/berth/internal/userfile"
)

// grace is how long a program has to end after its input has, and again after SIGTERM.
const grace = 500 * time.Millisecond

// process is a server's program.
type process struct {
	options Options
	cmd     *exec.Cmd
	group   *tether.Group
	in, out *os.File
	lines   *bufio.Scanner
	stderr  tail
	listing *recorder
	// writing is held while a message is sent.
	writing chan struct{}
	// noisy says that the user has been told of stray output.
	noisy bool
	// fault is why Berth has stopped talking to it.
	fault  atomic.Pointer[error]
	exited chan struct{}
	closed sync.Once
}

func (o Options) start(listing *recorder) (_ *process, err error) {
	p := &process{options: o, listing: listing, writing: make(chan struct{}, 1), exited: make(chan struct{})}
	if err := p.launch(); err != nil {
		p.release()
		return nil, hint.Errorf("cannot run its program: %w", err).
			Hint("install it, or correct mcp_servers.%s.command, whose arguments go into args; a relative path starts in mcp_servers.%[1]s.cwd", o.Name)
	}
	p.lines = bufio.NewScanner(p.out)
	p.lines.Buffer(nil, maxMessage)
	go func() {
		_ = p.cmd.Wait() // its state says it all
		close(p.exited)
		_ = p.out.SetReadDeadline(time.Now().Add(grace)) // a child of its own may hold the pipe
	}()
	return p, nil
}

func (p *process) launch() (err error) {
	o := p.options
	program, err := o.program()
	if err != nil {
		return err
	}
	p.cmd = exec.Command(program, o.Args...)
	p.cmd.Dir, p.cmd.Env, p.cmd.Stderr, p.cmd.WaitDelay = o.Dir, o.environment(), &p.stderr, grace
	var stdin, stdout *os.File
	if stdin, p.in, err = os.Pipe(); err != nil {
		return err
	}
	defer stdin.Close()
	if p.out, stdout, err = os.Pipe(); err != nil {
		return err
	}
	defer stdout.Close()

	p.cmd.Stdin = stdin
	p.cmd.Stdout = stdout
	p.group, err = tether.Start(p.cmd)
	return err
}

// searchPath returns the folders of Berth's own PATH that the server gets.
func (o Options) searchPath() []string {
	return slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		return o.Untrusted != "" && (!filepath.IsAbs(dir) || userfile.Within(dir, o.Untrusted))
	})
}

// program finds the server's program, first on its own PATH if it has one. No path is taken as relative to Berth's folder.
func (o Options) program() (string, error) {
	if strings.Contains(o.Command, "/") {
		return o.Command, nil
	}
	for _, dir := range append(filepath.SplitList(o.Env["PATH"]), o.searchPath()...) {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(o.Dir, dir)
		}
		if found, err := exec.LookPath(filepath.Join(dir, o.Command)); err == nil {
			return found, nil
		}
	}
	return "", fmt.Errorf("%q is not on the server's PATH", o.Command)
}

// passedOn are the variables of Berth's own that a server gets: the basic ones, and those that it needs to reach the network.
var passedOn = strings.Fields(`HOME USER LOGNAME SHELL TERM TMPDIR TZ LANG
	HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy NODE_USE_ENV_PROXY
	SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE`)

func (o Options) environment() []string {
	environ := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !slices.Contains(passedOn, name) && !strings.HasPrefix(name, "LC_") && !strings.HasPrefix(name, "XDG_")
	})
	if path := o.searchPath(); len(path) > 0 {
		environ = append(environ, "PATH="+strings.Join(path, ":"))
	}
	for _, name := range slices.Sorted(maps.Keys(o.Env)) {
		environ = append(environ, name+"="+o.Env[name])
	}
	return environ
}

// Close ends the program's input, then asks its group to end, and then ends it.
func (p *process) Close() error {
	p.closed.Do(func() {
		_ = p.fail(errClosed) // which it returns
		_ = p.in.Close()      // each message was written whole, or has failed
		if !p.exitsWithin(grace) {
			p.group.Terminate()
			p.exitsWithin(grace)
		}
		p.release()
		_ = p.cmd.Process.Kill() // in case it has left the group
		<-p.exited
	})
	return nil
}

// release kills the group, and closes the pipes.
func (p *process) release() {
	if p.group != nil {
		p.group.Kill()
	}
	_, _ = p.in.Close(), p.out.Close() // either may be closed already, or nil
}

func (p *process) exitsWithin(limit time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(limit):
		return false
	}
}

func (p *process) ended() bool {
	select {
	case <-p.exited:
		return true
	default:
		return p.fault.Load() != nil
	}
}

// failed reports whether it has ended otherwise than by Close.
func (p *process) failed() bool {
	fault := p.fault.Load()
	return p.ended() && (fault == nil || !errors.Is(*fault, errClosed))
}

// cause ends what is left of the program, and says what has happened to it.
func (p *process) cause() error {
	_ = p.Close() // it has no error
	if fault := p.fault.Load(); fault != nil && errors.Is(*fault, bufio.ErrTooLong) {
		return fmt.Errorf("it has sent a message of more than %d MiB", maxMessage>>20)
	} else if fault != nil && errors.Is(*fault, errDeaf) {
		return errDeaf
	}
	return fmt.Errorf("its program has ended (%s)%s", p.cmd.ProcessState, p.saying())
}

// saying quotes the program's standard error, as the end of a sentence. p may be nil.
func (p *process) saying() string {
	if p == nil {
		return ""
	}
	if last := p.stderr.lastWords(p.options.Mask); last != "" {
		return ", saying: " + last
	}
	return ""
}
