package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/editor"
	"github.com/berth/berth/internal/hint"
)

// job is what a chat is busy with.
type job struct {
	cancel context.CancelFunc
	done   chan struct{}
	// hears says that it is the model's work, which typed text can reach.
	hears   bool
	stopped bool
}

// readLines takes each line of standard input for a message or a command.
func (c *chat) readLines(ctx context.Context) error {
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, maxTaskSize)
	person := c.attended() // at a terminal that gets no editor
	if person {
		c.remark("/help lists the commands. Ctrl-C stops a step, and Ctrl-D leaves.")
	}
	for !c.leaving && ctx.Err() == nil {
		if person && !c.quiet {
			c.progress.text("> ")
		}
		more := make(chan bool, 1)
		go func() { more <- lines.Scan() }()
		select {
		case <-ctx.Done():
		case ok := <-more:
			if ok {
				c.progress.lineEnded()
				c.takeAndWait(ctx, strings.TrimPrefix(lines.Text(), "\ufeff"), person)
				continue
			}
			if !person {
				c.background.wait(ctx)
			}
			return errors.Join(usage(lines.Err()), c.end(ctx))
		}
	}
	if ctx.Err() != nil {
		c.exit = exitInterrupted
	}
	return c.end(ctx)
}

// takeAndWait lets a person's Ctrl-C stop the job alone.
func (c *chat) takeAndWait(ctx context.Context, text string, person bool) {
	if c.take(ctx, text); c.job == nil {
		return
	}
	if person {
		c.step.Store(&c.job.cancel)
		defer c.step.Store(nil)
	}
	<-c.job.done
	c.job = nil
}

// fail reports an error. Without a view it is also the exit code, which a script goes by.
func (c *chat) fail(ctx context.Context, err error) {
	if c.printError(err); err != nil && c.view == nil {
		c.exit = exitCode(ctx, err)
	}
}

// interact runs a chat at the terminal.
func (c *chat) interact(ctx context.Context) error {
	c.view.greet(c.session.Status())
	if id := c.session.ID(); id != "" {
		info, _ := c.client.Show(ctx, id) // it has just been found
		c.view.noteFiles(info)
	}
	console, closeConsole, err := openConsole(c.progress, editor.Editor{History: c.session.History(), Commands: slashNames()}, c.view.statusLine)
	if err != nil {
		return err
	}
	c.console.Store(console)
	var lastCtrlC time.Time
	for input, ended := console.input, ctx.Done(); !c.leaving || c.job != nil; {
		var done <-chan struct{}
		if c.job != nil {
			done = c.job.done
		}
		select {
		case <-done:
			c.afterJob(ctx, console)
		case <-ended:
			ended, c.leaving = nil, true
		case key, open := <-input:
			switch {
			case !open:
				input, c.leaving = nil, true
				c.stopJob()
			case key.Name == "":
				c.session.AddHistory(key.Text)
				c.take(ctx, key.Text)
			case key.Name == "ctrl-d":
				c.take(ctx, "/exit")
			case c.job != nil:
				c.stopJob()
			case key.Text != "": // it has cleared the line
			case time.Since(lastCtrlC) < 2*time.Second:
				c.leaving = true
			default:
				lastCtrlC = time.Now()
				c.remark("press Ctrl-C again, or Ctrl-D, to leave")
			}
		}
	}
	c.console.Store(nil)
	closeConsole()
	return c.end(ctx)
}

// take acts on what the user has typed, or leaves it for later.
func (c *chat) take(ctx context.Context, text string) {
	text = strings.TrimSpace(text)
	command, argument, err := parseSlash(text)
	switch busy := c.job != nil; {
	case err != nil:
		c.fail(ctx, usage(err))
	case text == "":
	case command != nil && command.inLoop != nil && (!busy || command.name == "/stop"):
		command.inLoop(c)
	case command != nil && command.anyTime && busy && c.job.hears && c.session.ID() != "":
		c.printError(command.run(c, ctx, argument))
	case busy && c.job.hears && !c.job.stopped && command == nil && text[0] != '!' && len(c.queue) == 0:
		c.session.Steer(text)
		c.remark("the model gets this at its next step")
	case busy:
		c.queue = append(c.queue, text)
		c.remark("this waits for the work to end; Ctrl-C ends it now")
	case command != nil:
		c.startJob(ctx, false, func(ctx context.Context) error { return command.run(c, ctx, argument) })
	case text[0] == '!':
		c.startJob(ctx, false, func(ctx context.Context) error { return c.runOwn(ctx, text[1:]) })
	default:
		c.startJob(ctx, true, func(ctx context.Context) error { return c.say(ctx, text) })
	}
}

func (c *chat) startJob(ctx context.Context, hears bool, work func(context.Context) error) {
	ctx, cancel := context.WithCancel(ctx)
	j := &job{cancel: cancel, done: make(chan struct{}), hears: hears}
	c.job = j
	go func() {
		defer close(j.done)
		defer cancel()
		err := work(ctx)
		c.progress.stop()
		c.fail(ctx, err)
		if c.view != nil {
			c.view.settle(c.session.Status())
		}
	}()
}

func (c *chat) stopJob() {
	if c.job != nil {
		c.job.stopped = true
		c.job.cancel()
		c.progress.busy("stopping")
	}
}

// afterJob goes on with what has been typed meanwhile. What the model has not heard
// before a stop goes back into the editor, since the user may no longer mean it.
func (c *chat) afterJob(ctx context.Context, console *console) {
	waiting, unheard := c.queue, strings.Join(c.session.Unheard(), "\n\n")
	if unheard != "" && c.job.stopped {
		console.retype(unheard)
	} else if unheard != "" {
		waiting = append([]string{unheard}, waiting...)
	}
	c.job = nil
	c.progress.stop()
	for c.queue = nil; len(waiting) > 0 && c.job == nil && !c.leaving; waiting = waiting[1:] {
		c.take(ctx, waiting[0])
	}
	c.queue = waiting
}

func (c *chat) say(ctx context.Context, text string) error {
	c.progress.busy("starting")
	info, err := c.session.Say(ctx, text)
	switch {
	case info.Session == "":
		return err
	case c.view == nil:
		if c.printAnswer(info, err); *info.StopReason != agent.Completed && !c.quiet {
			c.progress.lines(stopLine(c.err, *info.StopReason))
		}
		return nil
	}
	c.view.conclude(info)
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

func (c *chat) runOwn(ctx context.Context, line string) error {
	if strings.TrimSpace(line) == "" {
		return hint.Errorf("! needs a command").Hint("!git status runs that in the sandbox")
	}
	output := c.out.raw()
	if c.view != nil {
		output = &inertWriter{to: &c.view.output}
	}
	c.progress.busy("running")
	result, err := c.session.Exec(ctx, line, untilDone{ctx, output})
	if c.view != nil {
		c.view.output.flush()
		c.view.noteFiles(result.Info)
	}
	if err == nil && result.ExitCode != 0 {
		c.remark("exit code %d", result.ExitCode)
	}
	return err
}
