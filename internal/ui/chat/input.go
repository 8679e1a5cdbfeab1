package chat

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"slices"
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
	next func(context.Context)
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
	c.enter(ctx, terminal.Input{Key: editor.Key{Text: text}, Shown: text})
	if c.job == nil {
		return
	}
	if person {
		undo := c.Terminal.DivertInterrupt(c.job.cancel)
		defer undo()
	}
	<-c.job.done
	c.endJob(ctx)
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
	c.console = console
	c.offerPaths(ctx)
	c.askDirty(ctx)
	var lastCtrlC time.Time
	for input, ended := console.Input, ctx.Done(); !c.leaving || c.job != nil; {
		var done <-chan struct{}
		if c.job != nil {
			done = c.job.done
		}
		select {
		case <-done:
			c.afterJob(ctx)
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
				c.enter(ctx, key)
			case key.Name == "ctrl-d":
				c.take(ctx, commandLine("/exit"))
			case c.job != nil:
				c.stopJob()
			case key.Text != "": // it has cleared the line
			case key.Name == "esc":
				c.decline(ctx)
			case len(c.queue.lines) > 0:
				c.queue.lines = nil
				c.remark("what has waited for your answer is dropped")
			case time.Since(lastCtrlC) < 2*time.Second:
				c.leaving = true
			default:
				lastCtrlC = time.Now()
				c.remark("press Ctrl-C again, or Ctrl-D, to leave")
			}
		}
		c.takeQueued(ctx)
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
func (c *Chat) offerPaths(ctx context.Context) {
	current := c.session
	c.console.OfferPaths(func() []string {
		paths, _ := current.Paths(ctx) // then there is nothing to complete, and a typed path still works
		return paths
	})
}

// enter takes a text that the user has just finished. Only such a text can answer a question.
func (c *Chat) enter(ctx context.Context, input terminal.Input) {
	typed, err := parseLine(input)
	if err != nil {
		c.fail(ctx, &session.UsageError{Err: err})
		return
	}
	word := strings.ToLower(typed.text)
	if word == "" || c.answerOffer(ctx, word) {
		return
	}
	if c.queue.asking && (isYes(word) || isNo(word)) {
		typed = line{kind: dirtyAnswerLine, text: word}
	}
	c.take(ctx, typed)
}

// take acts on a line, or leaves it for later.
func (c *Chat) take(ctx context.Context, typed line) {
	if typed.endsOffer() {
		c.setOffer(nil)
	}
	command := typed.command
	switch busy := c.job != nil; {
	case typed.kind == slashLine && command.inLoop != nil && (!busy || command.name == "/stop"):
		command.inLoop(c)
	case typed.kind == slashLine && command.anyTime && busy && c.job.steerable && c.session.ID() != "":
		c.Terminal.ShowError(command.run(c, ctx, typed.argument))
	case typed.kind == messageLine && busy && c.job.steerable && !c.job.stopped && len(c.queue.lines) == 0:
		c.session.NoteSeen(typed.shown, typed.folded...)
		c.session.Steer(typed.text)
		c.remark("the model gets this at its next step")
	case c.queue.holds(typed):
		c.queue.lines = append(c.queue.lines, typed)
		c.remark("this waits for your answer, y or n; Esc takes it back")
	case busy:
		c.queue.lines = append(c.queue.lines, typed)
		c.remark("this waits for the work to end; Esc ends it now")
	case typed.kind == dirtyAnswerLine:
		c.answerDirty(isYes(typed.text))
	case typed.kind == ownLine:
		c.startJob(ctx, false, func(ctx context.Context, _ *job) error { return c.runOwn(ctx, typed.text[1:]) })
	case typed.kind == messageLine:
		c.startMessage(ctx, typed)
	case command.start != nil:
		command.start(c, ctx, typed)
	default:
		c.startJob(ctx, false, func(ctx context.Context, _ *job) error { return command.run(c, ctx, typed.argument) })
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
	}()
}

// endJob follows the end of the job's work.
func (c *Chat) endJob(ctx context.Context) {
	next := c.job.next
	c.job = nil
	if next != nil {
		next(ctx)
	}
	if c.transcript != nil {
		c.transcript.setStatus(c.session.Status())
	}
}

func (c *Chat) stopJob() {
	if c.job != nil {
		c.job.stopped = true
		c.job.cancel()
		c.progress.Busy("stopping")
	}
}

// afterJob is endJob at the terminal. What the model has not heard is the next message.
// After a stop it goes back into the editor, since the user may no longer mean it.
func (c *Chat) afterJob(ctx context.Context) {
	unheard := strings.Join(c.session.Unheard(), "\n\n")
	if unheard != "" && c.job.stopped {
		c.console.Retype(unheard)
	} else if unheard != "" {
		c.queue.lines = slices.Insert(c.queue.lines, 0, line{text: unheard})
	}
	c.progress.Stop()
	c.endJob(ctx)
	c.offerPaths(ctx)
}

// takeQueued takes the lines that need not wait any longer, until one of them starts a job.
func (c *Chat) takeQueued(ctx context.Context) {
	for c.job == nil && !c.leaving {
		next, found := c.queue.next()
		if !found {
			return
		}
		c.take(ctx, next)
	}
}

func (c *Chat) startMessage(ctx context.Context, typed line) {
	c.session.NoteSeen(typed.shown, typed.folded...)
	planning := c.planning
	c.startJob(ctx, true, func(ctx context.Context, j *job) error {
		c.progress.Busy("starting")
		info, err := c.session.Say(ctx, typed.text)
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
