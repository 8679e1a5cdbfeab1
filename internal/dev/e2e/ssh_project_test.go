package e2e

import (
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/scripted"
)

func TestWorkingInARemoteProject(t *testing.T) {
	t.Parallel()
	for _, confine := range []string{"auto", "off"} {
		t.Run(confine, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "local-only", "1\n", ".berth.yaml", "setup: touch set-up\n")
			host := w.onOwnSSH(lab.SSHOptions{})
			w.asAccount(`git init -q 'my project'; cd 'my project'; git config user.name Me; git config user.email me@example.com
				echo 1 >a; git add a; git commit -qm Theirs`)
			before, project := w.checkoutState(), "cd 'my project'; "
			w.set("confine", confine)
			s, told := w.play([]scripted.Reply{
				terminal("pwd; ls; git log --format=%s"),
				scripted.Use("patch", args{"path": "a", "old_string": "1", "new_string": "2"}),
				terminal("git commit -qam Mine"),
			}, withoutWorktree, "--set=terminal.cwd=~/my project")
			expect.Contains(w, told[0], host.Home+"/my project\na\nTheirs\n")
			expect.Equal(w, "the project", w.asAccount(project+"cat a; git log --format=%s; git status --porcelain"), "2\nMine\nTheirs")
			expect.Equal(w, "a branch, a worktree or a checkpoint was made", s.Branch != nil || s.Worktree != nil || w.checkpointReasons(s) != "", false)
			expect.Equal(w, "packs on the host", len(w.onHost("*/*/objects/pack/*")), 0)
			for _, command := range []string{"diff", "undo", "merge", "apply"} {
				expect.Contains(w, w.berth(command, s.Session).want(2).stderr, "~/my project", "no checkpoints", "hint: ")
			}
			expect.Contains(w, w.berth("show", s.Session).want(0).stdout, "~/my project")

			expect.Equal(w, "on resuming with no flag", w.again(s, "cat a; echo 3 >a").Output, "2\n")
			expect.Contains(w, w.berth("exec", "-r", s.Session, "--backend=local", "true").want(2).stderr, "--backend ssh")
			w.berth("discard", s.Session).want(0)
			expect.Equal(w, "the project after discard", w.asAccount(project+"cat a; git log -1 --format=%s"), "3\nMine")
			expect.Equal(w, "folders left", len(w.onHost("sessions/*")), 0)
			expect.Equal(w, "the checkout", w.checkoutState(), before)
		})
	}
}

func TestARemoteProjectFromOutsideARepository(t *testing.T) {
	t.Parallel()
	w := emptyWorld(t)
	host := w.onOwnSSH(lab.SSHOptions{})
	w = w.in(w.home)
	expect.Contains(w, w.berth("exec", withoutWorktree, "--set=terminal.cwd=~/missing", "true").want(2).stderr, "no folder "+host.Home+"/missing")
	r := w.berth("exec", withoutWorktree, "pwd").want(0)
	expect.Equal(w, "the folder by default", r.stdout, host.Home+"\n")
	w.berth("prune").want(0)
	expect.Equal(w, "folders left", len(w.onHost("sessions/*")), 0)
}

// A session stays in the folder of the host that it began on, whatever the settings say later.
func TestARemoteProjectDoesNotMoveToAnotherHost(t *testing.T) {
	t.Parallel()
	w := overSSH(t)
	s := w.exec("true", withoutWorktree, "--set=terminal.cwd=/usr")
	w.set("ssh_host", "other")
	w.write(w.home+"/.ssh/config", strings.Replace(w.read(w.home+"/.ssh/config"), "Host lab", "Host lab other", 1))
	expect.Contains(w, w.berth("exec", "-r", s.Session, "true").want(2).stderr, "/usr on lab", "terminal.ssh_host=lab")
	w.exec("true", "-r", s.Session, "--set=terminal.ssh_host=lab")
}

func TestDoctorLooksAtTheRemoteProject(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.onSSH()
	w.serve(always(scripted.Say("ready")))
	w.env = append(w.env, "BERTH_WORKTREE=false", "BERTH_COMPRESSION_ENABLED=false")
	expect.Contains(w, w.doctor(0)["isolation"], "warn: not confined", "holds the home folder")
	w.set("cwd", "/nowhere")
	expect.Contains(w, w.doctor(1)["isolation"], "fail: ", "no folder /nowhere")
}
