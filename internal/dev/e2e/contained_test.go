package e2e

import (
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

// contained is how people set up real work on a real repository.
const contained = `model:
  default: "anthropic/claude-sonnet-4-5"
  provider: "openrouter"
terminal:
  backend: "docker"
  timeout: 120
  docker_mount_cwd_to_workspace: false
agent:
  max_turns: 30
delegation:
  max_iterations: 20
  subagent_auto_approve: false
worktree: true
worktree_sync: true
memory:
  memory_enabled: true
  nudge_interval: 10
`

func TestAFailingTestIsFixedInASandboxAndMerged(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "node")
	files := []string{
		"sum.js", "exports.sum = (a, b) => a - b;\n",
		"test.js", "require('assert').strictEqual(require('./sum').sum(2, 3), 5); console.log('all pass');\n",
	}
	onBackends(t, []string{"docker", "ssh"}, files, func(w *world) {
		w.sh("git clone -q --bare . ../origin.git; git remote add origin ../origin.git; git fetch -q; git branch -qu origin/main")
		w.write(w.home+"/.hermes/config.yaml", contained)
		if w.engine != nil {
			w.set("backend", "") // the file says it
		}
		before := w.checkoutState()
		s, told := w.play([]scripted.Reply{
			terminal("node test.js"),
			scripted.Use("patch", args{"path": "sum.js", "old_string": "a - b", "new_string": "a + b"}),
			terminal("node test.js && git diff --stat && git commit -qam 'Add, not subtract' && git log --format=%s"),
		})
		expect.Contains(w, told[0], "AssertionError", "exit code 1")
		expect.Contains(w, told[2], "all pass", "sum.js | 2", "Add, not subtract\nFirst")
		expect.Equal(w, "changes", s.changes(), "modified sum.js")
		expect.Equal(w, "the checkout", w.checkoutState(), before)
		if w.engine != nil {
			expect.Equal(w, "confined on docker", s.Confined && s.Backend == "docker", true)
			expect.Equal(w, "the container's mounts", len(w.containers()[0].Mounts), 0)
		} else {
			expect.Equal(w, "the backend", s.Backend, "ssh")
		}

		w.berth("merge", s.Session).want(0)
		expect.Equal(w, "the test after the merge", w.sh("node test.js"), "all pass")
		expect.Contains(w, w.subjects("main"), "Add, not subtract")
	})
}
