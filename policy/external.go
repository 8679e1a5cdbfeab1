package policy

import (
	"slices"
	"strings"

	"github.com/berth/berth/policy/internal/effect"
)

const externalPrefix = "mcp__"

// analyseExternal treats the tool's name, without its arguments, as the command. A rule that allows the tool
// therefore allows all of its calls.
func analyseExternal(request Request) subject {
	command := effect.Command{Text: request.Tool, Fixed: true}
	if !request.External.ReadOnly {
		command.Findings = []effect.Finding{{Kind: effect.Remote, Reason: "runs outside the sandbox, and its server does not mark it read-only"}}
	}
	return subject{effect: CallsServer, line: request.String(), commands: []effect.Command{command}, external: request.External}
}

// externalForbiddenBy matches every rule against the tool's names. Only a rule that begins with "mcp" is also
// matched against the arguments, because a shell's words there are only text.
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
