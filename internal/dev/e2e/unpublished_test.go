package e2e

import (
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func TestABranchThatGitFailsToMoveIsAnError(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	id := w.berth("exec", "--json", "echo 2 > a").want(0).info().Session
	w.sh("cd .git/logs/refs/heads/berth; rm " + id + "; mkdir " + id + "; touch " + id + "/in-the-way")
	expect.Contains(t, w.berth("exec", "-r", id, "echo 3 > a").want(125).stderr, "cannot move the branch", "hint: ")
	w.sh("rm -r .git/logs/refs/heads/berth/" + id)
	w.berth("exec", "-r", id, "true").want(0)
	expect.Equal(t, "the branch", w.git("show", "berth/"+id+":a"), "3")
}

func TestDiffMakesTheBranchThatATurnCouldNot(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	id := w.berth("exec", "--json", "true").want(0).info().Session
	w.sh("mkdir -p .git/logs/refs/heads/berth/" + id + " && touch .git/logs/refs/heads/berth/" + id + "/in-the-way")
	w.berth("exec", "-r", id, "echo 2 > a").want(125)
	blocked := w.berth("diff", id).want(0)
	expect.Contains(t, blocked.stdout, "+2")
	expect.Contains(t, blocked.stderr, "cannot move the branch")
	w.sh("rm -r .git/logs/refs/heads/berth")
	w.berth("diff", id).want(0)
	expect.Equal(t, "the branch", w.git("show", "berth/"+id+":a"), "2")
}

// uncommitted returns a session whose step is in a checkpoint alone, since a filter fails while .git/broken exists.
func uncommitted(t *testing.T) (w *world, id string) {
	w = newWorld(t, "a", "1\n", ".gitattributes", "*.x filter=picky\n")
	w.git("config", "filter.picky.required", "true")
	w.git("config", "filter.picky.smudge", "cat")
	w.sh(`git config filter.picky.clean "test ! -e '$PWD/.git/broken' && cat"; touch .git/broken`)
	return w, w.berth("exec", "--json", "echo 2 > b.x").want(125).info().Session
}

func TestWorkThatATurnCouldNotCommitIsNotLost(t *testing.T) {
	t.Parallel()
	w, id := uncommitted(t)
	expect.Contains(t, w.berth("merge", id).want(1).stderr, "cannot commit")
	w.berth("prune")
	w.sh("rm .git/broken")
	w.berth("prune").want(0)
	w.berth("merge", id).want(0)
	expect.Equal(t, "the merged file", w.git("show", "HEAD:b.x"), "2")
}

func TestWorkThatCannotBeCommittedCanBeDiscardedAndGotBack(t *testing.T) {
	t.Parallel()
	w, id := uncommitted(t)
	_, recovery, _ := strings.Cut(w.berth("discard", id).want(0).stdout, "git branch")
	w.sh("git branch" + recovery)
	expect.Equal(t, "the file", w.git("show", "berth/"+id+":b.x"), "2")
}
