package doctor

import (
	"fmt"
	"time"

	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/session/internal/native"
)

func (d *Doctor) checkLimits() Check {
	return ok("limits", "max_turns %s, %d retries\nthe wait for an outage: %s\ncommand timeout %s, setup timeout %s\ngateway_timeout %s",
		d.withOrigin("agent.max_turns", ""), d.Settings.Agent.APIMaxRetries, inSeconds(d.Settings.Agent.Outage),
		d.withOrigin("terminal.timeout", " s"), d.withOrigin("terminal.setup_timeout", " s"), d.withOrigin("agent.gateway_timeout", " s"))
}

func (d *Doctor) checkBudget() Check {
	return ok("budget", "tokens %s, dollars %s, time %s",
		d.withOrigin("agent.max_tokens_total", ""), d.withOrigin("agent.max_cost_usd", ""), d.withOrigin("agent.max_seconds", " s"))
}

func (d *Doctor) checkGuardrails() Check {
	after := func(n guard.Counts) string {
		if n == (guard.Counts{}) {
			return "off"
		}
		return fmt.Sprintf("after %d equal failures, %d of one tool, or %d equal results", n.ExactFailure, n.SameToolFailure, n.NoProgress)
	}
	options := native.GuardOptions(d.Settings, false)
	return ok("guardrails", "warnings %s\nstops %s", after(options.WarnAfter), after(options.StopAfter))
}

// withOrigin returns a limit with its unit, and where it was set.
func (d *Doctor) withOrigin(key, unit string) string {
	value, _ := d.Settings.Get(key) // the keys are Berth's own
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
