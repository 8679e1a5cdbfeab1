package work_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/session/internal/sessiontest"
	"github.com/berth/berth/session/internal/turn"
	"github.com/berth/berth/session/internal/work"
)

// A syncing is a session that has changed the first of the nine lines in the file "lines", and has added the file "b".
type syncing struct {
	*sessiontest.World
	t  *testing.T
	id string
}

func newSyncing(t *testing.T) syncing {
	t.Parallel()
	w := sessiontest.New(t)
	w.Commit("lines", "1\n2\n3\n4\n5\n6\n7\n8\n9\n")
	return syncing{w, t, w.Exec("", "sed -i s/1/session/ lines; echo b >b").ID}
}

func (s syncing) sh(line string) string {
	s.t.Helper()
	return testenv.Shell(s.t, s.Opener.Dir, line)
}

// with calls use while the session is taken.
func (s syncing) with(use func(*work.Session) error) error {
	taken := s.Take(s.id)
	return errors.Join(use(taken), taken.Close())
}

func (s syncing) sync() error {
	return s.with(func(taken *work.Session) error {
		_, err := taken.Sync(s.t.Context())
		return err
	})
}

func (s syncing) land(way work.Landing) error {
	return s.with(func(taken *work.Session) error {
		_, err := taken.Land(s.t.Context(), way)
		return err
	})
}

func (s syncing) undo(to int) {
	s.t.Helper()
	expect.NoError(s.t, s.with(func(taken *work.Session) error { return taken.Undo(s.t.Context(), to) }))
}

// changedIn returns the lines that a patch adds and removes.
func changedIn(patch string) string {
	var lines []string
	for line := range strings.SplitSeq(patch, "\n") {
		if strings.IndexAny(line, "+-") == 0 && !strings.HasPrefix(line, "+++") && !strings.HasPrefix(line, "---") {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, " ")
}

func (s syncing) diff() string {
	var patch strings.Builder
	expect.NoError(s.t, s.with(func(taken *work.Session) error { return taken.Files.Diff(s.t.Context(), &patch, false) }))
	return changedIn(patch.String())
}

const sessionsWork = "+b -1 +session"

func TestASyncKeepsTheUsersChangesOutOfTheDiffAndTheMerge(t *testing.T) {
	for name, c := range map[string]struct{ before, status string }{
		"uncommitted": {"true", "M lines\n?? notes"},
		"staged":      {"git add lines", "M  lines\n?? notes"},
		"committed":   {"git add .; git commit -qm Mine", ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSyncing(t)
			s.Commit("c", "c\n")
			s.sh("sed -i s/9/user/ lines")
			expect.NoError(t, s.sync())
			s.sh("echo notes >notes; mkdir -p .git/hooks; for h in post-index-change reference-transaction; do printf '#!/bin/sh\ntouch hooked' >.git/hooks/$h; chmod +x .git/hooks/$h; done")
			const state = "cat .git/index .git/HEAD lines | cksum; git rev-parse HEAD; ls"
			before := s.sh(state)
			expect.NoError(t, s.sync())
			expect.Equal(t, "the checkout", s.sh(state), before)
			s.sh("rm -r .git/hooks")

			s.Exec(s.id, `grep -q user lines && grep -q session lines && test -f c -a -f notes && test -z "$(git status --short)"`)
			expect.Equal(t, "the diff", s.diff(), sessionsWork)
			head := s.sh(c.before + "; git rev-parse HEAD")
			expect.NoError(t, s.land(work.Merge))
			expect.Equal(t, "what has landed", changedIn(s.Git("diff", head, "HEAD")), sessionsWork)
			expect.Equal(t, "the status", s.Git("status", "--short"), c.status)
			expect.Equal(t, "the file", s.sh("sed -n '1p;$p' lines"), "session\nuser")

			s.Exec(s.id, "sed -i s/5/later/ lines")
			head = s.Git("rev-parse", "HEAD")
			expect.NoError(t, s.land(work.Squash))
			expect.Equal(t, "what lands later", changedIn(s.Git("diff", head, "HEAD")), "-5 +later")
			expect.Equal(t, "the file then", s.sh("sed -n '5p;$p' lines"), "later\nuser")
		})
	}
}

func TestWorkOnSyncedEditsLandsOnceThoseAreCommitted(t *testing.T) {
	s := newSyncing(t)
	s.sh("echo draft >notes")
	expect.NoError(t, s.sync())
	s.Exec(s.id, "echo more >>notes")
	err := s.land(work.Merge)
	expect.Equal(t, "a conflict", errors.Is(err, git.ErrConflict), true)
	expect.Contains(t, err.Error(), "build on your uncommitted", "notes")
	s.Commit("notes", "draft\n")
	expect.NoError(t, s.land(work.Merge))
	expect.Equal(t, "the file", s.sh("cat notes; git status --short"), "draft\nmore")
}

func TestASyncAfterALandingCountsTheLandedWorkAsTheUsers(t *testing.T) {
	for name, way := range map[string]work.Landing{"merge": work.Merge, "squash": work.Squash} {
		t.Run(name, func(t *testing.T) {
			s := newSyncing(t)
			expect.NoError(t, s.land(way))
			s.Exec(s.id, "echo d >d")
			s.sh("sed -i s/session/polished/ lines; git commit -qam Polish")
			expect.NoError(t, s.sync())
			expect.Equal(t, "the diff", s.diff(), "+d")
			expect.NoError(t, s.land(way))
			expect.Equal(t, "the files", s.sh("head -1 lines; cat d"), "polished\nd")
		})
	}
}

func TestAnUndoRestoresEachCheckpointsOwnBase(t *testing.T) {
	s := newSyncing(t)
	first := s.Record(s.id).Base
	// The user's version is now more like checkpoint 1 than that checkpoint's own base is.
	s.sh("sed -i s/1/session/ lines; echo b >b; echo extra >extra")
	expect.NoError(t, s.sync())
	second := s.Record(s.id).WorkBase
	s.sh("git add .; git commit -q --amend -m Rewritten")
	expect.NoError(t, s.sync())
	third := s.Git("rev-parse", "HEAD")

	for _, c := range []struct {
		to         int
		base, diff string
	}{{1, first, sessionsWork}, {work.Previous, third, ""}, {2, second, ""}, {4, first, sessionsWork}, {0, first, ""}, {3, third, ""}} {
		s.sh("git reflog expire --expire=now --all; git gc -q --prune=now")
		s.undo(c.to)
		expect.Equal(t, "the base", s.Record(s.id).WorkBase, c.base)
		expect.Equal(t, "the diff", s.diff(), c.diff)
	}
}

func TestASyncThatNeverReachedTheRefsIsCompleted(t *testing.T) {
	s := newSyncing(t)
	before := s.Record(s.id).Head
	s.Commit("c", "c\n")
	expect.NoError(t, s.sync())
	s.sh("cd .git/refs/berth/" + s.id + "; rm -r base committed-base earlier; echo " + before + " | tee head ../../heads/berth/" + s.id)
	expect.Equal(t, "the diff", s.diff(), sessionsWork)
}

func TestASyncThatCannotBeMadeChangesNothing(t *testing.T) {
	s := newSyncing(t)
	before := s.Record(s.id)
	for _, c := range []struct{ setup, want, teardown string }{
		{"sed -i s/1/user/ lines", "conflict with the session's, so nothing was synced:\n  lines", "git checkout -q lines"},
		{"echo 2 >a; git stash -q; echo 3 >a; git commit -qam Other; git stash pop || true", "has conflicts", "git reset -q --hard HEAD~"},
		{"git switch -qc older HEAD~", "lacks the commit", "git switch -q main"},
		{"git switch -q --detach berth/" + s.id, "own work", "git switch -q main"},
	} {
		s.sh(c.setup)
		err := s.sync()
		if err == nil {
			t.Fatalf("the sync after %q has succeeded", c.setup)
		}
		expect.Contains(t, err.Error(), c.want)
		s.sh(c.teardown)
	}
	expect.NoError(t, s.sync())
	expect.Equal(t, "the branch", s.Git("rev-parse", before.Branch), before.Head)
	expect.Equal(t, "checkpoints", len(s.Take(s.id).Ledger.Checkpoints()), 2)
}

func TestASyncedEditFollowsTheSessionsRename(t *testing.T) {
	for name, c := range map[string]struct {
		before, after, stage, status string
		way                          work.Landing
	}{
		"before the sync": {"mv lines moved", "true", "true", "M moved", work.Merge},
		"after the sync":  {"true", "mv lines moved", "true", "M moved", work.Squash},
		"staged":          {"mv lines moved", "true", "git add lines", "M  moved", work.Merge},
		"sparse":          {"mkdir far; mv lines far/moved", "true", "git sparse-checkout set near", "M far/moved", work.Merge},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSyncing(t)
			s.Exec(s.id, "git checkout main -- lines; "+c.before)
			s.sh("sed -i s/9/user/ lines")
			expect.NoError(t, s.sync())
			s.Exec(s.id, c.after)
			s.sh(c.stage)
			expect.NoError(t, s.land(c.way))
			expect.Equal(t, "the status", s.Git("status", "--short"), c.status)
			expect.Equal(t, "what is uncommitted", changedIn(s.Git("diff", "HEAD")), "-9 +user")
		})
	}
}

func TestWorkThatTakesASyncedEditBackDoesNotLand(t *testing.T) {
	for _, line := range []string{"sed -i s/user/9/ lines", "rm notes", "mv notes other", "rm lines"} {
		t.Run(line, func(t *testing.T) {
			s := newSyncing(t)
			s.sh("sed -i s/9/user/ lines; echo draft >notes")
			expect.NoError(t, s.sync())
			s.Exec(s.id, line)
			expect.Contains(t, fmt.Sprint(s.land(work.Merge)), "build on your uncommitted")
			expect.Equal(t, "the checkout", s.sh("git status --short; tail -qn1 lines notes"), " M lines\n?? notes\nuser\ndraft")
		})
	}
}

func TestAnAgentThatRewritesASyncLandsOnlyItsOwnWork(t *testing.T) {
	for _, line := range []string{"git reset --soft main; git commit -qm Squash", "git reset --soft HEAD~; git commit -q --amend -m Amend", "git reset -q main; git add b; git commit -qm Part"} {
		t.Run(line, func(t *testing.T) {
			s := newSyncing(t)
			s.sh("echo draft >notes")
			expect.NoError(t, s.sync())
			s.Exec(s.id, line)
			expect.Contains(t, s.Notices(s.id), "rewrite the commit that holds your synced changes")
			expect.Equal(t, "the diff", s.diff(), sessionsWork)
			head := s.Git("rev-parse", "HEAD")
			expect.NoError(t, s.land(work.Merge))
			expect.Equal(t, "what has landed", changedIn(s.Git("diff", head, "HEAD")), sessionsWork)
			expect.Equal(t, "the status", s.Git("status", "--short"), "?? notes")
		})
	}
}

func TestSyncedEditsStayTheUsersThroughAnAgentsRebaseOrMerge(t *testing.T) {
	for _, line := range []string{"git rebase -q main", "git merge -q --no-edit main"} {
		t.Run(line, func(t *testing.T) {
			s := newSyncing(t)
			s.sh("echo draft >notes")
			expect.NoError(t, s.sync())
			s.Commit("c", "c\n")
			s.Exec(s.id, line+"; test -f c")
			expect.Equal(t, "the diff", s.diff(), sessionsWork)
			expect.NoError(t, s.land(work.Merge))
			expect.Equal(t, "the status", s.Git("status", "--short"), "?? notes")
		})
	}
}

func TestAHistoryThatLeadsBackToTheOldBaseIsNoCrash(t *testing.T) {
	s := newSyncing(t)
	s.Commit("c", "c\n")
	expect.NoError(t, s.sync())
	r := s.Exec(s.id, "git reset --soft main~; git commit -qm Squash")
	expect.Equal(t, "the head", s.Take(s.id).Files.Head(), r.Head)
}

func TestAUsersCommitIsNoSyncWhateverItsMessage(t *testing.T) {
	s := newSyncing(t)
	s.sh("echo c >c; git add c; git commit -qm 'Keep uncommitted changes'")
	expect.NoError(t, s.sync())
	expect.Equal(t, "the user's commit", s.Record(s.id).CommittedBase, s.Git("rev-parse", "HEAD"))
}

func TestPruneKeepsWorkThatBecameTheUsersUntilABranchHasIt(t *testing.T) {
	for name, c := range map[string]struct {
		land          func(syncing) error
		drop, restore string
	}{
		"applied": {func(s syncing) error { return s.land(work.Apply) }, "git stash -qu", "git stash pop -q; git add .; git commit -qm Mine"},
		"merged":  {func(s syncing) error { return s.land(work.Merge) }, "git reset -q --hard HEAD~", "git reset -q --hard ORIG_HEAD"},
		"copied": {
			func(s syncing) error { s.sh("git diff main berth/" + s.id + " | git apply"); return nil },
			"git stash -qu", "git stash pop -q; git add .; git commit -qm Mine",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSyncing(t)
			expect.NoError(t, c.land(s))
			expect.NoError(t, s.with(func(taken *work.Session) error {
				synced, err := taken.Sync(t.Context())
				expect.Equal(t, "files that have become the user's", len(synced.Ceded), 2)
				return err
			}))
			s.sh(c.drop)
			expect.NoError(t, s.sync())
			expect.Equal(t, "pruned without the work", s.prune(), 0)
			s.sh(c.restore)
			expect.Equal(t, "pruned with the work", s.prune(), 1)
		})
	}
}

func TestPruneRemovesASyncedSessionWhoseWorkWasRewrittenAndMerged(t *testing.T) {
	s := newSyncing(t)
	s.sh("sed -i s/9/user/ lines")
	expect.NoError(t, s.sync())
	s.Exec(s.id, "echo better >b")
	expect.NoError(t, s.land(work.Squash))
	expect.Equal(t, "pruned", s.prune(), 1)
	expect.Equal(t, "refs", s.Git("for-each-ref", "refs/berth"), "")
}

func (s syncing) prune() int {
	removed, err := s.Cleaner.Prune(s.t.Context(), false)
	expect.NoError(s.t, err)
	return len(removed)
}

// check runs a line in the session, and then a check. It reports whether the check has passed.
func (s syncing) check(line, check string) bool {
	driver := sessiontest.Command(line)
	driver.Verify = true
	r, err := s.Run(s.id, turn.Spec{Task: "task", Verify: []string{check}}, driver)
	expect.NoError(s.t, err)
	return r.Passed()
}

func TestACheckRunsOnWhatAMergeWouldCommit(t *testing.T) {
	s := newSyncing(t)
	s.sh("echo draft >need")
	expect.NoError(t, s.sync())
	expect.Equal(t, "a check that needs the user's file", s.check("true", "test -f need"), false)
	expect.Equal(t, "a check that needs the work", s.check("true", "test -f b"), true)
	expect.NoError(t, s.land(work.Merge))
	expect.Equal(t, "passed after the merge", s.Record(s.id).Passed(), true)
}

func TestAMergeOfOtherFilesThanWereCheckedEndsThePass(t *testing.T) {
	s := newSyncing(t)
	s.sh("echo draft | tee need notes")
	expect.NoError(t, s.sync())
	expect.Equal(t, "a check of work that builds on the user's", s.check("echo more >>notes", "test -f need"), true)
	s.Commit("notes", "draft\n")
	expect.NoError(t, s.land(work.Merge))
	expect.Equal(t, "passed after the merge", s.Record(s.id).Passed(), false)
}
