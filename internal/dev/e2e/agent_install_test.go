package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/berth/berth/internal/agents"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
)

func TestAgentCommandsWithNothingInstalled(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	expect.Contains(t, w.berth("agent", "ls").want(0).stdout, "claude", "codex", "opencode", "not installed")
	expect.Contains(t, w.berth("agent", "remove", "codex").want(0).stdout, "codex was not installed")
	expect.Contains(t, w.berth("agent", "install", "../x").want(2).stderr, `"../x"`, "claude, codex, opencode")
	expect.Contains(t, w.berth("agent", "remove", "clod").want(2).stderr, `"clod"`)
	expect.Contains(t, w.berth("agent", "install", "codex", "--system", "plan9/386").want(2).stderr, "linux/amd64 and linux/arm64")
	expect.Contains(t, w.berth("agent", "install").want(2).stderr, "needs an agent")
}

func TestRealAgentsThroughALinkToAnotherUsersFolder(t *testing.T) {
	t.Parallel()
	installed := lab.Agents(t)
	w := newWorld(t)
	home := filepath.Join(w.home, "with-agents")
	expect.NoError(t, os.MkdirAll(home, 0o755))
	expect.NoError(t, os.Symlink(installed, filepath.Join(home, "agents")))
	w.env = append(w.env, "BERTH_HOME="+home)
	w.asOrdinaryUser()

	var list []agents.Listed
	w.berth("agent", "ls", "--json").want(0).decode(&list)
	expect.Equal(t, "agents", len(list), len(agents.Names()))
	for _, agent := range list {
		expect.Equal(t, agent.Name, agent.Installed[0].State, agents.Ready)
		expect.Contains(t, w.berth("agent", "install", agent.Name).want(0).stdout, agent.Version+" was already installed")
	}
}
