package toolset_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/session/internal/sessiontest"
	"github.com/berth/berth/session/internal/toolset"
)

func TestMain(m *testing.M) { sessiontest.Main(m) }

func catalog(t *testing.T, set ...string) toolset.Catalog {
	servers := []string{"mcp_servers.docs.command=true", "mcp_servers.memory.command=true"}
	return toolset.Catalog{Settings: sessiontest.Settings(t, append(servers, set...)...)}
}

func sorted(toolsets []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(toolsets))), " ")
}

func TestOffered(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ set, asked, want string }{
		{"", "debugging", "file terminal web"},
		{"", "file docs", "docs file mcp-docs"},
		{"platform_toolsets.cli=[file]", "", "file"},
		{"platform_toolsets.cli=[file]", "web", "web"},
		{"agent.disabled_toolsets=[safe,docs]", "debugging mcp-docs", "file terminal"},
	} {
		expect.Equal(t, c.set+" "+c.asked, sorted(catalog(t, strings.Fields(c.set)...).Offered(strings.Fields(c.asked))), c.want)
	}
	expect.Contains(t, sorted(catalog(t).Offered(nil)), "terminal", "mcp-docs", "mcp-memory")
}

// The server "memory" has the name of a toolset of Berth's own.
func TestNoMCPOffersNoServer(t *testing.T) {
	t.Parallel()
	for _, list := range []string{"[all,no_mcp]", "[file,docs,no_mcp]"} {
		offered := sorted(catalog(t, "platform_toolsets.cli="+list).Offered(nil))
		expect.Contains(t, offered, "file")
		expect.Lacks(t, offered, "mcp-")
	}
}

func TestCheckRefusesOnlyUnknownNames(t *testing.T) {
	t.Parallel()
	c := catalog(t)
	expect.NoError(t, c.Check([]string{"file", "coding", "docs", "mcp-docs", "browser"}))
	sessiontest.Mistake(t, c.Check([]string{"file", "flie"}), `no toolset "flie"`)
}

func TestAChildGetsNoMoreThanItsParent(t *testing.T) {
	t.Parallel()
	c, parents := catalog(t), []string{"file", "web"}
	expect.Equal(t, "asking for nothing", sorted(c.ForChild(parents, nil)), "file web")
	expect.Equal(t, "asking for everything", sorted(c.ForChild(parents, []string{"all"})), "file web")
	expect.Equal(t, "asking for some", sorted(c.ForChild(parents, []string{"terminal", "file"})), "file")
	none := c.ForChild(parents, []string{"terminal"})
	expect.Equal(t, "asking for others", toolset.IsNone(none), true)
	expect.Equal(t, "the child of a child without tools", toolset.IsNone(c.ForChild(none, nil)), true)
}

func TestAnotherAgentGetsOnlyATerminalAndFiles(t *testing.T) {
	t.Parallel()
	expect.Equal(t, "by default", sorted(catalog(t).ForAgent(nil)), "file terminal")
	expect.Equal(t, "with an empty list", sorted(catalog(t, "platform_toolsets.mcp=[]").ForAgent(nil)), "")
}

func TestTheBackgroundHasToolsetsOfItsOwnOnlyIfSet(t *testing.T) {
	t.Parallel()
	expect.Equal(t, "unset", len(catalog(t).Background()), 0)
	expect.Equal(t, "empty", toolset.IsNone(catalog(t, "platform_toolsets.background=[]").Background()), true)
}
