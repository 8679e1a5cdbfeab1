package land_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/internal/lineage"
	"github.com/berth/berth/worktree/internal/state"
	"github.com/berth/berth/worktree/land"
)

// A fixture is a checkout on main, with a session whose one commit changes the file a and adds the file new.
type fixture struct {
	*testing.T
	repo *git.Repo
	work *land.Work
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	dir := t.TempDir()
	testenv.Shell(t, dir, `git init -qb main; echo a >a; echo b >b; git add .; git commit -qm Base
		git switch -qc berth/test; echo work >a; echo new >new; git add .; git commit -qm Work; git switch -q main`)
	repo, err := git.Find(t.Context(), dir)
	expect.NoError(t, err)
	t.Cleanup(repo.Close)
	line := &lineage.Line{Repo: repo, ID: "test"}
	line.Start, err = repo.Objects.Revision(repo.Resolve("main"))
	expect.NoError(t, err)
	expect.NoError(t, line.Load())
	expect.NoError(t, line.Follow(t.Context(), repo.Resolve("berth/test")))
	return &fixture{T: t, repo: repo, work: &land.Work{Line: line, Notify: func(text string) { t.Errorf("a notice: %s", text) }}}
}

func (f *fixture) sh(line string) string {
	f.Helper()
	return testenv.Shell(f, f.repo.Top, line)
}

func listed(result land.Result) (text string) {
	for _, file := range result.Files {
		text += file.Status + " " + file.Path + ", "
	}
	return text
}

func TestAMergeKeepsUncommittedChangesAndHappensOnce(t *testing.T) {
	f := newFixture(t)
	f.sh("echo mine >b")
	result, err := f.work.Merge(t.Context(), f.repo, land.MergeOptions{})
	expect.NoError(t, err)
	expect.Equal(t, "the files", listed(result), "modified a, added new, ")
	expect.Equal(t, "the branch", f.sh("git rev-parse main"), f.work.Line.Head.Commit)
	expect.Equal(t, "the status", f.sh("git status --short"), " M b")

	result, err = f.work.Merge(t.Context(), f.repo, land.MergeOptions{Earlier: result.Landing})
	expect.NoError(t, err)
	expect.Equal(t, "a second merge changes something", result.Changed, false)
}

func TestAnApplyCommitsNothing(t *testing.T) {
	f := newFixture(t)
	result, err := f.work.Apply(t.Context(), f.repo)
	expect.NoError(t, err)
	expect.Equal(t, "the files", listed(result), "modified a, added new, ")
	expect.Equal(t, "the status", f.sh("git status --short"), " M a\n?? new")
}

func TestAnIgnoredFileInTheWayStopsAMerge(t *testing.T) {
	f := newFixture(t)
	f.sh("echo new >.git/info/exclude; echo mine >new")
	_, err := f.work.Merge(t.Context(), f.repo, land.MergeOptions{})
	expect.Equal(t, "a conflict", errors.Is(err, git.ErrConflict), true)
	expect.Equal(t, "the checkout", f.sh("cat a new; git log --format=%s; ls .git | grep 'berth\\|lock' || true"), "a\nmine\nBase")
}

func TestARecoveryIsReportedEvenIfTheMergeCannotBegin(t *testing.T) {
	f := newFixture(t)
	f.sh("cd .git; mkdir berth-journal-1 berth-journal-2; : >berth-journal-1/moving; echo damaged >berth-journal-2/plan")
	expect.NoError(t, state.Save(f.repo.GitDir+"/berth-journal-1/plan", struct{ To string }{f.repo.Resolve("HEAD")}))
	var notices string
	f.work.Notify = func(text string) { notices += text }
	_, err := f.work.Merge(t.Context(), f.repo, land.MergeOptions{})
	expect.Contains(t, fmt.Sprint(err), "cannot put right")
	expect.Contains(t, notices, "finished an interrupted merge")
}
