package e2e

import (
	"fmt"
	"os"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/testenv"
)

func TestASessionOnAHostKeepsToItself(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	for name, options := range map[string]lab.SSHOptions{"user": {}, "root": {Root: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "a", "1\n")
			host := w.onOwnSSH(options)
			w.asAccount("echo canary >notes")
			w.exec("echo canary >theirs")
			const state = `cd .cache/berth; find guests repositories/*/objects -type f -exec cksum {} + | sort`
			before, other := w.asAccount(state), w.onHost("sessions/*/sandbox/workspace")[0]
			for _, mode := range []string{"profile", "real"} {
				s := w.exec(`objects=$(cat .git/objects/info/alternates); ls "$objects"/pack/*.pack >/dev/null; set +e; exec 2>/dev/null
					cat `+other+`/theirs; ls `+w.remoteRoot+`/sessions; touch `+w.remoteRoot+`/guests/planted "$objects/planted"
					for pack in "$objects"/pack/*; do chmod u+w "$pack"; echo more >>"$pack"; rm -f "$pack"; done; true`, "--set=terminal.home_mode="+mode)
				expect.Equal(w, "what is seen with a "+mode+" home", s.Output, "")
			}
			expect.Equal(w, "the shared files", w.asAccount(state), before)
			s := w.exec("! cat " + host.Home + "/notes 2>/dev/null")
			expect.Equal(w, "confined", s.Confined, true)
		})
	}
}

func TestOtherAccountsCannotEnterASessionsFolder(t *testing.T) {
	t.Parallel()
	w := overSSH(t)
	w.asAccount("mkdir -m 755 " + w.remoteRoot)
	w.exec("true")
	for _, dir := range w.onHost("*") {
		stat, err := os.Stat(dir)
		expect.NoError(w, err)
		expect.Equal(w, "the mode of "+dir, stat.Mode().Perm(), 0o700)
	}
	expect.Equal(w, "folders", len(w.onHost("*")), 3)
}

func TestHomeAndNetworkOnAHost(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	w := overSSH(t)
	w.exec("echo spoilt >~/cache")
	expect.Equal(w, "the next session's home", w.exec("ls -A ~").Output, "")
	expect.Equal(w, "the real home", w.exec(`echo "$HOME"`, "--set=terminal.home_mode=real").Output, w.host.Home+"\n")

	// The one server in reach is the host's own.
	reach := fmt.Sprintf("if (: </dev/tcp/127.0.0.1/%d) 2>/dev/null; then echo reached; fi", w.host.Port)
	expect.Equal(w, "with a network", w.exec(reach, "--set=terminal.network=open").Output, "reached\n")
	s := w.exec(reach, "--set=terminal.network=none")
	expect.Equal(w, "without one, also on resuming", s.Output+w.again(s, reach).Output, "")
}

func TestLandlockHoldsASessionOnAHost(t *testing.T) {
	t.Parallel()
	testenv.NeedLandlock(t, 1)
	for name, root := range map[string]bool{"user": false, "root": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "a", "1\n")
			host := w.onOwnSSH(lab.SSHOptions{Root: root, Hide: []string{"bwrap"}})
			w.set("confine", "auto")
			w.asAccount("echo canary >notes")
			w.exec("echo canary >theirs")
			const state = `cat notes; cd .cache/berth; find guests repositories/*/objects -type f -exec cksum {} + | sort`
			before, other := w.asAccount(state), w.onHost("sessions/*/sandbox/workspace")[0]
			s := w.exec(`objects=$(cat .git/objects/info/alternates); git log --format=%s; echo 2 >a; set +e; exec 2>/dev/null
				cat ` + other + `/theirs ` + host.Home + `/notes; ls ` + w.remoteRoot + `/sessions; echo more >>` + host.Home + `/notes
				touch ` + w.remoteRoot + `/guests/planted "$objects/planted"; for pack in "$objects"/pack/*; do echo more >>"$pack"; rm -f "$pack"; done; true`)
			expect.Equal(w, "what is seen", s.Output, "First\n")
			expect.Equal(w, "confined", s.Confined, false)
			expect.Equal(w, "the work", w.git("show", "berth/"+s.Session+":a"), "2")
			expect.Equal(w, "the account's files", w.asAccount(state), before)
			expect.Contains(w, w.doctor(1)["isolation"], "warn: held by Landlock", host.Home)
		})
	}
}
