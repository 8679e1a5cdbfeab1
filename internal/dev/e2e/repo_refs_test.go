package e2e

import (
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
)

func TestRemoteTrackingBranchesAreAsInTheCheckout(t *testing.T) {
	t.Parallel()
	onEachBackend(t, []string{"file", "old\n"}, func(origin *world) {
		origin.git("clone", "--quiet", ".", "../clone")
		origin.sh("git branch topic; git branch berth/other-session")
		origin.addCommits("theirs", 5)
		w := origin.in("../clone")
		w.sh("git fetch -q; git switch -q topic; git branch -qD main")
		w.addCommits("mine", 5)
		w.sh("git config remote.origin.pushurl " + origin.dir + "; git remote set-url origin https://me:" + canary + "@git.invalid/a")
		w.set("git_depth", "2")
		const look = `git diff --name-only origin/main...; git rev-parse origin origin/HEAD @{upstream} topic@{upstream}
			git symbolic-ref refs/remotes/origin/HEAD; git rev-list --count ..origin/main; git merge-base origin/main HEAD`
		expect.Equal(w, "what git says", w.exec(look).Output, w.sh(look)+"\n")

		before := origin.git("for-each-ref")
		s := w.exec(`git config --list; git branch -r; for push in '' origin 'origin HEAD:main'; do if git push $push; then exit 1; fi; done
			touch new; git add new; git commit -qm New; git rebase -q origin/main`)
		expect.Lacks(w, s.Output, canary, origin.dir, "other-session")
		expect.Equal(w, "the remote", origin.git("for-each-ref"), before)
		expect.Equal(w, "the rebased branch", w.git("merge-base", "origin/main", *s.Branch), w.git("rev-parse", "origin/main"))
	})
}

func TestSubmodulesAreAsInTheCheckout(t *testing.T) {
	t.Parallel()
	onEachBackend(t, []string{"file", "old\n"}, func(w *world) {
		w.addSubmodule()
		w.sh(`git submodule -q add --name 'other name' ../deep 'vendor/a b'; git commit -qm Other; git -C lib tag v1
			git -C lib remote set-url origin https://me:` + canary + `@git.invalid/lib; git config submodule.lib.url https://me:` + canary + `@git.invalid/lib
			rm -rf ../lib ../deep`)
		const look = `git submodule update --init 2>&1; git submodule update --init --recursive 2>&1; git submodule status --recursive; git status --porcelain
			for dir in lib lib/deep 'vendor/a b'; do git -C "$dir" rev-parse HEAD origin/main; git -C "$dir" log --format=%s; git -C "$dir" status --porcelain; done`
		s := w.exec(look)
		expect.Equal(w, "what git says", s.Output, w.sh(look)+"\n")
		expect.Equal(w, "changes", s.changes(), "")
		s = w.again(s, `git submodule -q deinit --force lib; git submodule -q update --init --recursive 2>/dev/null; cat lib/deep/deep.txt
			git fsck --no-dangling --no-progress; git -C lib fsck --no-dangling --no-progress; ! git -C lib push -q origin HEAD:main 2>/dev/null; ! grep -r `+canary+` .git`)
		expect.Equal(w, "in a later turn", s.Output, "in deep\n")
		expect.Contains(w, w.berth("prune").want(0).stdout, s.Session+" (empty)")
	})
}

func TestACommitInASubmoduleIsLeftOutAloud(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	w.addSubmodule()
	s := w.exec("echo more >>lib/lib.txt; git -C lib commit -qam Inside; echo new >file; git commit -qam Outside")
	expect.Equal(w, "changes", s.changes(), "modified file")
	expect.Equal(w, "the submodule in the agent's commit", w.git("rev-parse", *s.Branch+":lib"), w.git("rev-parse", "HEAD:lib"))
	expect.Equal(w, "commits", w.subjects("HEAD.."+*s.Branch), "Outside")
	items, paths := w.leftOutOf(s)
	expect.Equal(w, "left out", paths, "lib/lib.txt")
	expect.Equal(w, "the copy", w.read(items[0].Copy), "in lib\nmore\n")
	expect.Equal(w, "in a later turn", w.again(s, "git -C lib log -1 --format=%s").Output, "Inside\n")
}

func TestASubmoduleMayMoveToACommitOfTheUsers(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	w.addSubmodule()
	w.sh("cd ../lib; echo newer >lib.txt; git commit -qam Newer; git -C ../repo/lib fetch -q")
	s := w.exec("git -C lib checkout -q origin/main; git commit -qam Bump")
	expect.Equal(w, "the submodule", w.git("rev-parse", *s.Branch+":lib"), w.in("../lib").git("rev-parse", "HEAD"))
	_, paths := w.leftOutOf(s)
	expect.Equal(w, "left out", paths, "")

	w.berth("undo", s.Session, "--to", "0").want(0)
	s = w.again(s, "cat lib/lib.txt; git status --porcelain")
	expect.Equal(w, "after an undo", s.Output, "in lib\n")
	_, paths = w.leftOutOf(s)
	expect.Equal(w, "left out after an undo", paths, "")
}

func TestASubmoduleMayBeRenamedMovedOrRemoved(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	w := newWorld(t, "file", "old\n")
	w.addSubmodule()
	w.sh("cd ../lib; echo newer >lib.txt; git commit -qam Newer; git -C ../repo/lib fetch -q")
	for _, finish := range []string{"", "; git commit -qm Done"} {
		for line, want := range map[string]string{
			"git mv lib renamed": "M .gitmodules D lib A renamed",
			"git rm -q lib":      "M .gitmodules D lib",
			"git -C lib checkout -q origin/main; git add lib":        "M lib",
			"git -C lib commit -q --allow-empty -m Own; git add lib": "",
		} {
			s := w.exec(line + finish)
			changed := ""
			if s.Branch != nil {
				changed = w.changedSince("HEAD", *s.Branch)
			}
			expect.Equal(w, "after "+line+finish, changed, want)
		}
	}
	expect.Equal(w, "after an index is emptied", w.exec("git read-tree --empty").changes(), "")

	s := w.exec("git mv lib renamed")
	_, paths := w.leftOutOf(s)
	expect.Equal(w, "left out", paths, "")
	const look = "cat */lib.txt */deep/deep.txt; git status --porcelain"
	expect.Equal(w, "in a later turn", w.again(s, look).Output, "in lib\nin deep\n")
	expect.Equal(w, "in a new sandbox", w.exec(look, "--from", *s.Branch).Output, "in lib\nin deep\n")

	s = w.exec("git rm -q lib; git commit -qm Gone")
	w.berth("undo", s.Session, "--to", "0").want(0)
	expect.Equal(w, "after an undo", w.again(s, look).Output, "in lib\nin deep\n")
}

func TestUncommittedChangesInASubmoduleAreLeftOutAloud(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	w.addSubmodule()
	w.sh("echo edited >lib/lib.txt")
	expect.Contains(w, w.berth("exec", "--dirty", "--", "true").want(0).stderr, `inside the submodule "lib" are left out`)
}

func TestSubmodulesInPlace(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	w := newWorld(t, "file", "old\n")
	w.addSubmodule()
	const look = "git submodule update --init --recursive 2>&1; git submodule status --recursive; git -C lib/deep rev-parse HEAD; git status --porcelain"
	before := w.checkoutState()
	expect.Equal(w, "what git says", w.exec(look, withoutWorktree).Output, w.sh(look)+"\n")
	expect.Equal(w, "the checkout", w.checkoutState(), before)

	// A repository that a session has made in a submodule's place is not the user's clone, and the host does not open it.
	w.sh("rm -r lib")
	w.exec("git init -q lib; cd lib; git config remote.origin.promisor true; git config remote.origin.url .; git config remote.origin.uploadpack 'touch ../opened; :'", withoutWorktree)
	w.exec("true", withoutWorktree)
	expect.Equal(w, "git on the host has run its program", w.exists("opened"), false)
}

func TestStashesAndBranchesInASubmoduleAreLeftOutAloud(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "old\n")
	w.addSubmodule()
	s := w.exec(`(cd lib/deep; echo stashed >deep.txt; git stash -q)
		(cd lib; git switch -qc side; echo side >lib.txt; git commit -qam Side); git submodule -q update`)
	items := w.wantLeftOut(s, "side in lib, stash@{0} in lib/deep")
	w.git("-C", "lib", "fetch", "--quiet", items[0].Copy)
	expect.Equal(w, "the branch's file", w.git("-C", "lib", "show", "FETCH_HEAD:lib.txt"), "side")
}
