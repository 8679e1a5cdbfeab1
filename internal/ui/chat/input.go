package chat

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/internal/ui/editor"
	"github.com/berth/berth/internal/ui/terminal"
	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session"
)

// job is what a chat is busy with.
type job struct {
	cancel context.CancelFunc
	done   chan struct{}
	// steerable says that it is the model's work, which typed text can reach.
	steerable bool
	stopped   bool
	// next is what the job leaves to the chat's own goroutine, once it is done. It may be nil.
	next func()
}

// A line is a text from the user. With isMessage it is no command, whatever it begins with.
type line struct {
	text      string
	isMessage bool
}

// readLines takes each line of standard input for a message or a command.
func (c *Chat) readLines(ctx context.Context) error {
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, MaxMessage)
	person := c.Start.Attended // at a terminal that gets no editor
	if person {
		c.remark(view.PlainChatKeys)
	}
	for !c.leaving && ctx.Err() == nil {
		if person && !c.Quiet {
			c.progress.Text("> ")
		}
		more := make(chan bool, 1)
		go func() { more <- lines.Scan() }()
		select {
		case <-ctx.Done():
		case ok := <-more:
			if ok {
				c.progress.LineEnded()
				c.takeAndWait(ctx, strings.TrimPrefix(lines.Text(), "\ufeff"), person)
				continue
			}
			if !person {
				c.background.wait(ctx)
			}
			if err := lines.Err(); err != nil {
				return errors.Join(&session.UsageError{Err: err}, c.end(ctx))
			}
			return c.end(ctx)
		}
	}
	if ctx.Err() != nil {
		c.Failed(ctx, ctx.Err())
	}
	return c.end(ctx)
}

// takeAndWait lets a person's Ctrl-C stop the job alone.
func (c *Chat) takeAndWait(ctx context.Context, text string, person bool) {
	c.enter(ctx, line{text: text})
	if c.job == nil {
		return
	}
	if person {
		undo := c.Terminal.DivertInterrupt(c.job.cancel)
		defer undo()
	}
	<-c.job.done
	c.endJob()
}

// fail reports an error. In a plain chat it is also the exit code, which a script goes by.
func (c *Chat) fail(ctx context.Context, err error) {
	c.Terminal.ShowError(err)
	if err != nil && c.transcript == nil {
		c.Failed(ctx, err)
	}
}

// interact runs a chat at the terminal.
func (c *Chat) interact(ctx context.Context) error {
	c.greet(ctx)
	console, closeConsole, err := c.Terminal.OpenConsole(editor.Editor{History: c.session.History(), Commands: slashNames()}, c.transcript.statusLine)
	if err != nil {
		return err
	}
	c.offerPaths(ctx, console)
	c.offerDirty(ctx)
	var lastCtrlC time.Time
	for input, ended := console.Input, ctx.Done(); !c.leaving || c.job != nil; {
		var done <-chan struct{}
		if c.job != nil {
			done = c.job.done
		}
		select {
		case <-done:
			c.afterJob(ctx, console)
		case <-ended:
			ended = nil
			c.leaving = true
		case key, open := <-input:
			switch {
			case !open:
				input = nil
				c.leaving = true
				c.stopJob()
			case key.Name == "":
				c.session.AddHistory(key.Text)
				c.enter(ctx, line{key.Text, key.Pasted})
			case key.Name == "ctrl-d":
				c.take(ctx, line{text: "/exit"})
			case c.job != nil:
				c.stopJob()
			case key.Text != "": // it has cleared the line
			case key.Name == "esc":
				c.declineOffer(ctx)
			case time.Since(lastCtrlC) < 2*time.Second:
				c.leaving = true
			default:
				lastCtrlC = time.Now()
				c.remark("press Ctrl-C again, or Ctrl-D, to leave")
			}
		}
	}
	closeConsole()
	return c.end(ctx)
}

// greet opens the transcript of the chat's session, which may have a conversation already.
func (c *Chat) greet(ctx context.Context) {
	c.transcript.greet(c.session.Status())
	id := c.session.ID()
	if id == "" {
		return
	}
	info, _ := c.client.Show(ctx, id) // it has just been found
	c.transcript.noteFiles(info)
	exchanges, err := c.session.Exchanges(ctx)
	c.transcript.recall(exchanges)
	c.Terminal.ShowError(err)
}

// offerPaths has Tab complete the session's files, as they are when it next needs them.
func (c *Chat) offerPaths(ctx context.Context, console *terminal.Console) {
	current := c.session
	console.OfferPaths(func() []string {
		paths, _ := current.Paths(ctx) // then there is nothing to complete, and a typed path still works
		return paths
	})
}

// take acts on what the user has typed, or leaves it for later.
func (c *Chat) take(ctx context.Context, typed line) {
	text := strings.TrimSpace(typed.text)
	command, argument, err := parseSlash(text)
	isOwn := strings.HasPrefix(text, "!")
	if typed.isMessage {
		command, err, isOwn = nil, nil, false
	}
	switch busy := c.job != nil; {
	case err != nil:
		c.fail(ctx, &session.UsageError{Err: err})
	case text == "":
	case command != nil && command.inLoop != nil && (!busy || command.name == "/stop"):
		command.inLoop(c)
	case command != nil && command.anyTime && busy && c.job.steerable && c.session.ID() != "":
		c.Terminal.ShowError(command.run(c, ctx, argument))
	case busy && c.job.steerable && !c.job.stopped && command == nil && !isOwn && len(c.queue) == 0:
		c.session.Steer(text)
		c.remark("the model gets this at its next step")
	case busy:
		c.queue = append(c.queue, typed)
		c.remark("this waits for the work to end; Esc ends it now")
	case command != nil && command.start != nil:
		command.start(c, ctx, argument)
	case command != nil:
		c.startJob(ctx, false, func(ctx context.Context, _ *job) error { return command.run(c, ctx, argument) })
	case c.holdForOffer(typed):
	case isOwn:
		c.startJob(ctx, false, func(ctx context.Context, _ *job) error { return c.runOwn(ctx, text[1:]) })
	default:
		c.startMessage(ctx, text)
	}
}

func (c *Chat) startJob(ctx context.Context, steerable bool, work func(context.Context, *job) error) {
	ctx, cancel := context.WithCancel(ctx)
	j := &job{cancel: cancel, done: make(chan struct{}), steerable: steerable}
	c.job = j
	go func() {
		defer close(j.done)
		defer cancel()
		err := work(ctx, j)
		c.progress.Stop()
		c.fail(ctx, err)
		if c.transcript != nil {
			c.transcript.setStatus(c.session.Status())
		}
	}()
}

// endJob follows the end of the job's work.
func (c *Chat) endJob() {
	next := c.job.next
	c.job = nil
	if next != nil {
		next()
	}
}

func (c *Chat) stopJob() {
	if c.job != nil {
		c.job.stopped = true
		c.job.cancel()
		c.progress.Busy("stopping")
	}
}

// afterJob goes on with what has been typed meanwhile. What the model has not heard
// before a stop goes back into the editor, since the user may no longer mean it.
func (c *Chat) afterJob(ctx context.Context, console *terminal.Console) {
	waiting, unheard := c.queue, strings.Join(c.session.Unheard(), "\n\n")
	if unheard != "" && c.job.stopped {
		console.Retype(unheard)
	} else if unheard != "" {
		waiting = append([]line{{text: unheard, isMessage: true}}, waiting...)
	}
	c.progress.Stop()
	c.queue = nil
	c.endJob()
	c.offerPaths(ctx, console)
	c.takeInTurn(ctx, waiting)
}

// takeInTurn takes lines until one of them starts a job. The others wait for the end of that job.
func (c *Chat) takeInTurn(ctx context.Context, waiting []line) {
	for ; len(waiting) > 0 && c.job == nil && !c.leaving; waiting = waiting[1:] {
		c.take(ctx, waiting[0])
	}
	c.queue = append(c.queue, waiting...)
}

func (c *Chat) startMessage(ctx context.Context, text string) {
	c.withdrawOffer()
	send, planning := c.session.Say, c.planning
	if planning {
		send = c.session.Plan
	}
	c.startJob(ctx, true, func(ctx context.Context, j *job) error {
		c.progress.Busy("starting")
		info, err := send(ctx, text)
		if planning && err == nil && *info.StopReason == agent.Completed {
			j.next = c.offerToGoAhead
		}
		return c.conclude(info, err)
	})
}

// conclude shows how the work on a message has ended, and returns the error that is still to be shown.
func (c *Chat) conclude(info session.Info, err error) error {
	switch {
	case info.Session == "":
		return err
	case c.transcript == nil:
		c.printAnswer(info, err)
		if *info.StopReason != agent.Completed && !c.Quiet {
			c.progress.Show(view.TurnStopped(*info.StopReason))
		}
		return nil
	}
	c.transcript.conclude(info)
	if *info.StopReason == agent.Interrupted {
		return nil
	}
	return err
}

// untilDone drops the output that is still on its way at a stop, which a slow terminal would take long to show.
type untilDone struct {
	ctx context.Context
	to  io.Writer
}

func (w untilDone) Write(p []byte) (int, error) {
	if w.ctx.Err() == nil {
		return w.to.Write(p)
	}
	return len(p), nil
}

func (c *Chat) runOwn(ctx context.Context, command string) error {
	if strings.TrimSpace(command) == "" {
		return hint.Errorf("! needs a command").Hint("!git status runs that in the sandbox")
	}
	output := c.Terminal.Out.Raw()
	if c.transcript != nil {
		output = &display.InertWriter{To: &c.transcript.output}
	}
	c.progress.Busy("running")
	result, err := c.session.Exec(ctx, command, untilDone{ctx, output})
	if c.transcript != nil {
		c.transcript.output.flush()
		c.transcript.noteFiles(result.Info)
	}
	if err == nil && result.ExitCode != 0 {
		c.remark("exit code %d", result.ExitCode)
	}
	return err
}
