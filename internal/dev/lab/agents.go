package lab

import (
	"cmp"
	"os"
	"testing"

	"github.com/berth/berth/internal/agents"
	"github.com/berth/berth/internal/dev/testenv"
	"github.com/berth/berth/internal/hint"
)

// Agents returns a folder in which `berth agent install` has installed every agent, or skips the test.
// The folder is TEST_AGENTS, or else the one that .ci/run fills. Link to it from a home as `agents`, and change nothing in it.
func Agents(t testing.TB) string {
	t.Helper()
	store := agents.Store{Dir: cmp.Or(os.Getenv("TEST_AGENTS"), "/opt/berth-agents/agents")}
	testenv.NeedServer(t, func() error {
		for _, name := range agents.Names() {
			if _, err := store.Find(name, agents.DefaultSystem); err != nil {
				return hint.Errorf("in %s: %s", store.Dir, hint.OneLine(err)).Hint(".ci/run installs the agents")
			}
		}
		return nil
	})
	return store.Dir
}
