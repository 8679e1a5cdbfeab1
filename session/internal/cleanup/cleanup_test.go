package cleanup_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/cleanup"
	"github.com/berth/berth/session/internal/sessiontest"
)

func TestMain(m *testing.M) { sessiontest.Main(m) }

func TestDiscardSaysHowToGetAllTheWorkBack(t *testing.T) {
	t.Parallel()
	w := sessiontest.New(t)
	r := w.Exec("", "echo work > b")
	sessiontest.Write(t, r.Worktree, "a", "by hand\n")
	removal, err := w.Cleaner.Discard(t.Context(), r)
	expect.NoError(t, err)
	expect.Equal(t, "the state", w.Record(r.ID).State, store.Discarded)
	expect.Equal(t, "branches", w.Git("branch", "--list", "berth/*"), "")
	expect.Equal(t, "folders", cleanup.Existing(r.Worktree)+cleanup.Existing(w.Book.Home.Session(r.ID)), "")

	expect.NoError(t, exec.Command("sh", "-c", removal.Recover).Run())
	expect.Equal(t, "the files", w.Git("show", r.Branch+":a", r.Branch+":b"), "by hand\nwork")
	_, err = w.Cleaner.Discard(t.Context(), w.Record(r.ID))
	expect.NoError(t, err)
	expect.Equal(t, "the recovered branch after a second discard", w.Git("show", r.Branch+":b"), "work")
}

func TestASessionInUseIsNotDiscarded(t *testing.T) {
	t.Parallel()
	w := sessiontest.New(t)
	s := w.Take(w.Exec("", "touch b").ID)
	expect.NoError(t, s.Ledger.Update(func(r *store.Session) { r.State = store.Running }))
	_, err := w.Cleaner.Discard(t.Context(), s.Record())
	sessiontest.Mistake(t, err, "is running")
	expect.Equal(t, "removed", w.Record(s.ID()).Removed, false)
}

func TestTheLastCopyOfTheWorkIsRescued(t *testing.T) {
	t.Parallel()
	w := sessiontest.New(t)
	r := w.Exec("", "echo work > b")
	expect.NoError(t, os.RemoveAll(r.Repo))
	removal, err := w.Cleaner.Discard(t.Context(), r)
	expect.NoError(t, err)
	content, err := os.ReadFile(filepath.Join(removal.Record.Rescued, "b"))
	expect.NoError(t, err)
	expect.Equal(t, "the rescued file", string(content), "work\n")
}

func TestPruneRemovesOnlyWhatLosesNothing(t *testing.T) {
	t.Parallel()
	w := sessiontest.New(t)
	w.Commit(".gitignore", "*.notes\n")
	merged := func(file string) store.Session {
		r := w.Exec("", "touch "+file)
		w.Git("merge", r.Branch)
		return r
	}
	empty := func(edit func(*store.Session)) store.Session {
		r := w.Exec("", "true")
		edit(&r)
		expect.NoError(t, w.Book.Store.Save(&r))
		return r
	}
	goes := map[string]store.Session{"merged": merged("b"), "empty": w.Exec("", "true")}
	stays := map[string]store.Session{
		"not merged":           w.Exec("", "touch c"),
		"edited after a merge": merged("d"),
		"with a user's file":   merged("e"),
		"with only a stash":    w.Exec("", "echo 2 > a; git stash"),
		"crashed":              empty(func(r *store.Session) { r.State = store.Running }),
		"unsaved":              empty(func(r *store.Session) { r.Unsaved = true }),
	}
	sessiontest.Write(t, stays["edited after a merge"].Worktree, "a", "by hand\n")
	sessiontest.Write(t, stays["with a user's file"].Worktree, "my.notes", "mine\n")

	removed, err := w.Cleaner.Prune(t.Context(), false)
	expect.NoError(t, err)
	expect.Equal(t, "sessions reported", len(removed), len(goes))
	for name, r := range goes {
		expect.Equal(t, name+" is removed", w.Record(r.ID).Removed, true)
	}
	for name, r := range stays {
		expect.Equal(t, name+" is removed", w.Record(r.ID).Removed, false)
	}
}

func TestPruneSweepsOnlyTheEmptyFoldersOfUnknownSessions(t *testing.T) {
	t.Parallel()
	w := sessiontest.New(t)
	dir, old := w.Book.Home.Session, time.Now().Add(-time.Hour)
	for id, file := range map[string]string{"dead": "lock", "young": "lock", "with-files": "notes", "with-checkpoints": "objects/ab/cd"} {
		sessiontest.Write(t, dir(id), file, "")
		expect.NoError(t, os.MkdirAll(filepath.Join(dir(id), "objects"), 0o700))
		if id != "young" {
			expect.NoError(t, os.Chtimes(dir(id), old, old))
		}
	}
	_, err := w.Cleaner.Prune(t.Context(), false)
	expect.NoError(t, err)
	for id, stays := range map[string]bool{"dead": false, "young": true, "with-files": true, "with-checkpoints": true} {
		expect.Equal(t, id+" stays", cleanup.Existing(dir(id)) != "", stays)
	}
}
