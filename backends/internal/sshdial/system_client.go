package sshdial

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/berth/berth/internal/capture"
)

const (
	// sshFailed is the exit status of ssh for any error of its own.
	sshFailed = 255
	// noiseLimit is how much a login shell may print before the login counts as done.
	noiseLimit = 1 << 20
	// logLimit is how much of ssh's log is read.
	logLimit = 64 << 10
)

// systemClient is the [Client] of the system transport: an ssh that runs the shell.
type systemClient struct {
	system  *system
	process *process
	// log holds ssh's own messages, apart from the shell's standard error.
	log    *os.File
	stdout *readAhead
	stderr *stderrRelay
	// output is the shell's. greet sets it.
	output io.Reader
	// answered says that sh has run a command. Otherwise the account's shell has not started it.
	answered bool

	closed, started atomic.Bool
	// heard is for keepAlive. hasSpoken says that the shell has had output since the last probe was due.
	heard, hasSpoken atomic.Bool
	// cause is why the connection broke.
	cause atomic.Pointer[error]
	// ended is closed when ssh has exited, and cause says why.
	ended chan struct{}
}

// startSystemClient starts ssh, with the file config in folder.
func startSystemClient(s *system, folder string, environ []string) (*systemClient, error) {
	log, err := os.Create(folder + "/log")
	if err != nil {
		return nil, err
	}
	c := &systemClient{system: s, log: log, stderr: &stderrRelay{early: capture.Tail{Limit: wordsLimit}}, ended: make(chan struct{})}
	args := slices.Concat([]string{s.program, "-F", folder + "/config", "-E", log.Name()}, s.target.arguments(), []string{shellCommand})
	if c.process, err = startProcess(args, environ, folder, c.stderr); err != nil {
		return nil, errors.Join(err, log.Close())
	}
	c.stdout = startReadAhead(c.read)
	go func() {
		defer close(c.ended)
		<-c.process.exited
		if c.failed() {
			c.lose(errors.New(cmp.Or(c.lastWords(), errHungUp.Error())))
		}
	}()
	return c, nil
}

// failed reports whether ssh has exited for a reason other than the shell's exit.
func (c *systemClient) failed() bool {
	state := c.process.cmd.ProcessState
	return !state.Exited() || state.ExitCode() == sshFailed
}

func (c *systemClient) lose(cause error) {
	if !c.closed.Load() {
		c.cause.CompareAndSwap(nil, &cause)
	}
}

// greet has the shell print a mark, since ssh gives no sign of having logged
// in, and reports whether it has. All other output is kept for the reader.
func (c *systemClient) greet(useMaster bool) bool {
	mark := rand.Text()
	line := "echo " + mark + "\n"
	if useMaster { // sshd tells every session on a connection of an agent that one has forwarded
		line = "unset SSH_AUTH_SOCK; " + line
	}
	_, _ = c.process.out.WriteString(line) // the read fails too
	output := bufio.NewReader(c.stdout)
	var noise []byte
	var err error
	for !c.answered && len(noise) < noiseLimit && (err == nil || errors.Is(err, bufio.ErrBufferFull)) {
		var part []byte
		part, err = output.ReadSlice('\n')
		noise, c.answered = bytes.CutSuffix(append(noise, part...), []byte(mark+"\n"))
	}
	c.output = io.MultiReader(bytes.NewReader(noise), output)
	select {
	case <-c.ended:
		return c.answered || !c.failed()
	default:
		return true
	}
}

// read holds the end of the output back until Err can say why it has come.
func (c *systemClient) read(p []byte) (int, error) {
	n, err := c.process.in.Read(p)
	if err == nil {
		c.heard.Store(true)
		c.hasSpoken.Store(true)
		return n, nil
	}
	if errors.Is(err, io.EOF) && c.process.awaitExit() {
		<-c.ended
	}
	return n, io.EOF
}

// watchMaster finds a dead link under a ControlMaster, which sends only the
// keep-alives that it was started with. It runs a command whenever the shell is silent.
func (c *systemClient) watchMaster() {
	target := c.system.hops[0]
	if !target.hasMaster() {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	// If the master refuses the session, ssh would log in by itself. The ProxyCommand prevents that.
	args := []string{c.system.program, "-F", os.DevNull, "-o", "ControlPath=" + quotePath(target.values["controlpath"]), "-o", "ProxyCommand=false", "--", target.alias, "true"}
	probe := func() {
		if c.hasSpoken.Swap(false) {
			return
		}
		if p, err := startProcess(args, c.system.environ, "", nil); err == nil {
			defer p.Close()
			select {
			case <-p.exited:
			case <-ctx.Done():
			}
		}
		c.heard.Store(true)
	}
	if err := keepAlive(c.ended, target.aliveInterval(), target.aliveCount()+1, &c.heard, probe); err != nil {
		c.lose(err)
		_ = c.Close() // Err has the reason
	}
}

// StartShell implements [Client]. The shell has been running since the login.
func (c *systemClient) StartShell(stderr io.Writer) (*Shell, error) {
	if c.closed.Load() || c.started.Swap(true) {
		return nil, errors.New("the connection is closed, or has its shell")
	}
	c.stderr.connect(cmp.Or(stderr, io.Discard), !c.answered)
	return &Shell{Input: c.process.out, Output: c.output, Wait: c.wait}, nil
}

func (c *systemClient) wait() error {
	<-c.ended
	switch state := c.process.cmd.ProcessState; {
	case state.Success():
		return nil
	case c.failed():
		return cmp.Or(c.Err(), dropped(c.system.hops[0].String()))
	default:
		return fmt.Errorf("the shell exited with status %d", state.ExitCode())
	}
}

// Close implements [Client].
func (c *systemClient) Close() error {
	if !c.closed.Swap(true) {
		_ = c.process.Close() // the shell's input may be closed already
		_ = c.log.Close()     // it was only read
		c.stdout.stop()
	}
	return nil
}

// Err implements [Client].
func (c *systemClient) Err() error {
	if cause := c.cause.Load(); cause != nil {
		return lost(c.system.hops[0].String(), *cause)
	}
	return nil
}

func (c *systemClient) readLog() string {
	text, _ := io.ReadAll(io.NewSectionReader(c.log, 0, logLimit)) // what there is will do
	return string(text)
}

func (c *systemClient) lastWords() string { return tidy(capture.LastBytes(c.readLog(), wordsLimit)) }

// stderrRelay is ssh's standard error, which carries banners first, and then the shell's standard error.
type stderrRelay struct {
	// early is the end of what came before connect.
	early capture.Tail

	mu     sync.Mutex
	unread []byte
	to     io.Writer
}

func (r *stderrRelay) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.to != nil {
		return r.to.Write(p)
	}
	r.unread = append(r.unread, p[:min(len(p), bannerLimit-len(r.unread))]...)
	return r.early.Write(p)
}

// news returns what has come since the last call.
func (r *stderrRelay) news() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	text := string(r.unread)
	r.unread = nil
	return text
}

// connect sends the rest to a writer. With replay, that gets the earlier text too.
func (r *stderrRelay) connect(to io.Writer, replay bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.to = to
	if replay {
		_, _ = io.WriteString(to, r.early.String()) // a later write fails too
	}
}
