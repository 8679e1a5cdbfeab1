package hosted

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/broker/gateway"
	"github.com/berth/berth/internal/shell"
	"github.com/berth/berth/session/internal/usage"
)

// A launch is a sandbox that is ready for the agent's program.
type launch struct {
	sandbox *backends.Sandbox
	gateway *gateway.Gateway
	// line runs the program.
	line string
	// ownState says that the sandbox has the agent's latest state, and not the host's copy.
	ownState bool
}

// newLaunch opens the gateway in the sandbox, and fills the sandbox's home. The caller closes the gateway.
func (a *Agent) newLaunch(ctx context.Context, sandbox *backends.Sandbox, m *meter, command []string) (*launch, error) {
	env, endpoint, token := m.env, m.model.Endpoint, "berth-"+rand.Text()
	g, err := gateway.New(gateway.Options{
		APIMode: endpoint.APIMode, Endpoint: m.model.Wire(), Token: token, Mask: env.Book.Mask.Secrets(),
		Admit: m.admit, Done: m.done, Progress: m.progress, Refused: m.refused,
	})
	if err != nil {
		return nil, usage.Wrap(err)
	}
	address, listener, err := sandbox.ListenForAgent(ctx)
	if err != nil {
		g.Close()
		return nil, fmt.Errorf("cannot open the gateway in the sandbox: %w", err)
	}
	go g.Serve(listener)
	expander := newExpander(map[string]string{
		"gateway": "http://" + address.String(), "token": token, "model": endpoint.Model, "window": strconv.Itoa(m.model.Routes[0].Window.Known()),
		"workspace": env.Site.Layout.Workspace, "install": a.installed,
	})
	l := &launch{sandbox: sandbox, gateway: g, line: a.shellLine(command, expander, address.Addr().String())}
	if l.ownState, err = a.fillHome(ctx, env, sandbox, expander); err != nil {
		g.Close()
		return nil, fmt.Errorf("cannot set %s up in the sandbox: %w", a.Name(), err)
	}
	return l, nil
}

// shellLine returns the line that runs a command with the profile's variables, and keeps the proxy from the gateway's host.
func (a *Agent) shellLine(command []string, expander *strings.Replacer, host string) string {
	host = shell.Quote(host)
	lines := []string{fmt.Sprintf(`export NO_PROXY="${NO_PROXY:+$NO_PROXY,}"%s no_proxy="${no_proxy:+$no_proxy,}"%[1]s`, host)}
	for _, name := range slices.Sorted(maps.Keys(a.Profile.Env)) {
		lines = append(lines, "export "+name+"="+shell.Quote(expander.Replace(a.Profile.Env[name])))
	}
	if folder := a.Profile.Path; folder != "" {
		lines = append(lines, `export PATH="$PATH":`+shell.Quote(expander.Replace(folder)))
	}
	program := "exec"
	for _, word := range command {
		program += " " + shell.Quote(expander.Replace(word))
	}
	return strings.Join(append(lines, program), "\n")
}
