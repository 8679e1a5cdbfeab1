package policy

import (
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
