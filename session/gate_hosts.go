package session

import (
	"context"
	"strings"

	"github.com/berth/berth/policy"
)

// Bounds on what one command's connections can have stored, and told to the model.
const (
	maxHosts = 50
	maxNews  = 5
)

// admitHost settles a connection to host:port that the network's rules do not
// plainly allow. It may be called from any goroutine. The result is never to ask.
func (t *turn) admitHost(ctx context.Context, target string, d policy.Decision) policy.Decision {
	g := t.gate
	ctx, done, ok := g.enter(ctx)
	if !ok {
		return policy.Decision{Verdict: policy.Deny, Reason: d.Reason}
	}
	defer done()
	q := question{Request: Request{Command: "connect to " + target}, decision: d}
	q.decision.By = "terminal.network_allow"
	key := string(d.Verdict) + target
	if d.Verdict == policy.Ask {
		q.Where, q.Setting, q.Always = t.where(policy.Request{}, policy.Place{}), "terminal.network_allow", []string{target}
		q.grants = digests("\x00" + target)
		// Never asking must not mean that the network is open.
		if t.client.config.Approvals.Mode == "off" || t.owner().byUser {
			q.decision.Verdict = policy.Deny
		}
	}
	// One answer serves all of a command's connections to a host.
	leave, err := g.connecting.enter(ctx)
	if err != nil {
		return policy.Decision{Verdict: policy.Deny, Reason: d.Reason}
	}
	defer leave()
	if earlier, ok := g.earlier(key, d); ok {
		return earlier
	}
	d = g.settle(ctx, q)
	g.noteHost(key, d)
	return d
}

func (g *gate) earlier(key string, d policy.Decision) (policy.Decision, bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if earlier, ok := g.hosts[key]; ok {
		return earlier, true
	}
	return policy.Decision{Verdict: policy.Deny, Reason: d.Reason}, len(g.hosts) >= maxHosts
}

func (g *gate) noteHost(key string, d policy.Decision) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.hosts == nil {
		g.hosts = map[string]policy.Decision{}
	}
	g.hosts[key] = d
	// A program that has given up waiting may be long gone, and the next command is not to blame.
	if d.Verdict == policy.Deny && d.By != "interruption" && len(g.news) < maxNews {
		g.news = append(g.news, "A connection was refused: "+d.Reason+".")
	}
}

// takeNews returns what the model has yet to hear, since many programs do not print a proxy's words.
func (g *gate) takeNews() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	news := strings.Join(g.news, " ")
	g.news = nil
	return news
}
