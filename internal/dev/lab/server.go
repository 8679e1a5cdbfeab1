package lab

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const serverStartLimit = time.Minute

// A server is a program that serves HTTP on the loopback, with a folder of its own.
type server struct {
	// URL is the root of the server, without /v1.
	URL string

	port int
	// dir holds the server's files and its home, which is empty at first.
	dir string
	// user is the account that the server runs as, or nil for the caller's.
	user     *syscall.Credential
	log      *serverLog
	lifeline io.Closer
	exited   chan struct{}
}

// startServer gives launch a folder and a free port. If launch fails, nothing is left.
func startServer(name string, launch func(*server) error) (*server, error) {
	port, err := FreePort()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "berth-"+name+"-")
	if err != nil {
		return nil, err
	}
	s := &server{URL: fmt.Sprint("http://127.0.0.1:", port), port: port, dir: dir, exited: make(chan struct{})}
	if err := launch(s); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// serverKeeper runs a server until it exits or the keeper's input ends, as it does when the caller is killed.
// The keeper then removes the server's folder and kills its own process group, which has Ollama's runners too.
// It ignores SIGPIPE, since the shell reports the server's end to a log that nobody may be reading.
const serverKeeper = `folder=$1
shift
exec 3<&0
"$@" </dev/null &
server=$!
trap '' PIPE
{ read -r never <&3; kill -KILL "$server"; } &
wait "$server"
rm -rf "$folder"
kill -KILL 0`

func (s *server) home() string { return filepath.Join(s.dir, "home") }

// command returns a program that runs in the server's folder, with env and the server's home, and none of the caller's variables.
func (s *server) command(env []string, name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Args[0] = cmd.Path // Gitea looks for itself, and its folder is not on the PATH below
	cmd.Dir = s.dir
	cmd.Env = append([]string{"HOME=" + s.home(), "TMPDIR=" + s.dir, "PATH=/usr/bin:/bin", "OMP_NUM_THREADS=1", "MKL_NUM_THREADS=1"}, env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: s.user}
	return cmd
}

// handOver gives the server's folder to the server's user.
func (s *server) handOver() error {
	if s.user == nil {
		return nil
	}
	return filepath.WalkDir(s.dir, func(path string, _ fs.DirEntry, _ error) error {
		return os.Lchown(path, int(s.user.Uid), int(s.user.Gid))
	})
}

// run starts a program, and returns once the program has logged the ready text.
func (s *server) run(ready string, env []string, name string, args ...string) error {
	program, err := exec.LookPath(name)
	if err != nil {
		return err
	}
	if err := os.Mkdir(s.home(), 0o700); err != nil {
		return err
	}
	if err := s.handOver(); err != nil {
		return err
	}
	s.log = newServerLog(ready)
	cmd := s.command(env, "/bin/sh", append([]string{"-c", serverKeeper, name, s.dir, program}, args...)...)
	cmd.Stdout = s.log
	cmd.Stderr = s.log
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	s.lifeline = lifeline
	go func() {
		_ = cmd.Wait() // the keeper always ends by a signal
		close(s.exited)
	}()
	select {
	case <-s.log.listening:
		return nil
	case <-s.exited:
		return fmt.Errorf("%s did not start: %s", name, s.Log())
	case <-time.After(serverStartLimit):
		return fmt.Errorf("%s is not listening after %v: %s", name, serverStartLimit, s.Log())
	}
}

// Log returns what the server has logged so far.
func (s *server) Log() string { return strings.TrimSpace(s.log.String()) }

// Close ends the server and all that it has started, and removes its files.
func (s *server) Close() error {
	if s.lifeline != nil {
		_ = s.lifeline.Close() // fails only if the server has ended
		<-s.exited
	}
	return os.RemoveAll(s.dir)
}
