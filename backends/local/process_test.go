package local_test

import (
	"context"
	"errors"
	"io"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/expect"
	"github.com/berth/berth/internal/testenv"
)

// pending is a command that has not been waited for.
type pending struct {
	*box
	done chan error
	got  backends.Result
}

func (b *box) begin(ctx context.Context, cmd backends.Command) *pending {
	p := &pending{box: b, done: make(chan error, 1)}
	go func() {
		var err error
		p.got, err = b.Run(ctx, cmd, nil, nil)
		p.done <- err
	}()
	return p
}

func (p *pending) result() backends.Result {
	p.Helper()
	expect.NoError(p, <-p.done)
	return p.got
}

// tree is a set of processes that each hold a FIFO open, so that its end of
// file proves that all of them are gone.
type tree struct {
	*box
	line   string
	count  int
	fifo   *os.File
	keeper *os.File
}

// newTree returns a line that leaves processes behind in every way that the box can follow.
func (b *box) newTree(name string) *tree {
	b.Helper()
	const stay = `sh -c 'printf x >&9; exec sleep 600'`
	children := []string{stay + " &", "( (" + stay + " &) & )", "env -i PATH=$PATH " + stay + " &", "(trap '' TERM; " + stay + ") &"}
	if !b.portable {
		testenv.Need(b, "setsid")
		children = append(children, "setsid "+stay+" &", "(setsid env -i PATH=$PATH "+stay+" >/dev/null 2>&1 &)")
	}
	t := &tree{box: b, line: "exec 9>" + name + "\n", count: len(children)}
	for _, child := range children {
		t.line += child + "\n"
	}
	b.sh("mkfifo " + name)
	var err error
	t.fifo, err = os.OpenFile(b.host(name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	expect.NoError(b, err)
	t.keeper, err = os.OpenFile(b.host(name), os.O_WRONLY, 0)
	expect.NoError(b, err)
	b.Cleanup(func() { _, _ = t.fifo.Close(), t.keeper.Close() })
	return t
}

// read returns how many more processes have started. It never waits.
func (t *tree) read() (int, error) {
	fd := int(t.fifo.Fd())
	expect.NoError(t, syscall.SetNonblock(fd, true))
	return syscall.Read(fd, make([]byte, 16))
}

func (t *tree) waitForStart() {
	t.Helper()
	t.until("the processes to start", func() bool {
		n, _ := t.read()
		t.count -= max(n, 0)
		return t.count == 0
	})
	expect.NoError(t, t.keeper.Close())
}

func (t *tree) gone() bool {
	n, err := t.read()
	return n == 0 && err == nil
}

func (b *box) until(what string, happened func() bool) {
	b.Helper()
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatalf("gave up waiting for %s", what)
		}
	}
}

func TestInterruptEndsTheWholeTree(t *testing.T) {
	t.Parallel()
	inEachKind(t, func(b *box) {
		tree := b.newTree("fifo")
		ctx, interrupt := context.WithCancel(b.Context())
		defer interrupt()
		command := b.begin(ctx, backends.Command{Line: []byte("echo so far; export HALF=done\n" + tree.line + "sleep 600")})
		tree.waitForStart()
		interrupt()
		result := command.result()
		expect.Equal(b, "stopped", result.Stopped, true)
		expect.Contains(b, output(result), "so far")
		expect.Equal(b, "the tree is gone", tree.gone(), true)
		expect.Equal(b, "the next command", b.sh("echo ${HALF-fresh}"), "fresh")
	})
}

func TestTimeoutEndsOnlyItsOwnTree(t *testing.T) {
	t.Parallel()
	inEachKind(t, func(b *box) {
		left, job, late := b.newTree("left"), b.newTree("job"), b.newTree("late")
		b.sh(left.line) // returns although they hold its output
		b.do(backends.Command{Line: []byte(job.line + "wait"), Background: true})
		left.waitForStart()
		job.waitForStart()

		result := b.do(backends.Command{Line: []byte("echo so far\n" + late.line + "yes"), Timeout: 2 * time.Second})
		late.waitForStart()
		expect.Equal(b, "timed out", result.TimedOut, true)
		expect.Contains(b, output(result), "so far")
		expect.Equal(b, "gone: its own, and those of the others", [3]bool{late.gone(), left.gone(), job.gone()}, [3]bool{true, false, false})

		expect.NoError(b, b.Quiet(b.Context()))
		expect.Equal(b, "gone after Quiet", left.gone() && job.gone(), true)
		b.sh("true")
	})
}

func TestCloseEndsEverything(t *testing.T) {
	t.Parallel()
	inEachKind(t, func(b *box) {
		tree := b.newTree("fifo")
		command := b.begin(b.Context(), backends.Command{Line: []byte(tree.line + "sleep 600")})
		tree.waitForStart()
		expect.NoError(b, b.Close())
		expect.Equal(b, "the tree is gone", tree.gone(), true)
		expect.Equal(b, "the command is lost", errors.Is(<-command.done, backends.ErrLost), true)
	})
}

type brokenWriter struct{}

func (brokenWriter) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

func TestReaderThatLeavesEndsTheCommand(t *testing.T) {
	t.Parallel()
	inEachKind(t, func(b *box) {
		tree := b.newTree("fifo")
		b.sh("mkfifo go")
		done := make(chan error)
		go func() {
			_, err := b.Run(b.Context(), backends.Command{Line: []byte(tree.line + "cat go; yes")}, brokenWriter{}, nil)
			done <- err
		}()
		tree.waitForStart()
		b.sh(": >go")
		expect.Equal(b, "the error", errors.Is(<-done, io.ErrClosedPipe), true)
		b.until("the tree to end", tree.gone)
	})
}

func TestLeftoverOutputNeitherBlocksNorLeaks(t *testing.T) {
	t.Parallel()
	inEachKind(t, func(b *box) {
		b.sh("mkfifo go end; (cat go; head -c 1000000 /dev/zero; echo done >end) &")
		expect.Equal(b, "the next command's output", b.sh(": >go; cat end"), "done")
	})
}

func TestCommandSignalsItsParent(t *testing.T) {
	t.Parallel()
	inEachKind(t, func(b *box) {
		b.sh("export KEPT=yes")
		for _, signal := range []string{"TERM", "INT", "HUP", "QUIT", "ABRT", "SEGV", "STOP"} {
			expect.Equal(b, signal, b.sh("kill -"+signal+" $PPID; echo alive"), "alive")
		}
		expect.Equal(b, "killing its group", b.try("kill -9 0").Code, 137)
		expect.Equal(b, "killing its parent", b.try("kill -9 $PPID").Code, 137)
		expect.Equal(b, "the next command", b.sh("echo $KEPT"), "yes")
	})
}

func TestKilledParentLeavesNoOrphans(t *testing.T) {
	t.Parallel()
	b := newBox(t, unconfined).open()
	tree := b.newTree("fifo")
	b.sh("mkfifo go")
	command := b.begin(t.Context(), backends.Command{Line: []byte(tree.line + "cat go; kill -9 $PPID; sleep 600")})
	tree.waitForStart()
	b.sh(": >go")
	expect.Equal(t, "the code", command.result().Code, 137)
	expect.Equal(t, "the tree is gone", tree.gone(), true)
}

func TestConfinedCommandKillsAllThatItCan(t *testing.T) {
	t.Parallel()
	b := newBox(t, confined).open()
	// What follows is safe only among the sandbox's own processes.
	if b.sh("cat /proc/1/comm") != "guest" {
		t.Fatal("the guest is not process 1")
	}
	b.sh("export KEPT=yes")
	job := b.do(backends.Command{Line: []byte("sleep 600"), Background: true})
	for range 10 { // often enough to meet a race with the start of the next shell
		for _, signal := range []string{"STOP", "TERM", "QUIT", "KILL"} {
			b.try("kill -" + signal + " 1 -1")
			expect.Equal(t, "after "+signal, b.sh("echo $KEPT"), "yes")
		}
	}
	expect.Equal(t, "the job runs", b.job(backends.JobCall{Action: "wait", Job: job.Job}).Running, false)
}

func TestShellThatIsKilledWhileItWaitsIsReplaced(t *testing.T) {
	t.Parallel()
	b := newBox(t, confined).open()
	b.do(backends.Command{Background: true, Line: []byte(`read -r reaper
until status=$(grep -ls "^PPid:.$reaper$" /proc/[0-9]*/status); [ -n "$status" ]; do sleep 0.01; done
kill -9 "$(basename "${status%/status}")"
until grep -q zombie "$status"; do sleep 0.01; done`)})
	b.job(backends.JobCall{Action: "write", Job: 1, Data: b.sh("echo $PPID") + "\n"})
	expect.Equal(t, "the killer still runs", b.job(backends.JobCall{Action: "wait", Job: 1, Timeout: patience}).Running, false)
	expect.Equal(t, "the next command", b.sh("echo fine"), "fine")
}

func TestJobs(t *testing.T) {
	t.Parallel()
	inEachKind(t, func(b *box) {
		b.sh("export GREETING=hello")
		started := b.do(backends.Command{Line: []byte(`read -r name; echo "$GREETING $name" >&2; cat; exit 5`), Background: true})
		expect.Equal(b, "the job", started.Job, 1)
		expect.Equal(b, "running after a short wait", b.job(backends.JobCall{Action: "wait", Job: 1, Timeout: time.Millisecond}).Running, true)
		text := output(b.job(backends.JobCall{Action: "write", Job: 1, Data: "you\n"}))
		b.until("the greeting", func() bool {
			text += output(b.job(backends.JobCall{Action: "poll", Job: 1}))
			return text == "hello you"
		})
		text = output(b.job(backends.JobCall{Action: "write", Job: 1, Data: "rest\x04"}))
		ended := b.job(backends.JobCall{Action: "wait", Job: 1})
		expect.Equal(b, "the new output", text+output(ended), "rest")
		expect.Equal(b, "the code", ended.Code, 5)

		tree := b.newTree("fifo")
		b.do(backends.Command{Line: []byte(tree.line + "sleep 600"), Background: true})
		tree.waitForStart()
		killed := b.job(backends.JobCall{Action: "kill", Job: 2})
		expect.Equal(b, "stopped, running, gone", [3]bool{killed.Stopped, killed.Running, tree.gone()}, [3]bool{true, false, true})

		list, err := b.Job(b.Context(), backends.JobCall{Action: "list"})
		expect.NoError(b, err)
		expect.Equal(b, "jobs listed", len(list), 2)
		for cause, call := range map[string]backends.JobCall{
			"no background process 3": {Action: "poll", Job: 3},
			"has ended":               {Action: "write", Job: 1, Data: "late"},
			"unknown action":          {Action: "pause", Job: 1},
		} {
			_, err := b.Job(b.Context(), call)
			fails(b, err, cause)
		}
	})
}
