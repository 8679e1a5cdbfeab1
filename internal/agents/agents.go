// Package agents installs other makers' coding agents, each as a folder that a sandbox can be given.
// The folder has only plain files, so it works wherever it is copied. Its programs are bin/NAME and,
// for an agent that speaks ACP through an adapter, bin/node and bin/acp.js.
package agents

import (
	"crypto/sha256"
	_ "embed" // for the pins
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/berth/berth/internal/hint"
)

// DefaultSystem is the system of a sandbox on this machine. On macOS that sandbox is a Linux container.
const DefaultSystem = "linux/" + runtime.GOARCH

var systems = []string{"linux/amd64", "linux/arm64"}

// An agent says how to make a bundle of npm packages.
type agent struct {
	name, version string
	// pins lists the packages, as pins/update.sh writes them.
	pins string
	// natives has the package with the native program, by system.
	natives map[string]native
	// adapter is the script that speaks ACP for the agent, if it needs one.
	adapter string
	// ripgrep says that the agent brings no rg, and tries to download one unless that is on PATH.
	ripgrep bool
}

// A native is a package whose folder from becomes the bundle's folder to.
type native struct{ folder, from, to string }

var (
	//go:embed pins/claude.txt
	claudePins string
	//go:embed pins/codex.txt
	codexPins string
	//go:embed pins/opencode.txt
	opencodePins string
)

var catalogue = []agent{
	{
		name: "claude", version: "2.1.358", pins: claudePins,
		adapter: "node_modules/@agentclientprotocol/claude-agent-acp/dist/index.js",
		natives: map[string]native{
			"linux/amd64": {folder: "node_modules/@anthropic-ai/claude-code-linux-x64", to: "bin"},
			"linux/arm64": {folder: "node_modules/@anthropic-ai/claude-code-linux-arm64", to: "bin"},
		},
	},
	{
		// Codex looks for its helpers beside the folder bin.
		name: "codex", version: "0.177.3", pins: codexPins,
		adapter: "node_modules/@agentclientprotocol/codex-acp/dist/index.js",
		natives: map[string]native{
			"linux/amd64": {folder: "node_modules/@openai/codex-linux-x64", from: "vendor/x86_64-unknown-linux-musl/"},
			"linux/arm64": {folder: "node_modules/@openai/codex-linux-arm64", from: "vendor/aarch64-unknown-linux-musl/"},
		},
	},
	{
		name: "opencode", version: "1.19.5", pins: opencodePins, ripgrep: true,
		natives: map[string]native{
			"linux/amd64": {folder: "node_modules/opencode-linux-x64-baseline", from: "bin/", to: "bin"},
			"linux/arm64": {folder: "node_modules/opencode-linux-arm64", from: "bin/", to: "bin"},
		},
	},
}

// Names returns the agents that can be installed.
func Names() (names []string) {
	for _, a := range catalogue {
		names = append(names, a.name)
	}
	return names
}

// Systems returns the systems that an agent can be installed for.
func Systems() []string { return slices.Clone(systems) }

// Check reports whether an agent of that name can be installed for a system.
func Check(name, system string) error {
	_, err := lookUp(name, system)
	return err
}

func lookUp(name, system string) (agent, error) {
	index := slices.Index(Names(), name)
	if index < 0 {
		return agent{}, hint.Errorf("Berth cannot install an agent named %q", name).Hint("give one of %s", strings.Join(Names(), ", "))
	}
	if !slices.Contains(systems, system) {
		return agent{}, hint.Errorf("Berth has no %s for the system %q", name, system).
			Hint("agents run in sandboxes on %s, such as those of --backend docker", strings.Join(systems, " and "))
	}
	return catalogue[index], nil
}

// A pin is one npm package, and the place of its files in a bundle.
type pin struct {
	// spec is NAME@VERSION, and integrity is the hash of the archive as npm writes it.
	spec, integrity string
	from, to        string
}

// packages returns the packages of the bundle for a system.
func (a agent) packages(system string) (pins []pin) {
	for line := range strings.Lines(a.pins) {
		fields := strings.Fields(line)
		folder := fields[0]
		p := pin{spec: fields[1], integrity: fields[2], to: folder}
		if own := a.natives[system]; own.folder == folder {
			p.from = own.from
			p.to = own.to
		} else if slices.ContainsFunc(systems, func(other string) bool { return a.natives[other].folder == folder }) {
			continue
		}
		pins = append(pins, p)
	}
	return pins
}

// recipe is a digest of all that this version of Berth asks of the bundle for a system.
func (a agent) recipe(system string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, a.packages(system), a.adapter, nodeMajor)))
}

// installLine returns the command that installs an agent for a system.
func installLine(name, system string) string {
	if system == DefaultSystem {
		return "berth agent install " + name
	}
	return "berth agent install " + name + " --system " + system
}
