package git

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"time"
)

// batch is a git process that answers one request after another.
type batch struct {
	cmd    *exec.Cmd
	in     io.WriteCloser
	pipe   io.ReadCloser
	out    *bufio.Reader
	stderr bytes.Buffer
}

func startBatch(g Runner, args ...string) (b *batch, err error) {
	b = &batch{cmd: g.command(context.Background(), args...)}
	b.cmd.Stderr = &b.stderr
	if b.in, err = b.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if b.pipe, err = b.cmd.StdoutPipe(); err != nil {
		return nil, err
	}
	b.out = bufio.NewReaderSize(b.pipe, 64<<10)
	return b, b.cmd.Start()
}

// ask sends a request for each line. A failure shows as a missing answer.
func (b *batch) ask(lines []string, last bool) {
	_, _ = io.WriteString(b.in, strings.Join(lines, "\n")+"\n")
	if last {
		_ = b.in.Close()
	}
}

// stop ends the process, and returns what it had to complain of.
func (b *batch) stop() string {
	if b == nil {
		return ""
	}
	_ = b.in.Close()
	_ = b.pipe.Close()
	_ = b.cmd.Wait() // only the process's message is of use
	return strings.TrimSpace(b.stderr.String())
}

// ErrMissing is wrapped by the error for an object that the repository does not have.
var ErrMissing = errors.New("the repository lacks the object")

// idleLimit is how long a reader keeps a process that it does not use. Git holds on to
// the objects that it has unpacked, up to 96 MiB, and a session seldom reads any after its start.
const idleLimit = time.Second

// reader reads objects through `git cat-file`, which it starts when it needs it.
type reader struct {
	git Runner
	// once says that it gets a single, large request, whose answers git may gather.
	once  bool
	mu    sync.Mutex
	batch *batch
	// idle ends the process once it has not been used for idleLimit.
	idle *time.Timer
}

func (r *reader) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.idle != nil {
		r.idle.Stop()
	}
	r.batch.stop()
	r.batch = nil
}

// closeWhenIdle follows each use, with the lock held.
func (r *reader) closeWhenIdle() {
	if r.idle == nil {
		r.idle = time.AfterFunc(idleLimit, r.close)
	} else {
		r.idle.Reset(idleLimit)
	}
}

func (r *reader) start() (*batch, error) {
	if !r.once {
		return startBatch(r.git, "cat-file", "--batch")
	}
	return startBatch(r.git.Streaming(), "cat-file", "--batch", "--buffer")
}

// each visits the objects that names stand for, in order.
func (r *reader) each(names []string, visit func(i int, id string, content io.Reader, size int64) error) (err error) {
	if len(names) == 0 {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.closeWhenIdle()
	if r.batch == nil {
		if r.batch, err = r.start(); err != nil {
			r.batch = nil
			return err
		}
	}
	// All are asked for at once, so that git works while the answers are used.
	go r.batch.ask(names, r.once)
	for i := 0; i < len(names) && err == nil; i++ {
		err = r.next(names[i], func(id string, content io.Reader, size int64) error { return visit(i, id, content, size) })
	}
	if err != nil && (len(names) > 1 || !errors.Is(err, ErrMissing)) { // further answers are on their way
		if message := r.batch.stop(); message != "" {
			err = fmt.Errorf("%w (%s)", err, message)
		}
		r.batch = nil
	}
	return err
}

func (r *reader) next(name string, visit func(id string, content io.Reader, size int64) error) error {
	header, _ := r.batch.out.ReadString('\n')
	fields := strings.Fields(header)
	if len(fields) == 2 {
		return fmt.Errorf("%w %s", ErrMissing, name)
	} else if len(fields) != 3 {
		return fmt.Errorf("git cannot read the object %s", name)
	}
	size, err := strconv.ParseInt(fields[2], 10, 64)
	if err != nil {
		return err
	}
	content := &io.LimitedReader{R: r.batch.out, N: size}
	if err := visit(fields[0], content, size); err != nil {
		return err
	}
	_, err = r.batch.out.Discard(int(content.N) + 1)
	return err
}
