package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
)

const (
	// listSecrets prints each line with "secret" in any object that git in a sandbox can read.
	listSecrets = "git cat-file --batch-all-objects --batch | grep -a secret | sort -u"
	// listStrays prints what is wrong with the objects, and each that nothing in the sandbox reaches.
	listStrays = "git fsck --full --unreachable --no-progress 2>&1"
)

// leaveSecrets puts objects into the repository that no branch or tag of the user's reaches.
// Each was there, and the first two were on a branch, when an earlier session was given its history.
func (w *world) leaveSecrets() {
	w.Helper()
	w.write(".git/info/exclude", "db.env\n")
	w.sh(`git switch -qc gone; echo deleted secret >gone; git add gone; git commit -qm Gone; git switch -q main
		echo amended secret >a; git commit -qam Oops; git tag -am 'tagged secret' oops
		echo stashed secret >db.env; git stash -qa
		echo staged secret >staged; git add staged; git rm -qf staged
		echo dirty secret >dirty`)
	first := w.exec("echo checkpoint secret >mine; "+listSecrets, "--dirty", "--worktree")
	expect.Contains(w, first.Output, "amended secret", "tagged secret", "dirty secret")
	expect.Lacks(w, first.Output, "stashed", "staged")
	w.sh("rm dirty; echo 2 >a; git commit -qa --amend -m Second; git branch -qD gone; git tag -d oops")
}

func TestASandboxHasOnlyWhatItsRefsReach(t *testing.T) {
	t.Parallel()
	check := func(w *world) {
		w.leaveSecrets()
		const look = listSecrets + "; " + listStrays + "; git log --format=%s"
		expect.Equal(w, "a later session", w.exec(look).Output, "Second\nFirst\n")
		w.sh("git reflog expire --expire=now --all; git gc -q --prune=now")
		expect.Equal(w, "once git has pruned", w.exec(look).Output, "Second\nFirst\n")
	}
	for name, choose := range map[string]func(*world){
		"bubblewrap": func(w *world) { testenv.NeedBubblewrap(w) },
		"Landlock":   (*world).useLandlock,
		"no wall":    func(w *world) { w.set("confine", "off") },
		"in place": func(w *world) {
			testenv.NeedBubblewrap(w)
			w.env = append(w.env, "BERTH_WORKTREE=false")
		},
		"docker": func(w *world) { w.on("docker") },
		"ssh":    func(w *world) { w.on("ssh") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "a", "1\n")
			choose(w)
			check(w)
		})
	}
}

func TestAnSSHHostKeepsNoWorkOfADiscardedSession(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.onSSH()
	w.write("dirty", "dirty secret\n")
	w.exec("echo checkpoint secret >mine", "--dirty")
	w.exec("true", "-r", "last")
	w.berth("discard", "last").want(0)
	w.wantNoSecretIn(w.onHost("repositories/*/objects")[0])
}

// The image has no git, so the host's reads what the sandbox was sent.
func TestSingularityIsSentOnlyWhatItsRefsReach(t *testing.T) {
	t.Parallel()
	w := apptainerWorld(t)
	w.sh("echo stashed secret >a; git stash -q")
	s := w.exec("! ls /berth/git 2>/dev/null")
	w.wantNoSecretIn(w.berthHome + "/sessions/" + s.Session + "/singularity/state/objects")
}

// wantNoSecretIn reads an object folder that has the first commit.
func (w *world) wantNoSecretIn(objects string) {
	w.Helper()
	w.git("init", "--quiet", "../reader")
	w.write("../reader/.git/objects/info/alternates", objects)
	all := w.in("../reader").git("cat-file", "--batch-all-objects", "--batch")
	expect.Contains(w, all, "First")
	expect.Lacks(w, all, "secret")
}

func TestEveryKindOfCloneHasItsWholeHistory(t *testing.T) {
	t.Parallel()
	const look = "git log --format=%s HEAD --tags --exclude='berth/*' --branches | sort; git describe --always --tags; git show HEAD:file"
	// How each is made from the origin, and how it gets more while an earlier session has its packs.
	for name, lines := range map[string][2]string{
		"plain":    {"git clone -q origin clone", "git branch old origin/old"},
		"borrowed": {"git clone -q --shared origin middle; git clone -q --shared middle clone", "git branch old HEAD~3"},
		"shallow":  {"git clone -q --depth 2 file://$PWD/origin clone", "git fetch -q --unshallow"},
		"partial":  {"git clone -q --filter=blob:none file://$PWD/origin clone", "git switch -q --detach v1"},
		"treeless": {"git clone -q --filter=tree:0 file://$PWD/origin clone", "git switch -q --detach v1"},
		"SHA-256":  {"git init -q --object-format=sha256 clone; git -C origin fast-export --all | git -C clone fast-import --quiet; git -C clone reset -q --hard", "git branch -D old"},
		"detached": {"git clone -q origin clone; cd clone; git switch -q --detach; git branch -D main; git tag -d v1", "git commit -q --allow-empty -m More"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			origin := newWorld(t, "file", "0\n")
			origin.addCommits("file", 5)
			origin.sh("git tag -am One v1; git switch -qc old; git commit -q --allow-empty -m Old; git switch -q main; git config uploadpack.allowFilter true")
			origin.addCommits("file", 25)
			origin.in("..").sh("mv repo origin; " + lines[0])
			w := origin.in("../clone")
			for _, change := range []string{"true", lines[1]} {
				w.sh(change)
				expect.Equal(w, "git after "+change, w.exec(look).Output, w.sh(look)+"\n")
			}
			s := w.exec("echo mine >file; git commit -qam Mine")
			expect.Equal(w, "commits", w.subjects("HEAD.."+*s.Branch), "Mine")
		})
	}
}

// packsIn returns how many different packs there are below a folder, however many names they have.
func (w *world) packsIn(dir string) string {
	w.Helper()
	return w.sh("find " + dir + " -name '*.pack' -exec ls -i {} + | awk '{print $1}' | sort -u | wc -l")
}

func TestSessionsShareTheirHistoryUntilTheLastIsGone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "file", "0\n")
	w.addCommits("file", 30)
	var runs []*running
	for range 6 {
		runs = append(runs, w.spawn("exec", "--json", "--", "git rev-list --count HEAD"))
	}
	var sessions []info
	for _, run := range runs {
		sessions = append(sessions, run.wait().want(0).info())
		expect.Equal(w, "commits", sessions[len(sessions)-1].Output, "31\n")
	}
	expect.Equal(w, "packs, of the old and of the recent history", w.packsIn(w.berthHome), "2")

	w.git("commit", "--quiet", "--amend", "--message", "Amended")
	sessions = append(sessions, w.exec("true"))
	expect.Equal(w, "packs, with the recent history anew", w.packsIn(w.berthHome), "3")

	for _, s := range sessions[:6] {
		w.berth("discard", s.Session).want(0)
	}
	expect.Equal(w, "packs of the last session", w.packsIn(w.berthHome), "2")
	expect.NoError(w, os.RemoveAll(w.berthHome+"/packs"))
	expect.Equal(w, "its history, without the shelf", w.again(sessions[6], listStrays+"; git rev-list --count HEAD").Output, "31\n")
	w.exec("true")
	w.berth("prune").want(0)
	left, _ := filepath.Glob(w.berthHome + "/packs/*")
	expect.Equal(w, "what is left", w.packsIn(w.berthHome)+fmt.Sprint(left), "0[]")
}

func TestAHistoryOfManyLooseObjectsIsLinked(t *testing.T) {
	t.Parallel()
	const look = listSecrets + "; " + listStrays + "; git show HEAD:f1100"
	w := newWorld(t)
	w.sh("for i in $(seq 1100); do echo $i >f$i; done; git add .; git commit -qm First; echo stashed secret >f1; git stash -q")
	w.exec("true")
	linked := w.exec(look)
	expect.Equal(w, "with links", linked.Output, "1100\n")
	expect.Equal(w, "packs", w.packsIn(w.berthHome), "0")
	w.git("gc", "--quiet")
	expect.Equal(w, "once git has packed them", w.exec(look).Output, "1100\n")
	expect.Equal(w, "in the earlier session", w.again(linked, look).Output, "1100\n")
}

// The clone lacks the files of the commits in between, so git in the sandbox could not pack those.
func TestARebaseInAPartialCloneComesBack(t *testing.T) {
	t.Parallel()
	origin := newWorld(t, "file", "0\n")
	origin.addCommits("file", 5)
	origin.in("..").sh("git -C repo config uploadpack.allowFilter true; git clone -q --filter=blob:none file://$PWD/repo clone")
	w := origin.in("../clone")
	s := w.exec("echo mine >mine; git add mine; git commit -qm Mine; git rebase -q --reapply-cherry-picks main", "--from", "HEAD~4")
	expect.Equal(w, "commits", w.subjects("main~.."+*s.Branch), "file 5, Mine")
}

func TestAResumedSandboxKeepsWhatTheAgentBuiltOn(t *testing.T) {
	t.Parallel()
	onBackends(t, []string{"local", "ssh"}, []string{"a", "1\n"}, func(w *world) {
		w.commit("Draft", "draft", "draft\n")
		s := w.exec("git branch side main; echo mine >mine; git add mine; git commit -qm Mine", "--from", "HEAD~")
		w.sh("echo final >draft; git commit -qa --amend -m Final")
		w.exec("true")
		s = w.again(s, "git rebase -q main; git show side:draft")
		expect.Equal(w, "the side branch", s.Output, "draft\n")
		expect.Equal(w, "commits", w.subjects(*s.Branch), "First, Final, Mine")
	})
}

// borrowAsBefore makes a session's sandbox what Berth left before each had packs of its own.
func (w *world) borrowAsBefore(sandbox, objects string) {
	w.Helper()
	expect.NoError(w, os.RemoveAll(sandbox+"/history"))
	expect.NoError(w, os.WriteFile(sandbox+"/workspace/.git/objects/info/alternates", []byte(objects+"\n"), 0o644))
}

func TestASandboxThatBorrowedObjectsResumesWhole(t *testing.T) {
	t.Parallel()
	for _, backend := range []string{"local", "ssh"} {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "a", "1\n")
			w.on(backend)
			w.commit("Older draft", "older", "older\n")
			w.commit("Draft", "draft", "draft\n")
			s := w.exec(`echo stashed >a; git stash -q; git switch -qc side main; echo side >side; git add side; git commit -qm Side; git switch -q -`, "--from", "HEAD~2")
			w.sh("git reset -q --hard HEAD~2; echo stashed secret >a; git stash -q")
			// Git in the sandbox wrote no object that a checkpoint had put into the repository.
			blob := w.sh("echo stashed | git hash-object -w --stdin")
			sandbox := w.berthHome + "/sessions/" + s.Session + "/sandbox"
			if backend == "ssh" {
				sandbox = w.onHost("sessions/*/sandbox")[0]
			}
			expect.NoError(w, os.Remove(sandbox+"/workspace/.git/objects/"+blob[:2]+"/"+blob[2:]))
			w.borrowAsBefore(sandbox, "/berth/git/0/objects")

			const look = "git show stash:a side:side side:draft; git log --format=%s side; git fsck --no-dangling --no-progress 2>&1; " + listSecrets
			expect.Equal(w, "the agent's work", w.again(s, look).Output, "stashed\nside\ndraft\nSide\nDraft\nOlder draft\nFirst\n")

			// An agent that goes on to name an object is not given it.
			w.again(s, "echo /berth/git/0/objects >.git/objects/info/alternates; echo "+w.git("rev-parse", "stash")+" >.git/refs/heads/wanted")
			expect.Equal(w, "secrets", w.again(s, listSecrets).Output, "")
		})
	}
}

func TestASandboxHasOnlyTheLFSContentOfItsHistory(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.commitWithLFS()
	w.commit("Second", "changed.bin", "new\n")
	w.sh("echo stashed secret >kept.bin; git stash -q")
	s := w.exec(`git checkout -q HEAD~ changed.bin; cat changed.bin; ! grep -r secret "$(cat .git/objects/info/alternates)/../lfs"`)
	expect.Equal(w, "output", s.Output, "old\n")
}
