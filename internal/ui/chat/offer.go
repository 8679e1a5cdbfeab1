package chat

import (
	"context"
	"slices"
	"strings"

	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/internal/ui/view"
)

// An offer is a question that the user answers with an ordinary line, or withdraws with a message. It never takes
// the keyboard, so text that was typed ahead or pasted is safe, and the commands work while the question stands.
type offer struct {
	// question is shown once. The reminder stays in the status line.
	question, reminder string
	// answer acts on a line in lower case, and reports false if that is no answer.
	answer func(ctx context.Context, text string) bool
}

// pose asks a question, unless a line that waits has moved on from it already.
func (c *Chat) pose(o *offer) {
	if slices.ContainsFunc(c.queue.lines, func(l line) bool { return l.endsOffer() && !c.queue.holds(l) }) {
		return
	}
	if !c.Quiet {
		c.progress.Show(view.Question(o.question)...)
	}
	if c.transcript == nil {
		c.remark("%s", o.reminder)
	}
	c.setOffer(o)
}

// setOffer has an offer stand, or none, and brings the status line up to date.
func (c *Chat) setOffer(o *offer) {
	c.offer = o
	switch {
	case o != nil:
		c.transcript.setQuestion(o.reminder)
	case c.queue.asking:
		c.transcript.setQuestion("y starts with your uncommitted changes, and n without them")
	default:
		c.transcript.setQuestion("")
	}
}

func (c *Chat) answerOffer(ctx context.Context, text string) (answered bool) {
	o := c.offer
	if o == nil || !o.answer(ctx, text) {
		return false
	}
	c.setOffer(nil)
	return true
}

func isYes(text string) bool { return text == "y" || text == "yes" }
func isNo(text string) bool  { return text == "n" || text == "no" }

// askDirty asks whether a new session is to start with the checkout's uncommitted changes, if there are any.
// Unlike an offer, that question stands until it is answered, or until the session comes about in another way.
func (c *Chat) askDirty(ctx context.Context) {
	if c.session.CouldStartDirty(ctx) {
		c.progress.Show(view.Question("Your checkout has uncommitted changes. Start with them? [y/n]")...)
		c.queue.asking = true
		c.setOffer(nil)
	}
}

func (c *Chat) answerDirty(dirty bool) {
	if !c.queue.asking { // the answer has waited for a job that has settled the matter
		return
	}
	c.queue.asking = false
	c.setOffer(c.offer)
	c.session.SetDirty(dirty)
	c.Start.Dirty = dirty
	if dirty {
		c.remark("the session starts with your changes, and /merge commits them too")
	} else {
		c.remark("the session starts from your last commit; /sync brings your changes in later")
	}
}

// dropQuestions ends all questions without an answer. The lines that were held for one go back into the editor.
func (c *Chat) dropQuestions() {
	c.retypeHeld()
	c.queue.asking = false
	c.setOffer(nil)
}

// retypeHeld puts the held messages back into the editor, or else the last held command. One text cannot be both.
func (c *Chat) retypeHeld() {
	held := c.queue.takeHeld()
	commands := held[ownLine]
	if messages := held[messageLine]; len(messages) > 0 {
		c.console.Retype(strings.Join(messages, "\n\n"))
	} else if last := len(commands) - 1; last >= 0 {
		c.console.Retype(commands[last])
		commands = commands[:last]
	}
	for _, command := range commands {
		c.remark("this was not run: %s", display.OneLine(command, 60))
	}
}

// decline is what Esc does while no job runs.
func (c *Chat) decline(ctx context.Context) {
	switch {
	case c.offer != nil:
		c.answerOffer(ctx, "n")
	case len(c.queue.lines) > 0:
		c.retypeHeld()
	default:
		c.answerDirty(false)
	}
}
