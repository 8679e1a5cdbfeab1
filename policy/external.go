package policy

import (
	"slices"
	"strings"

	"github.com/berth/berth/policy/internal/effect"
)

const externalPrefix = "mcp__"

// readExternal takes the tool's name alone for the command, so that is what a rule allows.
func readExternal(request Request) subject {
	command := effect.Command{Text: request.Tool, Fixed: true}
	if !request.External.ReadOnly {
		command.Findings = []effect.Finding{{Kind: effect.Remote, Reason: "runs outside the sandbox, and its server does not mark it read-only"}}
	}
	return subject{line: request.String(), commands: []effect.Command{command}, external: request.External}
}

// externalForbiddenBy matches every rule against the tool's names. Only one
// that is plainly for such tools sees the arguments, where a shell's words are mere text.
func (s subject) externalForbiddenBy(rules []string) (rule string, found bool) {
	for _, rule := range rules {
		glob, texts := strings.ToLower(strings.TrimSpace(rule)), []string{s.commands[0].Text, s.external.Alias}
		if strings.HasPrefix(glob, "mcp") {
			texts = append(texts, s.line, s.external.Alias+" "+s.external.Arguments)
		}
		if slices.ContainsFunc(texts, func(text string) bool { return matchGlob(glob, strings.ToLower(text)) }) {
			return rule, true
		}
	}
	return "", false
}
