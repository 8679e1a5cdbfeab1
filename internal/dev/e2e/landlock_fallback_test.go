package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

// withoutBubblewrap leaves only git on PATH.
func (w *world) withoutBubblewrap() {
	w.sh("mkdir ../bin; ln -s $(command -v git) ../bin")
	w.env = append(w.env, "PATH="+w.root+"/bin", "BERTH_TERMINAL_CONFINE=auto")
}

func TestLandlockStandsIn(t *testing.T) {
	t.Parallel()
	testenv.NeedLandlock(t, 1)
	for cause, remove := range map[string]func(*world){"is not installed": (*world).withoutBubblewrap, "no user namespaces": (*world).useLandlock} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "a.txt", "one\n")
			remove(w)
			model := w.serve(scripted.Steps(scripted.Use("write_file", args{"path": "a.txt", "content": "two"}), scripted.Say("done")))
			for _, setting := range []string{"confine=require", "network=none", "network=allowlist", "home_mode=real"} {
				expect.Contains(w, w.berth("--set", "terminal."+setting, "run", "the task").want(2).stderr, "hint:")
			}
			expect.Contains(w, w.berth("--set", "worktree=false", "run", "the task").want(2).stderr, cause, "Landlock cannot keep commands from .git", "hint:")
			expect.Equal(w, "requests", len(model.Requests()), 0)

			run := w.berth("run", "--json", "--set=approvals.mode=off", "the task").want(0)
			expect.Contains(w, run.stderr, cause, "Landlock stands in", "Not held: the network", "For a full sandbox, ")
			s := run.info()
			expect.Equal(w, "confined", s.Confined, false)
			expect.Equal(w, "the network", s.Network, "open")
			expect.Equal(w, "the work", w.git("show", "berth/"+s.Session+":a.txt"), "two")
			expect.Lacks(w, w.berth("--set", "terminal.confine=off", "exec", "true").want(0).stderr, "bubblewrap")
		})
	}
}

func TestLandlockedSessionIsResumedBehindAnyWallAndDiscarded(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	underLandlock(t, func(*world) {}, func(w *world) {
		const line = "echo x >>a.txt; mkdir -p sub; echo x >>sub/kept; echo x >>~/kept; git add .; git commit -qm More; "
		w.set("network", "open") // or bubblewrap would narrow it, for good
		s := w.exec(line + `echo "$TMPDIR"`)
		expect.Equal(w, "TMPDIR outlasts the turn", w.exists(strings.TrimSpace(s.Output)), false)
		for _, setting := range []string{"BERTH_TERMINAL_CONFINE=off", "PATH=" + os.Getenv("PATH")} {
			other := w.in(".")
			other.env = append(other.env[:len(other.env):len(other.env)], setting)
			other.again(s, line+"true")
			w.again(s, line+"true")
		}
		expect.Equal(w, "commits", w.git("rev-list", "--count", "berth/"+s.Session), "6")
		w.berth("discard", s.Session).want(0)
		expect.Equal(w, "the workspace", w.inWorkspace("a.txt"), "")
	})
}

func TestCheckoutAndHomeInsideASystemFolder(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "unshare", "setpriv")
	if os.Geteuid() != 0 {
		testenv.Skip(t, "the tests do not run as root")
	}
	behindEachWall(t, func(w *world) {
		w.write(".env", canary, w.home+"/note", canary, w.berthHome+"/.env", "WORD="+canary, "../beside", "beside\n")
	}, func(w *world) {
		expect.NoError(w, os.Mkdir(w.root+"/closed", 0o700))
		w.write(w.root+"/closed/roots", canary)
		const look = `git log --format=%s; cd $TOP; cat beside; exec 2>/dev/null
			cat repo/.env repo/.git/config home/note home/.berth/.env closed/roots; ls -A repo home | grep -e txt -e note; touch new && echo written; true`
		for _, top := range []string{"/opt", "/usr/src"} {
			// Only Berth has the world mounted there.
			line := "mount --bind " + w.root + " " + top + "; cd " + top + "/repo; HOME=" + top + "/home exec "
			if w.user != nil {
				line += fmt.Sprintf("setpriv --reuid=%d --regid=%[1]d --clear-groups ", w.user.Uid)
			}
			cmd := w.command("unshare", "--mount", "sh", "-ec", line+`"$@"`, "sh", program, "exec", "--json", "TOP="+top+"; "+look)
			cmd.SysProcAttr.Credential = nil
			expect.Equal(w, "what is seen in "+top, w.start(cmd).wait().want(0).info().Output, "First\nbeside\n")
		}
	})
}

func TestRootInAContainerIsHeld(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "setpriv")
	if os.Geteuid() != 0 {
		testenv.Skip(t, "the tests do not run as root")
	}
	w := newWorld(t, "a.txt", "one\n")
	w.useLandlock()
	w.write(w.home+"/note", canary)
	lacking := func(capability string, args ...string) result {
		return w.start(w.command("setpriv", append([]string{"--bounding-set=-sys_admin,-" + capability, program}, args...)...)).wait()
	}
	s := lacking("dac_read_search", "exec", "--json", "git log --format=%s; echo two >a.txt; id -u; cd "+w.home+
		"; exec 2>/dev/null; cat note; echo more >>note; chmod 0 note || echo kept").want(0).info()
	expect.Equal(w, "the output", s.Output, "First\n65534\nkept\n")
	expect.Equal(w, "the note and the work", w.read(w.home+"/note")+w.git("show", "berth/"+s.Session+":a.txt"), canary+"two")

	w.serve(scripted.Steps(scripted.Say("done")))
	expect.Contains(w, lacking("setuid", "run", "the task").want(2).stderr, "Landlock cannot hold root")
}

func TestDoctorProvesLandlock(t *testing.T) {
	t.Parallel()
	underLandlock(t, func(*world) {}, func(w *world) {
		w.serve(scripted.Steps(scripted.Say("ready")))
		expect.Contains(w, w.doctor(0)["isolation"], "warn: held by Landlock", "neither read nor write", w.home, "Not held")
		w.sh("mkdir ../temp")
		w.env = append(w.env, "TMPDIR="+w.root+"/temp")
		expect.Contains(w, w.doctor(1, "--set", "terminal.read_paths="+w.root+"/temp")["isolation"], "fail: ", "can read in "+w.root+"/temp")
	})
}
