package chat

import "context"

const (
	goAhead   = "Go ahead with your plan."
	onlyPlans = "the model only plans, and changes nothing until you agree; /plan ends that"
)

// plan has a text, and all later messages, ask for a plan. Without a text it turns that on or off.
func (c *Chat) plan(ctx context.Context, typed line) {
	c.setPlanning(typed.argument != "" || !c.planning)
	switch {
	case typed.argument != "":
		c.take(ctx, line{text: typed.argument, shown: typed.shown, folded: typed.folded})
	case c.planning:
		c.remark(onlyPlans)
	default:
		c.remark("the model may change files again")
	}
}

func (c *Chat) setPlanning(planning bool) {
	c.planning = planning
	c.session.SetPlanning(planning)
	mode := ""
	if planning {
		mode = "plan mode"
	}
	c.transcript.setMode(mode)
}

// offerToGoAhead follows each answer in plan mode.
func (c *Chat) offerToGoAhead(context.Context) {
	answer := func(ctx context.Context, text string) bool {
		switch {
		case isYes(text):
			c.setPlanning(false)
			c.take(ctx, line{text: goAhead})
		case isNo(text):
			c.remark("nothing has changed, and the model still only plans; /plan ends that")
		default:
			return false
		}
		return true
	}
	c.pose(&offer{question: "Go ahead with this plan? [y/n]", reminder: "y goes ahead, n does not, or say what to change", answer: answer})
}
