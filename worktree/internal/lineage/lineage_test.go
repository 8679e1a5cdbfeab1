package lineage_test

import (
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/internal/lineage"
)

// begin returns a session on main's first commit, and a shell in its repository. Each commit there adds a file of its name.
func begin(t *testing.T) (line *lineage.Line, sh func(string) string) {
	t.Parallel()
	dir := t.TempDir()
	sh = func(text string) string {
		return testenv.Shell(t, dir, `commit() { echo $1 >$1; git add $1; git commit -qm $1; }; `+text)
	}
	base := sh("git init -qb main; commit base; git rev-parse HEAD")
	repo, err := git.Find(t.Context(), dir)
	expect.NoError(t, err)
	t.Cleanup(repo.Close)
	start, err := repo.Objects.Revision(base)
	expect.NoError(t, err)
	line = &lineage.Line{Repo: repo, ID: "test", Start: start, StartBranch: "refs/heads/main"}
	expect.NoError(t, line.Load())
	return line, sh
}

func TestTheBaseFollowsARebaseAndIsStored(t *testing.T) {
	line, sh := begin(t)
	work := sh("git switch -qc berth/test; commit work; git rev-parse HEAD")
	expect.NoError(t, line.Follow(t.Context(), work))
	expect.NoError(t, line.Save(t.Context(), line.Head))
	expect.Equal(t, "refs", sh("git for-each-ref --format='%(refname)' refs/berth"), "refs/berth/test/head")

	rebased := sh("git switch -q main; commit theirs; git rebase -q main berth/test; git rev-parse HEAD")
	expect.NoError(t, line.Follow(t.Context(), rebased))
	expect.NoError(t, line.Save(t.Context(), line.Head))

	later := &lineage.Line{Repo: line.Repo, ID: "test", Start: line.Start}
	expect.NoError(t, later.Load())
	expect.Equal(t, "the head", later.Head.Commit, rebased)
	expect.Equal(t, "the base", later.Bases.Work.Commit, sh("git rev-parse main"))
	earlier, err := later.Earlier(t.Context())
	expect.NoError(t, err)
	expect.Equal(t, "positions before", len(earlier), 1)
	expect.Equal(t, "the head before", earlier[0].Head.Commit, work)
	expect.Equal(t, "the base before", earlier[0].Bases.Work, line.Start)
}

func TestAMergedSideBranchIsWork(t *testing.T) {
	line, sh := begin(t)
	tip := sh("git switch -qc side; commit side; git switch -qc berth/test main; commit work; git merge -q --no-edit side; git rev-parse HEAD")
	expect.NoError(t, line.Follow(t.Context(), tip))
	expect.Equal(t, "the base", line.Bases.Work, line.Start)
}

func TestAnAmendedBaseIsRefused(t *testing.T) {
	line, sh := begin(t)
	tip := sh("git switch -qc berth/test; git commit -q --amend -m other; git rev-parse HEAD")
	expect.Equal(t, "the error", line.Follow(t.Context(), tip), lineage.ErrUnrelated)
	expect.Equal(t, "the head", line.Head, line.Start)
}
