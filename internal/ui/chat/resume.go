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
func (c *Chat) resume(ctx context.Context, id string) {
	c.startJob(ctx, false, func(working context.Context, j *job) error {
		if id != "" {
			switched, err := c.switchTo(working, id)
			if switched {
				j.next = func() { c.dropOffers(ctx) }
			}
			return err
		}
		others, err := c.session.Others(working)
		if err == nil {
			j.next = func() { c.offerSessions(others) }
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
			c.take(ctx, line{text: "/resume " + all[at].Session})
		}
		return at >= 0 || isNo(text)
	}
	c.pose(&offer{question: "Go on with which session?", reminder: "type its number or its id, or n to stay here", answer: answer})
}

// switchTo ends the chat's session, and goes on with another. After an error in finding that one, the chat goes on as it was.
func (c *Chat) switchTo(ctx context.Context, id string) (switched bool, err error) {
	// The other session keeps its own model, setup and check.
	settings := c.ClientOptions(c.observe)
	start := session.Start{Resume: id, Attended: c.Start.Attended, Toolsets: c.Start.Toolsets, Publish: c.Start.Publish}
	client, next, err := connect(ctx, settings, start)
	if err != nil {
		return false, err
	}
	if next.ID() == c.session.ID() {
		c.remark("this is %s already", next.ID())
		return false, client.Close()
	}
	err = c.closeSession(ctx)
	c.sumUp(ctx)
	err = errors.Join(err, c.adopt(settings, client, next))
	c.Start = start.Resuming(next.ID())
	c.live.Reset()
	if c.transcript == nil {
		c.remark("this goes on with %s", next.ID())
		return true, err
	}
	c.transcript.session = ""
	c.progress.Lines("\n")
	c.greet(ctx)
	return true, err
}

// dropOffers ends the mode and the offers that were about the last session.
func (c *Chat) dropOffers(ctx context.Context) {
	c.setPlanning(false)
	c.withdrawOffer()
	c.declineOffer(ctx)
}
