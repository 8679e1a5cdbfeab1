package chat

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session"
)

// mostChoices is how many sessions /resume lists.
const mostChoices = 15

// resume goes on with the session of an id. Without an id, it offers a list.
func (c *Chat) resume(ctx context.Context, typed line) {
	c.startJob(ctx, false, func(working context.Context, j *job) (err error) {
		if typed.argument != "" {
			j.next, err = c.switchTo(working, typed.argument)
			return err
		}
		others, err := c.session.Others(working)
		if err == nil {
			j.next = func(context.Context) { c.offerSessions(others) }
		}
		return err
	})
}

func (c *Chat) offerSessions(all []session.Info) {
	if len(all) == 0 {
		c.remark("this repository has no other session to go on with")
		return
	}
	shown := all[:min(len(all), mostChoices)]
	c.progress.Show(view.SessionChoices(shown, c.width())...)
	if older := len(all) - len(shown); older > 0 {
		c.remark("    and %d older, which `berth ls` lists", older)
	}
	answer := func(ctx context.Context, text string) bool {
		at := slices.IndexFunc(all, func(info session.Info) bool { return info.Session == text })
		if number, err := strconv.Atoi(text); err == nil && (number < 1 || number > len(shown)) {
			c.remark("the list has no number %d; /resume shows it again", number)
			return true
		} else if err == nil {
			at = number - 1
		}
		if at >= 0 {
			c.take(ctx, commandLine("/resume "+all[at].Session))
		}
		return at >= 0 || isNo(text)
	}
	c.pose(&offer{question: "Go on with which session?", reminder: "type its number or its id, or n to stay here", answer: answer})
}

// switchTo ends the chat's session, and returns the function that goes on with another.
// After an error in finding that session, the function is nil, and the chat goes on as it was.
func (c *Chat) switchTo(ctx context.Context, id string) (goOn func(context.Context), err error) {
	// The other session keeps its own model, setup and check.
	start := session.Start{Resume: id, Attended: c.Start.Attended, Toolsets: c.Start.Toolsets, Publish: c.Start.Publish}
	next, err := connect(ctx, c.ClientOptions(c.observe), start)
	if err != nil {
		return nil, err
	}
	id = next.session.ID()
	if id == c.session.ID() {
		c.remark("this is %s already", id)
		return nil, next.close()
	}
	err = c.closeSession(ctx)
	c.sumUp(ctx)
	goOn = func(ctx context.Context) {
		c.adopt(next)
		c.Start = start.Resuming(id)
		c.live.Reset()
		c.dropQuestions()
		if c.transcript == nil {
			c.remark("this goes on with %s", id)
		} else {
			c.transcript.session = ""
			c.progress.Lines("\n")
			c.greet(ctx)
		}
		if c.planning {
			c.remark(onlyPlans)
		}
	}
	return goOn, errors.Join(err, c.close())
}
