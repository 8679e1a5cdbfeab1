package gate

import (
	"context"

	"github.com/berth/berth/policy"
)

// AdmitHostFile decides about a file of the user's own machine that the user has named. The user's rules for
// read_file judge it under each of its names, and the strictest verdict holds. The folders are those of that machine.
func (g *Gate) AdmitHostFile(ctx context.Context, names []string, folders policy.Paths) policy.Decision {
	rules := policy.Rules{Deny: g.rules.Deny, Ask: g.rules.Ask}
	if g.rules.Mode == policy.Off {
		rules.Mode = policy.Off
	}
	strictest := question{verdict: policy.Allow}
	for _, name := range names {
		request := policy.Request{Tool: "read_file", Effect: policy.ReadsPath, Path: name}
		// The user has chosen the file, so its place outside the workspace is no reason to ask.
		decision := rules.Decide(request, policy.Place{Confined: true, Paths: folders})
		if decision.Verdict == policy.Allow || strictest.verdict == policy.Deny {
			continue
		}
		strictest = question{Request: Request{Command: request.String(), Reason: decision.Reason}, verdict: decision.Verdict, by: decision.By}
		strictest.Where = "on your machine"
		strictest.grants = digests(strictest.Where + "\x00" + strictest.Command)
	}
	return g.decide(ctx, strictest)
}
