package e2e

import (
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func TestChildrenAndIgnoredFiles(t *testing.T) {
	t.Parallel()
	w := newWorld(t, ".gitignore", "dist/\nlocal\n")
	model := w.serveCast(cast{
		"the":     calling(terminal("echo mine > local"), delegating("forcing", "clobbering"), terminal("cat local")),
		"forcing": doing("mkdir dist; echo x > dist/app; git add -f dist/app"), "clobbering": doing("echo theirs > local; git add -f local"),
	})
	expect.Equal(t, "changes", w.berth("run", "--json", "the task").want(0).info().changes(), "added dist/app")
	expect.Equal(t, "conflicts", strings.Join(findingsIn(lastOf(model, "the"))[1].Conflicts, " "), "local")
	expect.Contains(t, toldIn(lastOf(model, "the"))[2], "mine")
}

func TestWhatTheSetupWritesIsNoChildsWork(t *testing.T) {
	t.Parallel()
	w := newWorld(t, ".berth.yaml", "setup: date +%N >> stamp\n")
	w.serveCast(cast{"the": calling(delegating("a", "b")), "a": doing("touch a; git add -A; git commit -qm All"), "b": doing("touch b")})
	s := w.berth("run", "--json", "the task").want(0).info()
	expect.Equal(t, "changes", s.changes(), "added a, added b")
	expect.Lacks(t, w.git("ls-tree", "--name-only", *s.Branch), "stamp")
	file := w.pipelineFile("steps: [{id: a, run: touch a}, {id: b, run: touch b}]")
	expect.Equal(t, "a pipeline's", w.berth("pipeline", "--json", file).want(0).info().changes(), "added a, added b")
}

func TestLineEndingsMakeNoConflict(t *testing.T) {
	t.Parallel()
	w := newWorld(t, ".gitattributes", "*.txt text eol=crlf\n")
	model := w.serveCast(cast{
		"the": calling(terminal("seq 20 > new.txt"), delegating("a", "b"), terminal("sed -n '1p;$p' new.txt | od -An -c | tr -d ' '")),
		"a":   doing("sed -i 1s/1/a/ new.txt"), "b": doing("sed -i s/20/b/ new.txt"),
	})
	w.berth("run", "the task").want(0)
	expect.Contains(t, toldIn(lastOf(model, "the"))[2], `a\nb\n`)
}

func TestLimitsHoldAllTheWayDown(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "")
	w.configure("delegation.max_spawn_depth=2", "tool_loop_guardrails.loop_caps.max_subagents=3", "approvals.deny=touch denied")
	w.serveCast(cast{"the": calling(delegating("middle", "middle")), "middle": calling(delegating("leaf", "leaf")), "leaf": doing("touch b", "touch denied")})
	run := w.berth("run", "--json", "the task").want(0)
	s := run.info()
	expect.Equal(t, "grandchildren", len(s.Children[0].Children)+len(s.Children[1].Children), 1)
	expect.Contains(t, w.berth("show", "last").stdout, "denied: touch denied")
	file := w.pipelineFile("steps: [{id: a, task: middle, tool_limits: {terminal: 0}}]")
	expect.Equal(t, "changes under a step's limits", w.berth("pipeline", "--json", file).want(0).info().changes(), "")
}
