package sshdial

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/berth/berth/internal/hint"
)

// maxHops is far above any real route, so only a loop reaches it.
const maxHops = 16

// resolver turns names into hosts.
type resolver struct {
	*local
	// config and knownHosts are empty, or stand in for the usual files.
	config, knownHosts string
	// succeeds runs the command of a Match exec.
	succeeds func(command string) (bool, error)
	// named is the target as Options.Host alone gives it.
	named destination
	hops  []string
}

// adopt checks the options, keeps those that hold for every hop, and returns the rest.
func (r *resolver) adopt(o Options) (destination, error) {
	if o.Host == "" {
		return destination{}, hint.Errorf("no SSH host is named").Hint("set terminal.ssh_host")
	}
	d, err := parseDestination(o.Host)
	if err != nil {
		return d, hint.For(err).Hint("set terminal.ssh_host to a name, an alias or user@host")
	}
	if o.Port < 0 || o.Port > 65535 {
		return d, hint.Errorf("%d is not a port", o.Port).Hint("correct terminal.ssh_port")
	}
	for _, path := range []*string{&o.Key, &o.Config, &o.KnownHosts} {
		home, rest, err := r.splitHome(*path)
		if err != nil {
			return d, err
		}
		*path = home + rest
	}
	if _, err := os.Stat(o.Key); err != nil && o.Key != "" {
		return d, hint.Errorf("cannot read the SSH key: %w", err).Hint("correct terminal.ssh_key")
	}
	if !slices.Contains([]string{"", Auto, Builtin, System}, o.Transport) {
		return d, hint.Errorf("%q is not a transport", o.Transport).Hint("set terminal.ssh_transport to auto, builtin or system")
	}
	r.named = d
	d.user, d.port, d.key = cmp.Or(o.User, d.user), cmp.Or(o.Port, d.port), o.Key
	r.config, r.knownHosts = o.Config, o.KnownHosts
	return d, nil
}

// route returns the hosts on the way to d, and d. Jump hosts that are given
// beat its own: only the first in a list is reached as its configuration says.
func (r *resolver) route(d destination, jumps []destination) ([]*host, error) {
	if r.hops = append(r.hops, d.alias); len(r.hops) > maxHops {
		return nil, jumpLoop(r.hops[:4])
	}
	h, err := r.resolve(d, len(jumps) > 0)
	if err != nil {
		return nil, err
	}
	h.isJump = len(r.hops) > 1
	if jumps = slices.Concat(jumps, h.jumps); len(jumps) == 0 {
		return []*host{h}, nil
	}
	last := len(jumps) - 1
	before, err := r.route(jumps[last], jumps[:last])
	return append(before, h), err
}

func jumpLoop(aliases []string) error {
	return hint.Errorf("the jump hosts form a loop: %s, and so on", strings.Join(aliases, " through ")).
		Hint("give the first jump host ProxyJump none, above the line that sends it round")
}
