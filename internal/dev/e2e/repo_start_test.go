package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func TestSessionLeavesADirtyCheckoutAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "staged", "old\n", "unstaged", "old\n")
	w.sh(`echo stashed > staged; git stash -q; echo new > staged; git add staged; echo new > unstaged; echo new > untracked`)
	before := w.checkoutState()
	run := w.berth("exec", "--", "cat staged unstaged; ls; git stash list; echo work > staged; git commit -qam Work").want(0)
	expect.Equal(w, "what the session saw", run.stdout, "old\nold\nstaged\nunstaged\n")
	expect.Contains(w, run.stderr, "starts without them", "--dirty")
	for _, command := range []string{"diff", "undo", "discard"} {
		w.berth(command, "last").want(0)
	}
	w.exec("echo more >> untracked", "--dirty")
	expect.Equal(w, "the checkout", w.checkoutState(), before)
}

func TestEveryKindOfCheckout(t *testing.T) {
	t.Parallel()
	// Each line starts in a repository with two commits, and makes a checkout of it at ../here.
	for name, prepare := range map[string]string{
		"plain":           `git clone -q . ../here`,
		"linked worktree": `git worktree add -q ../here`,
		"submodule":       `git init -q ../super; cd ../super; git submodule -q add ../repo inner; ln -s super/inner ../here`,
		"bare clone":      `git clone -q --bare . ../bare.git; git -C ../bare.git worktree add -q ../here main`,
		"detached HEAD":   `git clone -q . ../here; git -C ../here checkout -q --detach`,
		"shallow":         `git clone -q --depth 1 "file://$PWD" ../here`,
		"partial":         `git config uploadpack.allowFilter true; git clone -q --filter=blob:none "file://$PWD" ../here`,
		"treeless sparse": `git config uploadpack.allowFilter true; git clone -q --sparse --filter=tree:0 "file://$PWD" ../here; git -C ../here sparse-checkout set --sparse-index sub other`,
		"borrowed":        `git clone -q --shared . ../here`,
		"separate gitdir": `git clone -q --separate-git-dir ../elsewhere . ../here`,
		"split index":     `git clone -q -c core.splitIndex=true -c feature.manyFiles=true . ../here`,
		"worktreeConfig":  `git config extensions.worktreeConfig true; git worktree add -q ../here; git -C ../here config --worktree core.abbrev 9`,
		"SHA-256":         `git init -q --object-format=sha256 ../here; cp -R sub other ../here; cd ../here; git add .; git commit -qm Second`,
		"odd path":        `git clone -q . "../a b:'ü"; ln -s "a b:'ü" ../here`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			onEachBackend(t, []string{"sub/file", "one\n", "other/file", "other\n"}, func(w *world) {
				w.commit("Second", "sub/file", "two\n")
				w.sh(prepare)
				w = w.in("../here/sub")
				s := w.exec(`cat file ../other/file; git status --porcelain; git log -1 --format=%s
				echo three > file; git commit -qam Third; echo new > new`)
				expect.Equal(w, "output", s.Output, "two\nother\nSecond\n")
				expect.Equal(w, "changes", s.changes(), "modified sub/file, added sub/new")
				expect.Equal(w, "status of the worktree", w.in(*s.Worktree).git("status", "--porcelain"), "")
				w.berth("merge", "last").want(0)
				expect.Equal(w, "merged files", w.read("file")+w.read("new"), "three\nnew\n")
				expect.Equal(w, "the agent's commit", w.git("log", "-1", "--format=%s", "HEAD~"), "Third")
				expect.Equal(w, "status", w.git("status", "--porcelain"), "")
				w.berth("prune").want(0)
				expect.Lacks(w, w.git("worktree", "list")+w.git("for-each-ref"), s.Session)
				w.git("fsck", "--strict")
			})
		})
	}
}

func TestStartInABareRepository(t *testing.T) {
	t.Parallel()
	onEachBackend(t, []string{".gitattributes", "*.bat eol=crlf\n", "a.bat", "one\n"}, func(w *world) {
		w.git("clone", "--quiet", "--bare", ".", "../bare.git")
		w = w.in("../bare.git")
		s := w.exec(`printf 'two\r\n' >> a.bat; cat a.bat`)
		expect.Equal(w, "in the sandbox", s.Output, "one\r\ntwo\r\n")
		expect.Equal(w, "on the branch", w.onBranch(s, "a.bat"), "one\ntwo")
		w.berth("merge", "last").want(2)
	})
}

func TestStartBeforeTheFirstCommit(t *testing.T) {
	t.Parallel()
	onEachBackend(t, nil, func(w *world) {
		w.write("mine", "untracked\n")
		expect.Equal(w, "with --dirty", w.exec("cat mine", "--dirty").Output, "untracked\n")
		s := w.exec("ls; echo a > a; git add a; git commit -qm A; echo b > b")
		expect.Equal(w, "output", s.Output, "")
		expect.Equal(w, "changes", s.changes(), "added a, added b")
		w.berth("merge", "last").want(0)
		expect.Equal(w, "status", w.git("status", "--porcelain", "--branch"), "## main\n?? mine")
		expect.Equal(w, "files", w.read("a")+w.read("b"), "a\nb\n")
	})
}

func TestStartInAFolderThatGitDoesNotTrack(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "text\n")
	w.sh("mkdir -p new/empty")
	expect.Equal(w, "changes", w.in("new/empty").exec("echo x > x").changes(), "added new/empty/x")
}

func TestWorkIsRecordedWhateverStopsTheUsersCommits(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]string{
		"no name": `rm ~/.gitconfig; git config user.useConfigOnly true`,
		"no key":  `git config commit.gpgSign true; git config gpg.format ssh; git config user.signingKey "$HOME/missing"`,
		"failing hooks": `for hook in pre-commit commit-msg post-commit post-checkout reference-transaction post-index-change; do
			printf '#!/bin/sh\ntouch "$HOME/ran"; exit 1\n' > .git/hooks/$hook; chmod +x .git/hooks/$hook; done`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "file", "old\n")
			w.sh(prepare)
			s := w.exec("echo new > file; git commit -qam Mine; echo rest > rest")
			expect.Equal(w, "the branch", w.onBranch(s, "file")+" "+w.onBranch(s, "rest"), "new rest")
			expect.Equal(w, "commits", w.git("rev-list", "--count", "HEAD.."+*s.Branch), "2")
			if merge := w.berth("merge", "last"); name == "no key" {
				expect.Contains(w, merge.want(1).stderr, "cannot sign", "berth apply")
				expect.Equal(w, "the checkout", w.read("file"), "old\n")
			} else {
				merge.want(0)
			}
			expect.Equal(w, "a hook ran", w.exists(w.home+"/ran"), false)
		})
	}
}

func TestSixteenSessionsAtOnceBesideALockedIndex(t *testing.T) {
	t.Parallel()
	onEachBackend(t, []string{"file", "text\n"}, func(w *world) {
		w.write(".git/index.lock", "")
		var runs []*running
		for i := range 16 {
			runs = append(runs, w.spawn("exec", "--json", "--", fmt.Sprintf("echo %d > file", i)))
		}
		for i, run := range runs {
			result := run.wait().want(0)
			s := result.info()
			expect.Lacks(w, result.stderr, "note:")
			expect.Equal(w, "the branch", w.onBranch(s, "file"), fmt.Sprint(i))
			expect.Equal(w, "the worktree", w.read(*s.Worktree+"/file"), fmt.Sprintln(i))
		}
		expect.Equal(w, "worktrees", strings.Count(w.git("worktree", "list"), "(detached HEAD)"), 16)
		expect.Contains(w, w.berth("merge", "last").want(1).stderr, "index.lock", "nothing was changed")
		expect.Equal(w, "the other program's lock is there", w.exists(".git/index.lock"), true)
	})
}

func TestStartFromARef(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "one\n", ".gitattributes", "*.bat eol=crlf\n", "a.bat", "one\n")
	w.git("tag", "-am", "One", "v1")
	w.commit("Second", "file", "two\n", ".gitattributes", "")
	s := w.exec(`cat file; printf 'two\r\n' >> a.bat`, "--from", "v1")
	expect.Equal(w, "output", s.Output, "one\n")
	expect.Equal(w, "base", s.Base, w.git("rev-parse", "HEAD~"))
	expect.Equal(w, "line endings follow the session's attributes", w.onBranch(s, "a.bat"), "one\ntwo")
	w.berth("merge", "last").want(0)
	expect.Equal(w, "merged files", w.read("file")+w.read("a.bat"), "two\none\ntwo\n")
	for _, flags := range [][]string{{"--from", "missing"}, {"--from=--all"}, {"--from", "HEAD:file"}, {"--from", "v1", "--dirty"}} {
		expect.Contains(w, w.berth(append(append([]string{"exec"}, flags...), "true")...).stderr, "--from", "hint: ")
	}
}

// behindItsRemote returns a clone that has not fetched its remote's last commit.
func behindItsRemote(t *testing.T) *world {
	w := newWorld(t, "file", "known\n")
	w.git("clone", "--quiet", ".", "../clone")
	w.commit("Second", "file", "newest\n")
	return w.in("../clone")
}

func TestWorktreeSyncStartsFromTheRemotesTip(t *testing.T) {
	t.Parallel()
	w := behindItsRemote(t)
	w.commit("Local", "local", "text\n")
	before := w.checkoutState()
	expect.Equal(w, "without the setting", w.exec("cat file", "--set", "worktree_sync=false").Output, "known\n")
	run := w.berth("exec", "--set", "worktree_sync=true", "cat file").want(0)
	expect.Equal(w, "with it", run.stdout, "newest\n")
	expect.Contains(w, run.stderr, "origin/main", "leaves out 1 of your local commits")
	expect.Equal(w, "the checkout", w.checkoutState(), before)
}

func TestWorktreeSyncGoesOnWithoutTheRemote(t *testing.T) {
	t.Parallel()
	for name, remote := range map[string]http.HandlerFunc{
		"hangs": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"asks for a password": func(reply http.ResponseWriter, _ *http.Request) {
			reply.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			reply.WriteHeader(http.StatusUnauthorized)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := behindItsRemote(t)
			server := httptest.NewServer(remote)
			defer server.Close() // which waits for git to let go
			w.git("remote", "set-url", "origin", server.URL+"/repo.git")
			run := w.berth("exec", "--set", "worktree_sync=true", "cat file").want(0)
			expect.Equal(w, "output", run.stdout, "known\n")
			expect.Contains(w, run.stderr, "could not fetch origin/main", "last known tip")
		})
	}
}

func TestStartOutsideARepository(t *testing.T) {
	t.Parallel()
	w := emptyWorld(t)
	w.write("mine", "text\n")
	run := w.berth("exec", "--json", "ls; echo new > new").want(0)
	s := run.info()
	expect.Contains(w, run.stderr, "empty workspace", "worktree=false")
	expect.Equal(w, "output", s.Output, "")
	expect.Equal(w, "the worktree", w.read(*s.Worktree+"/new"), "new\n")
	expect.Equal(w, "the folder", w.sh("ls -A"), "mine")
	expect.Contains(w, w.berth("diff", "last").want(0).stdout, "+new\n")
	expect.Contains(w, w.berth("merge", "last").want(2).stderr, *s.Worktree)
	w.berth("prune").want(0)

	var removal struct{ Recover string }
	w.berth("discard", "--json", "last").want(0).decode(&removal)
	w.sh(removal.Recover)
	expect.Equal(w, "the recovered file", w.read("new"), "new\n")
}
