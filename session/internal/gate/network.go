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

// AdmitHost decides about a connection to host:port that the network's rules do not plainly allow. The verdict is allow or deny, never ask.
// One answer serves all of a command's connections to a host.
func (g *Gate) AdmitHost(ctx context.Context, target string, byRules policy.Decision) policy.Decision {
	return g.admitTraffic(ctx, byRules, traffic{
		target: target, command: "connect to " + target, setting: "terminal.network_allow", grant: "\x00" + target,
		refusal: "A connection was refused", allowsRepeats: true,
	})
}

// AdmitUpload decides about a request, given as its method and address, that would upload to the registry at host:port.
// The verdict is allow or deny, never ask. An approval that is given once serves this one request.
func (g *Gate) AdmitUpload(ctx context.Context, target, request string, byRules policy.Decision) policy.Decision {
	return g.admitTraffic(ctx, byRules, traffic{
		target: target, command: "upload: " + request, setting: "terminal.upload_allow", grant: "\x00upload\x00" + target,
		refusal: "An upload (" + request + ") was refused",
	})
}

// traffic is a connection or an upload that needs a decision.
type traffic struct {
	// target is host:port, and command is what a person is asked about.
	target, command string
	// setting lists the targets that need no question. Grant stands for the target in an approval for the session.
	setting, grant string
	// refusal begins the sentence that tells the model.
	refusal string
	// allowsRepeats says that an approval holds until the next call, as a denial does.
	allowsRepeats bool
}

func (g *Gate) admitTraffic(ctx context.Context, byRules policy.Decision, t traffic) policy.Decision {
	ctx, done, ok := g.enter(ctx)
	if !ok {
		return deny(byRules.Reason)
	}
	defer done()
	if g.connecting.Acquire(ctx, 1) != nil {
		return deny(byRules.Reason)
	}
	defer g.connecting.Release(1)
	key := string(byRules.Verdict) + t.grant
	if earlier, ok := g.earlierDecision(key, byRules); ok {
		return earlier
	}
	decision := g.decide(ctx, g.trafficQuestion(t, byRules))
	g.noteTraffic(key, t, decision)
	return decision
}

func (g *Gate) trafficQuestion(t traffic, byRules policy.Decision) question {
	q := question{Request: Request{Command: t.command, Reason: byRules.Reason}, verdict: byRules.Verdict, by: t.setting}
	if byRules.Verdict != policy.Ask {
		return q
	}
	q.Where = g.sandbox.String()
	q.Setting = t.setting
	q.Always = []string{t.target}
	q.grants = digests(t.grant)
	// Where nobody is ever asked, it is refused: turning questions off must not open the network.
	if g.rules.Mode == policy.Off || g.approver.ByUser {
		q.verdict = policy.Deny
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

func (g *Gate) noteTraffic(key string, t traffic, d policy.Decision) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if t.allowsRepeats || d.Verdict != policy.Allow {
		g.hosts[key] = d
	}
	// A program that has given up waiting may be long gone, and the next command is not to blame.
	if d.Verdict == policy.Deny && d.By != byInterruption && len(g.refusals) < maxRefusals {
		g.refusals = append(g.refusals, t.refusal+": "+d.Reason+".")
	}
}

// TakeRefusals returns the refused connections and uploads that the model has yet to hear of, since many programs do not print a proxy's words.
func (g *Gate) TakeRefusals() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	text := strings.Join(g.refusals, " ")
	g.refusals = nil
	return text
}
