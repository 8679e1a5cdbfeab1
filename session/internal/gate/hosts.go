package gate

import (
	"context"
	"strings"

	"github.com/berth/berth/policy"
)

// Bounds on how many of one command's connections are stored, and told to the model.
const (
	maxHosts    = 50
	maxRefusals = 5
)

// AdmitHost decides about a connection to host:port that the network's rules do not plainly allow. The result is never to ask.
func (g *Gate) AdmitHost(ctx context.Context, target string, byRules policy.Decision) policy.Decision {
	ctx, done, ok := g.enter(ctx)
	if !ok {
		return deny(byRules.Reason)
	}
	defer done()
	// One answer serves all of a command's connections to a host.
	leave, err := g.connecting.enter(ctx)
	if err != nil {
		return deny(byRules.Reason)
	}
	defer leave()
	key := string(byRules.Verdict) + target
	if earlier, ok := g.earlierDecision(key, byRules); ok {
		return earlier
	}
	decision := g.decide(ctx, g.hostQuestion(target, byRules))
	g.noteHost(key, decision)
	return decision
}

func (g *Gate) hostQuestion(target string, byRules policy.Decision) question {
	const setting = "terminal.network_allow"
	q := question{Request: Request{Command: "connect to " + target}, decision: byRules}
	q.decision.By = setting
	if byRules.Verdict != policy.Ask {
		return q
	}
	q.Where = g.sandbox.String()
	q.Setting = setting
	q.Always = []string{target}
	q.grants = digests("\x00" + target)
	// Never asking must not mean that the network is open.
	if g.rules.Mode == "off" || g.approver.options.ByUser {
		q.decision.Verdict = policy.Deny
	}
	return q
}

// earlierDecision returns the decision on an earlier connection of this command, or a denial once the command has tried too many hosts.
func (g *Gate) earlierDecision(key string, byRules policy.Decision) (policy.Decision, bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if earlier, ok := g.hosts[key]; ok {
		return earlier, true
	}
	return deny(byRules.Reason), len(g.hosts) >= maxHosts
}

func (g *Gate) noteHost(key string, d policy.Decision) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.hosts == nil {
		g.hosts = map[string]policy.Decision{}
	}
	g.hosts[key] = d
	// A program that has given up waiting may be long gone, and the next command is not to blame.
	if d.Verdict == policy.Deny && d.By != byInterruption && len(g.refusals) < maxRefusals {
		g.refusals = append(g.refusals, "A connection was refused: "+d.Reason+".")
	}
}

// TakeRefusals returns the refused connections that the model has yet to hear of, since many programs do not print a proxy's words.
func (g *Gate) TakeRefusals() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	text := strings.Join(g.refusals, " ")
	g.refusals = nil
	return text
}
