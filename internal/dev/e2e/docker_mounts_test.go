package e2e

import (
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
)

const mountWorkspace = "--set=terminal.docker_mount_cwd_to_workspace=true"

// gitDirectory describes what commands must not change of the user's repository.
const gitDirectory = `cd "$(git rev-parse --git-common-dir)"; cat config HEAD; ls hooks; git for-each-ref refs/heads/main refs/heads/theirs`

const plantInGit = `git branch theirs; git config user.name Theirs; mkdir -p "$(git rev-parse --git-dir)/hooks"; touch "$(git rev-parse --git-dir)/hooks/pre-commit"`

func TestAMountedWorktree(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n", ".gitignore", "ignored\n")
	w.onDocker("")
	w.set("docker_mount_cwd_to_workspace", "true")
	before, checkout := w.sh(gitDirectory), w.checkoutState()
	s, told := w.play(terminals("git status --porcelain; echo 2 >a; echo kept >ignored; git commit -qam Mine; "+plantInGit,
		"echo 3 >a; echo 'gitdir: planted' >.git; rm -f .git; git log --format=%s"))
	expect.Contains(w, told[1], "Mine\nFirst")
	worktree := w.in(*s.Worktree)
	expect.Equal(w, "the worktree", worktree.sh("cat a ignored; git status --porcelain"), "3\nkept")
	expect.Equal(w, "the git directory", w.sh(gitDirectory), before)
	expect.Equal(w, "the checkout", w.checkoutState(), checkout)
	expect.Equal(w, "checkpoints", w.checkpointReasons(s), "start work work")

	w.berth("undo", s.Session).want(0)
	worktree.write("by-hand", "mine\n")
	expect.Equal(w, "on resuming", w.again(s, "cat a ignored by-hand; echo 4 >b").Output, "2\nkept\nmine\n")
	w.berth("merge", s.Session).want(0)
	expect.Equal(w, "after the merge", w.sh("cat a by-hand b; ls"), "2\nmine\n4\na\nb\nby-hand")
	expect.Contains(w, w.subjects("main"), "Mine")
	w.berth("prune").want(0)
	expect.Equal(w, "containers after prune", len(w.containers()), 0)
}

func TestAMountedCheckout(t *testing.T) {
	t.Parallel()
	for name, dir := range map[string]string{"main": ".", "linked": "../linked"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "a", "1\n")
			w.addSubmodule()
			w.sh("git worktree add -q ../linked; git -C ../linked submodule -q update --init")
			w.onDocker("")
			w.set("docker_mount_cwd_to_workspace", "true")
			w = w.in(dir)
			w.write("untracked", "mine\n")
			before, link := w.sh(gitDirectory), w.read("lib/.git")
			s := w.exec(`git status --porcelain; echo 2 >a; git commit -qam Work; `+plantInGit+`
				set +e; exec 2>/dev/null; echo 'gitdir: planted' >lib/.git; mv lib moved; rm -rf .git untracked; true`, withoutWorktree)
			expect.Equal(w, "output", s.Output, "?? untracked\n")
			expect.Equal(w, "the git directories", w.sh(gitDirectory)+w.read("lib/.git"), before+link)
			expect.Equal(w, "status", w.git("status", "--porcelain"), " M a")

			w.berth("undo", s.Session).want(0)
			expect.Equal(w, "on resuming after undo", w.again(s, "cat a; git status --porcelain").Output, "1\n?? untracked\n")
		})
	}
}

func TestAMountOutsideARepository(t *testing.T) {
	t.Parallel()
	w := emptyWorld(t)
	w.onDocker("")
	w.set("docker_mount_cwd_to_workspace", "true")
	w.write("a", "1\n")
	s := w.exec("cat a; echo 2 >a; git init -q 2>/dev/null || true", withoutWorktree)
	expect.Equal(w, "the session", s.Output+s.changes(), "1\nmodified a")
	expect.Equal(w, "the folder", w.sh("ls -A; cat a"), "a\n2")
	w.berth("undo", s.Session).want(0)
	expect.Equal(w, "on resuming after undo", w.again(s, "cat a").Output, "1\n")

	s = w.exec("ls; echo new >b")
	expect.Equal(w, "a session with a workspace of its own", s.Output+s.changes(), "added b")
	expect.Equal(w, "on resuming it", w.again(s, "ls").Output, "b\n")
	expect.Equal(w, "the folder", w.sh("ls -A"), "a")
}

func TestAMountHidesBerthsHome(t *testing.T) {
	t.Parallel()
	w := inBusybox(t)
	w.env = append(w.env, "HERMES_HOME="+w.path("deep/hermes"))
	w.write("deep/hermes/.env", "OPENROUTER_API_KEY=hidden-key\n")
	for _, flags := range [][]string{{withoutWorktree, mountWorkspace}, {withoutWorktree}} {
		expect.Equal(w, "what commands find", w.exec("grep -r hidden-key . || true", flags...).Output, "")
	}
	expect.Contains(w, w.read("deep/hermes/.env"), "hidden-key")
}

func TestACopyIsWrittenBackToTheUsersFolder(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n", "b", "1\n", "both", "1\n", ".gitignore", "ignored\n")
	w.onDocker(lab.Busybox)
	w.write("untracked", "mine\n", "ignored", "mine\n")
	run, proceed := w.pausedRun([]string{"cat untracked >a"}, []string{"echo theirs >both; echo theirs >ignored; echo theirs >new"}, withoutWorktree)
	w.until("the first step's file", func() bool { return w.read("a") == "mine\n" })
	w.write("b", "mine\n", "both", "my own words\n", "added", "mine\n")
	proceed()
	r := run.wait().want(0)
	s := r.info()
	expect.Equal(w, "the folder", w.sh("cat b added ignored new"), "mine\nmine\nmine\ntheirs")
	expect.Contains(w, r.stderr, "both")
	var versions string
	for _, c := range w.show(s.Session).Checkpoints {
		versions += w.gitOnCheckpoints("show", c.Commit+":both")
	}
	expect.Contains(w, versions+w.read("both"), "my own words", "theirs")

	w.write("a", "later\n")
	expect.Equal(w, "on resuming", w.again(s, "cat a b added; rm new").Output, "later\nmine\nmine\n")
	expect.Equal(w, "a file that a command removed is there", w.exists("new"), false)
	w.berth("undo", s.Session).want(0)
	expect.Equal(w, "after undo", w.sh("cat a new"), "later\ntheirs")
}

func TestVolumes(t *testing.T) {
	t.Parallel()
	w := inBusybox(t)
	w.write("../data/file", "given\n")
	s := w.exec("cat /data/file; ! touch /data/new 2>/dev/null", "--set=terminal.docker_volumes="+w.root+"/data:/data:ro")
	expect.Equal(w, "read-only", s.Output, "given\n")
	expect.Equal(w, "confined", s.Confined, true)

	r := w.berth("exec", "--json", "--set=terminal.docker_volumes=~/out:/out", "echo made >/out/file").want(0)
	expect.Equal(w, "written", w.read(w.home+"/out/file"), "made\n")
	expect.Equal(w, "confined beside a writable folder", r.info().Confined, false)
	expect.Contains(w, r.stderr, "lets commands change "+w.home+"/out")

	expect.NoError(w, w.engine.Derive("e2e-volumes-user", "USER "+lab.BusyboxUser))
	w.set("docker_image", "e2e-volumes-user", "docker_volumes", w.marker()+":/named")
	w.berth("discard", w.exec("echo kept >/named/file").Session).want(0)
	expect.Equal(w, "a named one, in the next session", w.exec("cat /named/file").Output, "kept\n")
}

func TestAVolumeInTheWorkspaceIsNotTheSessions(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"copy": nil, "mount": {mountWorkspace}, "copy in place": {withoutWorktree}, "mount in place": {mountWorkspace, withoutWorktree}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "a", "1\n", "deep/data/tracked", "tracked\n", "settings", "tracked\n")
			w.onDocker("")
			w.write("../data/precious", "precious\n", "../file", "precious\n")
			w.set("docker_volumes", w.root+"/data:/workspace/deep/data,"+w.root+"/file:/workspace/settings,"+w.root+"/data:/workspace/more/data:ro,"+w.root+"/file:/workspace/conf/new:ro")
			s := w.exec("cat deep/data/precious settings; echo new >deep/data/new; echo 2 >a", flags...)
			expect.Equal(w, "output", s.Output, "precious\nprecious\n")
			expect.Equal(w, "changes", s.changes(), "modified a")
			w.berth("undo", s.Session).want(0)
			again := append([]string{"-r", s.Session}, flags...)
			expect.Equal(w, "changes after undo and a commit of all", w.exec("echo 3 >a; git add --all; git commit -qm All", again...).changes(), "modified a")
			if s.Branch != nil {
				expect.Lacks(w, w.berth("diff", s.Session).want(0).stdout, "conf/new", "precious")
				expect.Equal(w, "files in the commits", w.git("log", "--format=", "--name-only", "main.."+*s.Branch, "--", ":!a"), "")
			}
			w.berth("discard", s.Session).want(0)
			expect.Equal(w, "the volumes", w.sh("ls ../data; cat ../file"), "new\nprecious\nprecious")
			expect.Equal(w, "the checkout's own files", w.sh("cat deep/data/tracked settings"), "tracked\ntracked")
			expect.Equal(w, "the checkout", w.sh("ls"), "a\ndeep\nsettings")
		})
	}
}
