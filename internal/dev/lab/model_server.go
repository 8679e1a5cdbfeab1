package lab

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	// ToyName is the name under which Ollama serves the toy model.
	ToyName = "toy"

	modelStartLimit = time.Minute
)

// A ModelServer is a real llama.cpp or Ollama on the loopback, which runs a toy model on one thread.
type ModelServer struct {
	// URL is the root of the server, without /v1.
	URL string

	port int
	// dir holds the server's files and its home, which is empty at first.
	dir      string
	log      *serverLog
	lifeline io.Closer
	exited   chan struct{}
}

// startModelServer gives launch a folder and a free port. If launch fails, nothing is left.
func startModelServer(launch func(*ModelServer) error) (*ModelServer, error) {
	port, err := FreePort()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "berth-model-")
	if err != nil {
		return nil, err
	}
	s := &ModelServer{URL: fmt.Sprint("http://127.0.0.1:", port), port: port, dir: dir, exited: make(chan struct{})}
	if err := launch(s); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// modelKeeper runs a server until it exits or the keeper's input ends, as it does when the caller is killed.
// The keeper then removes the server's folder and kills its own process group, which has Ollama's runners too.
// It ignores SIGPIPE, since the shell reports the server's end to a log that nobody may be reading.
const modelKeeper = `folder=$1
shift
exec 3<&0
"$@" </dev/null &
server=$!
trap '' PIPE
{ read -r never <&3; kill -KILL "$server"; } &
wait "$server"
rm -rf "$folder"
kill -KILL 0`

// run starts a program, and returns once the program has logged the ready text.
// The program gets env and its own home, and none of the caller's variables.
func (s *ModelServer) run(ready string, env []string, name string, args ...string) error {
	program, err := exec.LookPath(name)
	if err != nil {
		return err
	}
	home := filepath.Join(s.dir, "home")
	if err := os.Mkdir(home, 0o700); err != nil {
		return err
	}
	s.log = newServerLog(ready)
	cmd := exec.Command("/bin/sh", append([]string{"-c", modelKeeper, name, s.dir, program}, args...)...)
	cmd.Dir = s.dir
	cmd.Env = append([]string{"HOME=" + home, "TMPDIR=" + s.dir, "PATH=/usr/bin:/bin", "OMP_NUM_THREADS=1", "MKL_NUM_THREADS=1"}, env...)
	cmd.Stdout = s.log
	cmd.Stderr = s.log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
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
	case <-time.After(modelStartLimit):
		return fmt.Errorf("%s is not listening after %v: %s", name, modelStartLimit, s.Log())
	}
}

// Log returns what the server has logged so far.
func (s *ModelServer) Log() string { return strings.TrimSpace(s.log.String()) }

// Close ends the server and all that it has started, and removes its files.
func (s *ModelServer) Close() error {
	if s.lifeline != nil {
		_ = s.lifeline.Close() // fails only if the server has ended
		<-s.exited
	}
	return os.RemoveAll(s.dir)
}
