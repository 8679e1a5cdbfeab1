package tunnel

import (
	"context"
	"fmt"
	"net/netip"
	"net/url"
	"time"

	"github.com/berth/berth/internal/awake"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/policy"
	"github.com/berth/berth/policy/network"
)

const (
	lookupLimit = 30 * time.Second
	// Behind a proxy, the host's own resolver often knows no outside name, and may be slow to say so.
	proxiedLookupLimit = 3 * time.Second
)

// refusal is the error for a connection that may not be made.
type refusal struct {
	reason string
	// cure is the entry that would allow it.
	cure network.Target
}

func (r *refusal) Error() string { return r.reason }

// permit returns the addresses at which a target may be reached. With an upstream
// proxy there may be none, since that can know names which the host does not.
func (t *Tunnel) permit(ctx context.Context, target network.Target, upstream *url.URL) ([]netip.Addr, error) {
	if err := t.decide(ctx, target, target, func(r network.Rules) policy.Decision { return r.Judge(target) }); err != nil {
		return nil, err
	}
	addrs, err := t.resolve(target, upstream != nil)
	if err != nil && upstream != nil {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var passed []netip.Addr
	err = t.decide(ctx, target, network.Target{Host: addrs[0].Unmap().String(), Port: target.Port}, func(r network.Rules) (d policy.Decision) {
		passed, d = r.Filter(target, addrs)
		return d
	})
	return passed, err
}

// decide applies the rules, and passes on what they do not allow. Nothing overrules a denial.
func (t *Tunnel) decide(ctx context.Context, target, cure network.Target, apply func(network.Rules) policy.Decision) error {
	t.deciding.RLock()
	defer t.deciding.RUnlock()
	if err := t.ctx.Err(); err != nil {
		return err
	}
	d := apply(t.options.Rules)
	if d.Verdict != policy.Allow {
		d = apply(t.allRules())
	}
	if d.Verdict != policy.Allow && t.options.Admit != nil {
		if answer := t.options.Admit(ctx, target.String(), d); d.Verdict == policy.Ask {
			d = answer
		}
	}
	if d.Verdict != policy.Allow {
		return hint.For(&refusal{d.Reason, cure}).Hint("the user can allow it by adding %s to terminal.network_allow", cure)
	}
	return nil
}

// resolve returns at least one address, or an error.
func (t *Tunnel) resolve(target network.Target, proxied bool) (addrs []netip.Addr, err error) {
	addrs, known := target.Addresses()
	if !known {
		limit := lookupLimit
		if proxied {
			limit = proxiedLookupLimit
		}
		ctx, cancel := awake.WithTimeout(t.ctx, limit)
		defer cancel()
		addrs, err = t.lookup(ctx, "ip", target.Host)
	}
	if err == nil && len(addrs) == 0 {
		err = fmt.Errorf("there is no host %s", target.Host)
	}
	return addrs, err
}
