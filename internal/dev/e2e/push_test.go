package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
)

// pushed is the JSON of push and pr.
type pushed struct {
	Remote, Commit     string
	Changed, Rewritten bool
	RemoteBranch       string                     `json:"remote_branch"`
	Others             []struct{ Subject string } `json:"other_commits"`
	PullRequest        struct {
		Number                int
		URL, Repository, Base string
		Draft, Opened         bool
	} `json:"pull_request"`
}

func (w *world) publish(arguments ...string) (p pushed) {
	w.Helper()
	w.berth(append(arguments, "--json")...).want(0).decode(&p)
	return p
}

// withOrigin returns a world whose main is on a remote, and that remote's folder as a world.
func withOrigin(t *testing.T, files ...string) (w, origin *world) {
	w = newWorld(t, files...)
	w.sh("git init -q --bare ../origin.git; git remote add origin ../origin.git; git push -qu origin main")
	return w, w.in("../origin.git")
}

func (w *world) branchNames() string {
	w.Helper()
	return w.git("for-each-ref", "--format=%(refname:short)")
}

func TestAPushSendsTheDiffAndNamesWhatComesAlong(t *testing.T) {
	t.Parallel()
	w, origin := withOrigin(t, "a", "one\n")
	w.commit("Mine, not pushed", "b", "")
	w.sh("git tag -am tag v1; git config push.followTags true; git switch -qc side")
	w.commit("On the side", "c", "")
	w.git("switch", "-q", "main")
	expect.Contains(t, w.berth("push", w.exec("true").Session).want(0).stdout, "nothing to push")
	s := w.exec("git merge -q --no-ff -m 'Take the side' side; echo two >> a")
	w.write(*s.Worktree+"/by-hand", "mine\n")
	w.sh(`for hook in pre-push reference-transaction; do printf '#!/bin/sh\ntouch "$HOME/ran"\n' >.git/hooks/$hook; chmod +x .git/hooks/$hook; done`)
	before := w.checkoutState()

	said := w.berth("pr", s.Session).want(0).stdout
	expect.Contains(t, said, "pushed "+s.Session, "origin is not on GitHub or Gitea, so open the pull request yourself")
	_, others, _ := strings.Cut(said, "not the session's")
	expect.Contains(t, others, "Mine, not pushed", "On the side")
	expect.Lacks(t, others, "Take the side", "First")
	expect.Equal(t, "the remote's refs", origin.branchNames(), "berth/"+s.Session+"\nmain")
	expect.Equal(t, "the patch", origin.git("diff", s.Base, "berth/"+s.Session)+"\n", w.berth("diff", s.Session).want(0).stdout)
	expect.Equal(t, "a hook has run", w.exists(w.home+"/ran"), false)
	expect.Equal(t, "the checkout", w.checkoutState(), before)
	expect.Contains(t, w.berth("push", s.Session).want(0).stdout, "already has the work")
}

func TestALaterPushReplacesOnlyTheSessionsOwnCommits(t *testing.T) {
	t.Parallel()
	w, origin := withOrigin(t, "a", "one\n")
	s := w.exec("echo two >> a")
	branch := "berth/" + s.Session
	for name, why := range map[string]string{"main": "default branch", "MAIN": "default branch", "refs/heads/main": "not the name", "a:main": "not the name"} {
		expect.Contains(t, w.berth("push", s.Session, "--branch", name).want(2).stderr, why)
	}
	w.publish("push", s.Session, "--branch", "topic")
	w.again(s, "touch b")
	more := w.publish("push", s.Session)
	expect.Equal(t, "after more work", fmt.Sprintln(more.RemoteBranch, more.Changed, more.Rewritten), "topic true false\n")
	w.berth("undo", s.Session).want(0)
	w.publish("push", s.Session)
	expect.Equal(t, "after an undo", origin.git("diff", "--name-only", "main", "topic"), "a")

	rebase := func(file string) {
		w.commit("Add "+file, file, "")
		w.git("push", "-q")
		w.berth("update", s.Session).want(0)
	}
	rebase("c")
	rebased := w.publish("push", s.Session)
	expect.Equal(t, "after a rebase", fmt.Sprint(rebased.Rewritten, len(rebased.Others)), "true 0")
	expect.Equal(t, "the remote's tip", origin.git("rev-parse", "topic"), w.git("rev-parse", branch))

	theirs := origin.sh(`git update-ref refs/heads/topic $(git commit-tree -p topic -m "A colleague's" topic^{tree}); git rev-parse topic`)
	expect.Contains(t, w.berth("push", s.Session).want(5).stderr, "A colleague's", "nothing was pushed")
	w.sh("git fetch -q; git switch -q " + branch + "; git merge -q --no-ff origin/topic; git switch -q main")
	w.publish("push", s.Session)
	rebase("d") // which takes the colleague's commit out of the history
	expect.Contains(t, w.berth("push", s.Session).want(5).stderr, "A colleague's")
	expect.Contains(t, origin.git("rev-list", "topic"), theirs)
}

func TestAPushDoesNotOverwriteWhatArrivesMeanwhile(t *testing.T) {
	t.Parallel()
	w, origin := withOrigin(t, "a", "")
	s := w.exec("touch b")
	w.git("config", "remote.origin.receivepack", "git -C ../origin.git branch topic main; git receive-pack")
	expect.Contains(t, w.berth("push", s.Session, "--branch", "topic").want(5).stderr, "has just changed")
	expect.Equal(t, "the branch", origin.git("rev-parse", "topic"), s.Base)

	w.sh("git init -q --bare ../empty.git; git remote add empty ../empty.git; git config remote.pushDefault empty")
	expect.Contains(t, w.berth("push", s.Session).want(2).stderr, "empty has no branch yet")
}

func TestAStalledRemoteEndsAPush(t *testing.T) {
	t.Parallel()
	w, origin := withOrigin(t, "a", "")
	s := w.exec("touch b")
	for program, want := range map[string]string{"uploadpack": "cannot reach origin", "receivepack": "the push to origin has stalled"} {
		w.git("config", "remote.origin."+program, "sleep 600 #")
		said := w.berth("push", s.Session, "--set", "push.timeout=3").want(1).stderr
		expect.Contains(t, said, want, "no progress for 3 seconds", "push.timeout")
		w.git("config", "--unset", "remote.origin."+program)
	}
	origin.sh("printf '#!/bin/sh\\necho not today; exit 1' >hooks/pre-receive; chmod +x hooks/pre-receive")
	said := w.berth("push", s.Session).want(1).stderr
	expect.Contains(t, said, "not today")
	expect.Lacks(t, said, "objects", "Total")
	origin.sh("rm hooks/pre-receive")
	expect.Equal(t, "the next push changes the branch", w.publish("push", s.Session).Changed, true)
}

func TestUncommittedChangesAreNeverPushed(t *testing.T) {
	t.Parallel()
	w, origin := withOrigin(t, "a", "one\n")
	w.write("private", "mine\n")
	dirty := w.exec("touch b", "--dirty")
	for _, id := range []string{dirty.Session, w.exec("touch c", "--fork", dirty.Session).Session} {
		expect.Contains(t, w.berth("pr", id, "--allow-flagged").want(2).stderr, "uncommitted changes")
	}
	expect.Equal(t, "the remote's refs", origin.branchNames(), "main")

	w.serve(obeying)
	w.piped("run touch d\n/sync\nrun cat private; touch e\n").want(0)
	s := w.show("last")
	expect.Equal(t, "the session's copy", w.onBranch(s, "private"), "mine")
	w.publish("push", s.Session)
	expect.Equal(t, "the files of all commits", origin.sh("git log --all --format= --name-only | sort | xargs"), "a d e")
	expect.Equal(t, "a second push changes the branch", w.publish("push", s.Session).Changed, false)
	w.again(s, "touch f")
	expect.Equal(t, "more work rewrites the branch", w.publish("push", s.Session).Rewritten, false)
	w.again(s, "echo more >> private")
	expect.Contains(t, w.berth("push", s.Session).want(5).stderr, "build on your uncommitted ones", "private")

	w.commit("No longer private")
	w.berth("update", dirty.Session).want(0)
	expect.Equal(t, "other commits, after an update", fmt.Sprint(w.publish("push", dirty.Session).Others), "[{No longer private}]")
}

func TestASecretOrACIFileRefusesAPush(t *testing.T) {
	t.Parallel()
	w, origin := withOrigin(t, "a", "")
	token := fakeToken()
	write := fmt.Sprintf("printf %%s%%s %s %s", token[:12], token[12:])
	refused := func(s info, reasons ...string) {
		t.Helper()
		said := w.berth("push", s.Session).want(2).stderr
		expect.Contains(t, said, append(reasons, "--allow-flagged")...)
		expect.Lacks(t, said, token)
	}
	const commitAndRemove = "; git add -A; git commit -qm Add; git rm -q key .env; git commit -qm Remove; touch b"
	refused(w.exec(write+" >key; echo A=1 >.env"+commitAndRemove), "key: has a secret (github-token) in commit", ".env: may hold secrets")
	refused(w.exec(`touch b; git add b; git commit -qm "$(`+write+`)"`), "in its message")
	refused(w.exec(`touch b; git add b; git commit -qm Add --author "$(`+write+`) <a@example.com>"`), "in its author")
	refused(w.exec(`mkdir .circleci; touch "$(printf '.circleci/a\nhint: b')"`), `.circleci/a\nhint: b: runs in your CI`)
	ci := w.exec("mkdir -p .github/workflows; touch .github/workflows/ci.yml")
	refused(ci, "ci.yml: runs in your CI")
	refused(w.exec("touch b", "--fork", ci.Session), "ci.yml: runs in your CI, in commit")
	harmless := w.exec("touch Makefile")
	w.sh(write + " >key; touch .env" + commitAndRemove)
	refused(w.exec("touch c"), "key: has a secret (github-token) in commit")
	expect.Equal(t, "the remote's refs", origin.branchNames(), "main")

	expect.Contains(t, w.berth("push", ci.Session, "--allow-flagged").want(0).stdout, "pushed", "runs in your CI")
	expect.Contains(t, w.berth("push", harmless.Session).want(0).stdout, "pushed", "runs on your machine")
}

func TestACommitOfTheUsersIsNamedAfterARejectedPush(t *testing.T) {
	t.Parallel()
	w, origin := withOrigin(t, "a", "")
	w.git("switch", "-qc", "side")
	w.commit("On the side", "c", "")
	w.git("switch", "-q", "main")
	s := w.exec("git merge -q --no-ff -m 'Take the side' side; touch b")
	origin.git("branch", "topic/taken", "main")
	expect.Contains(t, w.berth("push", s.Session, "--branch", "topic").want(1).stderr, "has refused the push")
	expect.Equal(t, "other commits", fmt.Sprint(w.publish("push", s.Session).Others), "[{On the side}]")
}

func TestATagOrABackupBranchLiftsNoRefusal(t *testing.T) {
	t.Parallel()
	w, origin := withOrigin(t, "a", "")
	named := w.exec("echo A=1 >.env; git add -A; git commit -qm Add; git rm -q .env; git commit -qm Remove; touch b")
	w.git("branch", "backup", "berth/"+named.Session)
	expect.Contains(t, w.berth("push", named.Session).want(2).stderr, ".env: may hold secrets")

	w.write("private", "mine\n")
	dirty := w.exec("touch b", "--dirty")
	w.git("tag", "kept", "berth/"+dirty.Session)
	fork := w.exec("touch c", "--fork", dirty.Session)
	expect.Contains(t, w.berth("push", fork.Session).want(2).stderr, "uncommitted changes", "berth update "+fork.Session)
	expect.Equal(t, "the remote's refs", origin.branchNames(), "main")

	w.sh("rm private; git merge -q --ff-only kept")
	w.publish("push", fork.Session)
}

func TestAForkIsRefusedForWhatItInherits(t *testing.T) {
	t.Parallel()
	w, _ := withOrigin(t, "a", "", ".travis.yml", "")
	first := w.exec("rm .travis.yml; mkdir -p ci/workflows; touch ci/workflows/a.yml; ln -s ci .github")
	fork := w.exec("touch b", "--fork", first.Session)
	expect.Contains(t, w.berth("push", fork.Session).want(2).stderr, ".travis.yml: removes a part of your CI", ".github: runs in your CI")
}

func TestAPushGoesByWhatTheRemoteHasNow(t *testing.T) {
	t.Parallel()
	w, origin := withOrigin(t, "a", "")
	w.sh("git switch -qc side; git commit -q --allow-empty -m Side; git push -qu origin side")
	s := w.exec("touch b")
	origin.sh("git update-ref refs/heads/side $(git commit-tree -p side -m Later side^{tree})")
	expect.Equal(t, "other commits, when the remote is ahead", len(w.publish("push", s.Session).Others), 0)
	origin.git("branch", "-D", "side", "berth/"+s.Session)
	expect.Equal(t, "other commits, when the remote has dropped them", fmt.Sprint(w.publish("push", s.Session).Others), "[{Side}]")
}

func TestPushedCommitsAreSignedOnce(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "ssh-keygen")
	w, origin := withOrigin(t, "a", "")
	s := w.exec("touch b")
	w.sh(`ssh-keygen -q -t ed25519 -N '' -f ~/key; git config gpg.format ssh; git config user.signingKey ~/key; git config commit.gpgSign true`)
	first := w.publish("push", s.Session)
	w.again(s, "touch c")
	second := w.publish("push", s.Session)
	expect.Equal(t, "the second commit's parent", origin.git("rev-parse", second.Commit+"^"), first.Commit)
	for _, commit := range []string{first.Commit, second.Commit} {
		expect.Contains(t, origin.git("cat-file", "commit", commit), "gpgsig")
	}
	expect.Equal(t, "other commits", len(second.Others), 0)
}
