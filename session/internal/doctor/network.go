package doctor

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/tunnel"
	"github.com/berth/berth/policy/network"
	"github.com/berth/berth/session/internal/site"
)

const probeLimit = 15 * time.Second

// beacon is a server on the host's loopback that says a secret word to whoever connects.
type beacon struct {
	net.Listener
	word string
}

func startBeacon() (*beacon, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	b := &beacon{listener, rand.Text()}
	go func() {
		for conn, err := b.Accept(); err == nil; conn, err = b.Accept() {
			_, _ = io.WriteString(conn, b.word) // what arrives is what counts
			_ = conn.Close()
		}
	}()
	return b, nil
}

// checkNetwork tries, from the sandbox, to reach a server of its own on the host.
func (t *trial) checkNetwork(ctx context.Context) Check {
	b, err := startBeacon()
	if err != nil {
		return fail("network", err)
	}
	defer b.Close()
	direct := strings.Contains(t.probe(ctx, b.Addr().String(), ""), b.word)
	// The first line of the table is its heading.
	_, err = t.run(ctx, `{ read -r heading; ! read -r route; } </proc/net/route`)
	closed := cmp.Or(t.site.Layout.Firewall, "the sandbox has no route")
	switch kind := t.site.Layout.Network; {
	case kind == "open" && direct:
		return t.reportOpen("commands reach all that this machine does, and reached a server on its loopback")
	case kind == "open":
		return t.reportOpen("commands reach all that the sandbox's own network does; they did not reach a server on this machine's loopback")
	case direct || err != nil && t.site.Layout.Firewall == "":
		return fail("network", hint.Errorf("%s is not enforced: the sandbox has a network of its own", kind).
			Hint("use another backend"))
	case kind == "none":
		return ok("network", "none: %s, and it did not reach a server on this machine", closed)
	}
	if err := t.tryProxy(ctx, b); err != nil {
		return fail("network", hint.Errorf("allowlist: %w", err).Hint("set terminal.network to none, or to open"))
	}
	return ok("network", "allowlist: %s; its proxy reached a server on this machine only once that was listed. Allowed: %s%s", closed, t.allowed(ctx), t.credentials())
}

func (t *trial) reportOpen(found string) Check {
	if t.site.Settings.Terminal.Network == "open" {
		return ok("network", "open, as terminal.network says: %s; %s", found, site.BrokerOff)
	}
	return warn("network", "open, since allowlist cannot be enforced here: %s; %s", found, site.BrokerOff)
}

// tryProxy goes where HTTPS_PROXY leads commands. The rules list the beacon, but not a second one.
func (t *trial) tryProxy(ctx context.Context, listed *beacon) error {
	unlisted, err := startBeacon()
	if err != nil {
		return err
	}
	defer unlisted.Close()
	rules, err := network.Parse([]string{listed.Addr().String()})
	if err != nil {
		return err
	}
	way, err := tunnel.Open(tunnel.Options{Layout: t.site.Layout, Rules: rules})
	if err != nil {
		return err
	}
	defer way.Close()
	way.Serve(t.sandbox)
	proxy, err := t.run(ctx, `echo "${HTTPS_PROXY#http://}"`)
	connect := func(b *beacon) string {
		return t.probe(ctx, strings.TrimSpace(proxy), fmt.Sprintf("CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", b.Addr()))
	}
	switch {
	case err != nil:
		return err
	case !strings.HasPrefix(connect(unlisted), "HTTP/1.1 403"):
		return errors.New("the proxy did not refuse a server that is not listed")
	case !strings.Contains(connect(listed), listed.word):
		return errors.New("the proxy did not reach a server that is listed")
	}
	return nil
}

// probe returns what an address of the sandbox's loopback answers, or nothing.
func (t *trial) probe(ctx context.Context, address, request string) string {
	conn, err := t.sandbox.Dial(ctx, address)
	if err != nil {
		return ""
	}
	defer conn.Close()
	_ = conn.SetReadDeadline(time.Now().Add(probeLimit)) // each failure shows as a missing answer
	_, _ = io.WriteString(conn, request)
	answer, _ := io.ReadAll(io.LimitReader(conn, 4<<10))
	return string(answer)
}

// allowed lists the entries, with what packages stands for today.
func (t *trial) allowed(ctx context.Context) string {
	list := slices.Clone(t.site.Settings.Terminal.NetworkAllow)
	if t.site.Rules.Packages {
		user := t.site.RegistryUser()
		var hosts []string
		for _, target := range append(t.site.Registries(user).Targets(), user.Ask(ctx).Targets()...) {
			hosts = append(hosts, strings.TrimSuffix(target.String(), ":443"))
		}
		slices.Sort(hosts)
		i := slices.IndexFunc(list, func(entry string) bool { return strings.EqualFold(entry, "packages") })
		list[i] += " (" + strings.Join(slices.Compact(hosts), ", ") + ")"
	}
	return cmp.Or(strings.Join(list, ", "), "nothing")
}

// credentials returns a sentence with the hosts that the broker has credentials for, or nothing.
func (t *trial) credentials() string {
	var hosts []string
	for _, login := range t.site.RegistryUser().Read().Logins {
		hosts = append(hosts, strings.TrimSuffix(login.Target.String(), ":443"))
	}
	for _, credential := range t.site.Settings.Terminal.Credentials {
		hosts = append(hosts, credential.Host)
	}
	if len(hosts) == 0 {
		return ""
	}
	slices.Sort(hosts)
	return ". The broker has credentials for " + strings.Join(slices.Compact(hosts), ", ")
}
