package work_test

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/sessiontest"
	"github.com/berth/berth/session/internal/work"
)

func TestMain(m *testing.M) { sessiontest.Main(m) }

func TestADraftIsNotStoredAndLeavesNothing(t *testing.T) {
	t.Parallel()
	w := sessiontest.New(t)
	w.Commit(".berth.yaml", "verify: make test\n")
	s := w.Draft("fix it\nin detail")
	r := s.Record()
	expect.Equal(t, "the title", r.Title, "fix it")
	expect.Equal(t, "the base", r.Base, w.Git("rev-parse", "HEAD"))
	expect.Equal(t, "the check", fmt.Sprint(r.Check.Lines), "[make test]")
	s.Abandon()

	_, err := w.Opener.Draft(t.Context(), "task", work.Origin{From: "nowhere"})
	sessiontest.Mistake(t, err, "--from")
	_, err = w.Opener.Find(t.Context(), "last")
	sessiontest.Mistake(t, err, "no session in this repository")
	folders, err := os.ReadDir(w.Book.Home.Session(""))
	expect.NoError(t, err)
	expect.Equal(t, "folders of sessions", len(folders), 0)
}

func TestCommandsCannotStartOutsideTheWorkspace(t *testing.T) {
	t.Parallel()
	_, err := sessiontest.New(t, "terminal.cwd=../other").Opener.Draft(t.Context(), "task", work.Origin{})
	sessiontest.Mistake(t, err, "outside the workspace")
}

func TestWorkStaysOnItsBranchUntilItLands(t *testing.T) {
	t.Parallel()
	w := sessiontest.New(t)
	r := w.Exec("", "echo 2 > a; echo new > b")
	expect.Equal(t, "the account", sessiontest.Changes(r), "modified a, added b")
	expect.Equal(t, "the branch", w.Git("show", r.Branch+":a"), "2")
	expect.Equal(t, "the checkout", w.Git("status", "--porcelain"), "")

	_, err := w.Take(r.ID).Land(t.Context(), work.Merge)
	expect.NoError(t, err)
	expect.Equal(t, "HEAD", w.Git("rev-parse", "HEAD"), r.Head)
	expect.Equal(t, "the state", w.Record(r.ID).State, store.Merged)
}

func TestAConflictLandsNothing(t *testing.T) {
	t.Parallel()
	w := sessiontest.New(t)
	r := w.Exec("", "echo theirs > a; touch b")
	w.Commit("a", "ours\n")
	s := w.Take(r.ID)
	for _, way := range []work.Landing{work.Merge, work.Squash, work.Apply} {
		_, err := s.Land(t.Context(), way)
		expect.Equal(t, "a conflict", errors.Is(err, git.ErrConflict), true)
		expect.Equal(t, "the checkout", w.Git("status", "--porcelain"), "")
	}
}

func TestUndoCanBeUndone(t *testing.T) {
	t.Parallel()
	w := sessiontest.New(t)
	r := w.Exec("", "echo 2 > a")
	w.Exec(r.ID, "echo 3 > a")
	s := w.Take(r.ID)
	for _, want := range []string{"2", "3"} {
		expect.NoError(t, s.Undo(t.Context(), work.Previous))
		expect.Equal(t, "the file", w.Git("show", r.Branch+":a"), want)
	}
	expect.NoError(t, s.Undo(t.Context(), 0))
	expect.Equal(t, "changes at the start", sessiontest.Changes(s.Record()), "")
	sessiontest.Mistake(t, s.Undo(t.Context(), 99), "no checkpoint 99")
}

func TestReadingShowsEditsByHandAndOnlyCatchingUpCommitsThem(t *testing.T) {
	t.Parallel()
	w := sessiontest.New(t)
	r := w.Exec("", "touch b")
	sessiontest.Write(t, r.Worktree, "a", "by hand\n")
	fresh, err := w.Opener.Refresh(t.Context(), r)
	expect.NoError(t, err)
	expect.Equal(t, "the account", sessiontest.Changes(fresh), "modified a, added b")
	expect.Equal(t, "the branch after reading", w.Git("rev-parse", r.Branch), r.Head)

	_, err = w.Opener.CatchUp(t.Context(), r)
	expect.NoError(t, err)
	expect.Equal(t, "the branch after catching up", w.Git("show", r.Branch+":a"), "by hand")
}

func TestLastIsTheNewestSessionWithWork(t *testing.T) {
	t.Parallel()
	w := sessiontest.New(t)
	repo, err := w.Opener.RepoKey(t.Context())
	expect.NoError(t, err)
	lastAfter := func(r store.Session) string {
		r.Repo = cmp.Or(r.Repo, repo)
		expect.NoError(t, w.Book.Store.Create(&r))
		last, err := w.Opener.Find(t.Context(), "last")
		expect.NoError(t, err)
		return last.ID
	}
	expect.Equal(t, "with nothing better", lastAfter(store.Session{ID: "look"}), "look")
	expect.Equal(t, "a task", lastAfter(store.Session{ID: "task", Model: "m"}), "task")
	expect.Equal(t, "beside a chat", lastAfter(store.Session{ID: "aside", Model: "m", Aside: true}), "task")
	expect.Equal(t, "in another repository", lastAfter(store.Session{ID: "far", Model: "m", Repo: t.TempDir()}), "task")
	for i := range 20 {
		expect.Equal(t, "after a look", lastAfter(store.Session{ID: fmt.Sprint("look-", i)}), "task")
	}
	expect.Equal(t, "a contest", lastAfter(store.Session{ID: "contest", Model: "m", Winner: "look"}), "look")
}

func TestSessionsFollowTheirRepository(t *testing.T) {
	t.Parallel()
	w := sessiontest.New(t)
	r := w.Exec("", "touch b")
	moved := w.Opener.Dir + "-moved"
	expect.NoError(t, os.Rename(w.Opener.Dir, moved))
	w.Opener.Dir = moved
	last, err := w.Opener.Find(t.Context(), "last")
	expect.NoError(t, err)
	expect.Equal(t, "the session", last.ID, r.ID)
	expect.Equal(t, "its checkout", last.Checkout, moved)
}

func TestANewCloneTakesInTheWorkFromTheWorktree(t *testing.T) {
	t.Parallel()
	w := sessiontest.New(t)
	r := w.Exec("", "echo 2 > a")
	clone := filepath.Join(t.TempDir(), "clone")
	w.Git("clone", "--no-local", "--single-branch", ".", clone)
	expect.NoError(t, os.RemoveAll(w.Opener.Dir))
	expect.NoError(t, os.Rename(clone, w.Opener.Dir))

	s := w.Take(r.ID)
	expect.Equal(t, "the file", w.Git("show", r.Branch+":a"), "2")
	sessiontest.Mistake(t, s.Undo(t.Context(), 1), "has been lost")
}
