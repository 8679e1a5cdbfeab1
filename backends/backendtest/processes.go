package backendtest

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/dev/expect"
)

func interruptEndsTheWholeTree(b *Box) {
	tree := b.newTree("fifo")
	ctx, interrupt := context.WithCancel(b.Context())
	defer interrupt()
	command := b.begin(ctx, "echo so far; export HALF=done\n"+tree.line+"sleep 600")
	tree.waitForStart()
	interrupt()
	result := command.result()
	expect.Equal(b, "stopped", result.Stopped, true)
	expect.Contains(b, output(result), "so far")
	expect.Equal(b, "the tree is gone", tree.gone(), true)
	expect.Equal(b, "the next command", b.Sh("echo ${HALF-fresh}"), "fresh")
}

func timeoutEndsOnlyItsOwnTree(b *Box) {
	left, job, late := b.newTree("left"), b.newTree("job"), b.newTree("late")
	b.Sh(left.line) // returns although they hold its output
	b.Do(backends.Command{Line: []byte(job.line + "wait"), Background: true})
	left.waitForStart()
	job.waitForStart()

	result := b.Do(backends.Command{Line: []byte("echo so far\n" + late.line + "sleep 600"), Timeout: 2 * time.Second})
	expect.Equal(b, "timed out", result.TimedOut, true)
	expect.Contains(b, output(result), "so far")
	expect.Equal(b, "gone: its own, and those of the others", [3]bool{late.gone(), left.gone(), job.gone()}, [3]bool{true, false, false})

	expect.NoError(b, b.Quiet(b.Context()))
	expect.Equal(b, "gone after Quiet", left.gone() && job.gone(), true)
	b.Sh("true")
}

type brokenWriter struct{}

func (brokenWriter) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

func readerThatLeavesEndsTheCommand(b *Box) {
	tree := b.newTree("fifo")
	b.Sh("mkfifo go")
	done := make(chan error)
	go func() {
		_, err := b.Run(b.Context(), backends.Command{Line: []byte(tree.line + "cat go; yes")}, brokenWriter{}, nil)
		done <- err
	}()
	tree.waitForStart()
	b.Sh(": >go")
	expect.Equal(b, "the error", errors.Is(<-done, io.ErrClosedPipe), true)
	b.until("the tree to end", tree.gone)
}

func leftoverOutputNeitherBlocksNorLeaks(b *Box) {
	b.Sh("mkfifo go end; (cat go; head -c 1000000 /dev/zero; echo done >end) &")
	expect.Equal(b, "the next command's output", b.Sh(": >go; cat end"), "done")
}

func commandSignalsItsParent(b *Box) {
	b.Sh("export KEPT=yes")
	for _, signal := range []string{"TERM", "INT", "HUP", "QUIT", "ABRT", "SEGV", "STOP"} {
		expect.Equal(b, signal, b.Sh("kill -"+signal+" $PPID; echo alive"), "alive")
	}
	expect.Equal(b, "killing its group", b.Try("kill -9 0").Code, 137)
	expect.Equal(b, "killing its parent", b.Try("kill -9 $PPID").Code, 137)
	expect.Equal(b, "the next command", b.Sh("echo $KEPT"), "yes")
}

func killedParentLeavesNoOrphans(b *Box) {
	tree := b.newTree("fifo")
	b.Sh("mkfifo go")
	command := b.begin(b.Context(), tree.line+"cat go; kill -9 $PPID; sleep 600")
	tree.waitForStart()
	b.Sh(": >go")
	expect.Equal(b, "the code", command.result().Code, 137)
	expect.Equal(b, "the tree is gone", tree.gone(), true)
}

func jobs(b *Box) {
	b.Sh("export GREETING=hello")
	started := b.Do(backends.Command{Line: []byte(`read -r name; echo "$GREETING $name" >&2; cat; exit 5`), Background: true})
	expect.Equal(b, "the job", started.Job, 1)
	expect.Equal(b, "running after a short wait", b.Act(backends.JobCall{Action: "wait", Job: 1, Timeout: time.Millisecond}).Running, true)
	text := output(b.Act(backends.JobCall{Action: "write", Job: 1, Data: "you\n"}))
	b.until("the greeting", func() bool {
		text += output(b.Act(backends.JobCall{Action: "poll", Job: 1}))
		return text == "hello you"
	})
	text = output(b.Act(backends.JobCall{Action: "write", Job: 1, Data: "rest\x04"}))
	ended := b.Act(backends.JobCall{Action: "wait", Job: 1})
	expect.Equal(b, "the new output", text+output(ended), "rest")
	expect.Equal(b, "the code", ended.Code, 5)

	tree := b.newTree("fifo")
	b.Do(backends.Command{Line: []byte(tree.line + "sleep 600"), Background: true})
	tree.waitForStart()
	killed := b.Act(backends.JobCall{Action: "kill", Job: 2})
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
}
