package session

import (
	"fmt"
	"time"

	"github.com/berth/berth/agent/guard"
)

func (c *Client) checkLimits() Check {
	return ok("limits", "max_turns %s, %d retries\ncommand timeout %s, setup timeout %s\ngateway_timeout %s",
		c.withOrigin("agent.max_turns", ""), c.config.Agent.APIMaxRetries,
		c.withOrigin("terminal.timeout", " s"), c.withOrigin("terminal.setup_timeout", " s"), c.withOrigin("agent.gateway_timeout", " s"))
}

func (c *Client) checkBudget() Check {
	return ok("budget", "tokens %s, dollars %s, time %s",
		c.withOrigin("agent.max_tokens_total", ""), c.withOrigin("agent.max_cost_usd", ""), c.withOrigin("agent.max_seconds", " s"))
}

func (c *Client) checkGuardrails() Check {
	after := func(n guard.Counts) string {
		if n == (guard.Counts{}) {
			return "off"
		}
		return fmt.Sprintf("after %d equal failures, %d of one tool, or %d equal results", n.ExactFailure, n.SameToolFailure, n.NoProgress)
	}
	options := guardOptions(c.config, false)
	return ok("guardrails", "warnings %s\nstops %s", after(options.WarnAfter), after(options.StopAfter))
}

// withOrigin returns a limit with its unit, and where it was set.
func (c *Client) withOrigin(key, unit string) string {
	value, _ := c.config.Get(key) // the keys are Berth's own
	text := value.Text + unit
	if value.Text == "0" {
		text = "none"
	}
	return text + " (" + value.Origin + ")"
}

func inSeconds(limit time.Duration) string {
	if limit == 0 {
		return "none"
	}
	return fmt.Sprintf("%g s", limit.Seconds())
}
