package main

import (
	"fmt"
	"strings"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/compress"
)

// incidentLine tells of what keeps a long run going.
func incidentLine(s *screen, event agent.Event) string {
	var label, text string
	switch e := event.(type) {
	case agent.ModelRetry:
		label, text = fmt.Sprintf("attempt %d failed:", e.Attempt), fmt.Sprintf("%s; trying again in %.0f s", cause(e.Error), e.WaitSeconds)
	case agent.ModelFallback:
		label, text = "fallback:", fmt.Sprintf("%s; going on with %s (%s)", cause(e.Error), e.To, e.ToProvider)
		if e.Error == "" {
			text = fmt.Sprintf("%s (%s) answers again", e.To, e.ToProvider)
		}
	case agent.Compression:
		label, text = "compression:", compressionText(e)
	case agent.Guardrail:
		label, text = "guardrail:", fmt.Sprintf("%s (%s)", e.Text, e.Rule)
	}
	return s.style(yellow, label) + " " + inert(text) + "\n"
}

func compressionText(e agent.Compression) string {
	text := fmt.Sprintf("%s, from %d to %d tokens of %d", e.Outcome, e.Before, e.After, e.Window)
	if e.Outcome == string(compress.Restored) {
		text = "taken back, since the smaller request got no answer either"
	} else if e.Before == e.After {
		text = fmt.Sprintf("%d tokens of %d go as they are", e.Before, e.Window)
	}
	if e.Error != "" {
		text += "; the summariser gave nothing: " + cause(e.Error)
	}
	return text
}

// cause returns an error's first line.
func cause(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

func verifyLine(s *screen, e agent.Verify) string {
	if e.Passed {
		return fmt.Sprintf("%s %s\n", s.style(green, "check passed:"), oneLine(e.Command, 100))
	}
	output := "  " + strings.ReplaceAll(inert(lastLines(e.Output, 8)), "\n", "\n  ")
	return fmt.Sprintf("%s %s\n%s\n", s.style(red, fmt.Sprintf("check %d failed:", e.Attempt)), oneLine(e.Command, 100), s.style(dim, output))
}
