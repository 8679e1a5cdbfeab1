package chat

import "context"

const goAhead = "Go ahead with your plan."

// plan has a text, and all later messages, ask for a plan. Without a text it turns that on or off.
func (c *Chat) plan(ctx context.Context, text string) {
	c.setPlanning(text != "" || !c.planning)
	switch {
	case text != "":
		c.take(ctx, line{text: text, isMessage: true})
	case c.planning:
		c.remark("the model only plans, and changes nothing until you agree; /plan ends that")
	default:
		c.withdrawOffer()
		c.remark("the model may change files again")
	}
}

func (c *Chat) setPlanning(planning bool) {
	c.planning = planning
	mode := ""
	if planning {
		mode = "plan mode"
	}
	c.transcript.setMode(mode)
}

// offerToGoAhead follows each answer in plan mode.
func (c *Chat) offerToGoAhead() {
	answer := func(ctx context.Context, text string) bool {
		switch {
		case isYes(text):
			c.setPlanning(false)
			c.take(ctx, line{text: goAhead, isMessage: true})
		case isNo(text):
			c.remark("nothing has changed, and the model still only plans; /plan ends that")
		default:
			return false
		}
		return true
	}
	c.pose(&offer{question: "Go ahead with this plan? [y/n]", reminder: "y goes ahead, n does not, or say what to change", answer: answer})
}
