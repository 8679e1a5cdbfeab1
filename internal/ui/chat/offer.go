package chat

import (
	"context"
	"strings"

	"github.com/berth/berth/internal/ui/view"
)

// An offer is a question that the user answers with an ordinary line. It never takes the keyboard,
// so text that was typed ahead or pasted is safe, and the commands work while the question stands.
type offer struct {
	// question is shown once. The reminder stays in the status line.
	question, reminder string
	// answer acts on a line in lower case, and reports false if that is no answer.
	answer func(ctx context.Context, text string) bool
	// holds says that messages wait in held until there is an answer. Otherwise a message withdraws the offer.
	holds bool
	held  []line
	// covered is an offer that holds messages, and that stands again once this offer has gone.
	covered *offer
}

func (c *Chat) pose(o *offer) {
	c.withdrawOffer()
	o.covered = c.offer
	c.offer = o
	if !c.Quiet {
		c.progress.Show(view.Row{}, view.Row{view.Warning.Text(o.question)})
	}
	if c.transcript == nil {
		c.remark("%s", o.reminder)
	}
	c.transcript.setQuestion(o.reminder)
}

// withdrawOffer takes back an offer that needs no answer.
func (c *Chat) withdrawOffer() {
	if c.offer != nil && !c.offer.holds {
		c.endOffer()
	}
}

func (c *Chat) endOffer() {
	c.offer = c.offer.covered
	reminder := ""
	if c.offer != nil {
		reminder = c.offer.reminder
	}
	c.transcript.setQuestion(reminder)
}

// enter takes a line that the user has just finished. Only such a line can answer an offer.
func (c *Chat) enter(ctx context.Context, typed line) {
	if typed.isMessage || !c.answerOffer(ctx, strings.ToLower(strings.TrimSpace(typed.text))) {
		c.take(ctx, typed)
	}
}

func (c *Chat) answerOffer(ctx context.Context, text string) (answered bool) {
	o := c.offer
	if o == nil || !o.answer(ctx, text) {
		return false
	}
	if c.offer == o { // the answer may have withdrawn it
		c.endOffer()
	}
	c.takeInTurn(ctx, o.held)
	return true
}

// declineOffer answers no, if there is an offer.
func (c *Chat) declineOffer(ctx context.Context) { c.answerOffer(ctx, "n") }

// holdForOffer reports whether a line that would begin the session must wait for an answer first.
func (c *Chat) holdForOffer(typed line) bool {
	o := c.offer
	if o != nil && o.covered != nil {
		c.withdrawOffer()
		o = c.offer
	}
	if o == nil || !o.holds {
		return false
	}
	o.held = append(o.held, typed)
	c.remark("this waits for your answer, y or n")
	return true
}

func isYes(text string) bool { return text == "y" || text == "yes" }
func isNo(text string) bool  { return text == "n" || text == "no" }

// offerDirty asks whether a new session is to start with the checkout's uncommitted changes, if there are any.
func (c *Chat) offerDirty(ctx context.Context) {
	if !c.session.CouldStartDirty(ctx) {
		return
	}
	answer := func(_ context.Context, text string) bool {
		if !isYes(text) && !isNo(text) {
			return false
		}
		if c.job != nil { // it may be replacing the session
			<-c.job.done
		}
		switch chosen := c.startDirty(isYes(text)); {
		case chosen && isYes(text):
			c.remark("the session starts with your changes, and /merge commits them too")
		case chosen:
			c.remark("the session starts from your last commit; /sync brings your changes in later")
		}
		return true
	}
	c.pose(&offer{
		question: "Your checkout has uncommitted changes. Start with them? [y/n]",
		reminder: "y starts with your uncommitted changes, and n without them",
		answer:   answer, holds: true,
	})
}

// startDirty says whether the session is to start with the checkout's uncommitted changes. It reports false if there is no such choice.
func (c *Chat) startDirty(dirty bool) bool {
	chosen := c.session.StartDirty(dirty)
	if chosen {
		c.Start.Dirty = dirty
	}
	return chosen
}
