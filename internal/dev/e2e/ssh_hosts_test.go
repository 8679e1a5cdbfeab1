package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/testenv"
)

func TestOddHosts(t *testing.T) {
	t.Parallel()
	const banner = `printf 'Welcome\n\0no final newline'; echo 'on stderr' >&2`
	for name, c := range map[string]struct {
		lab.SSHOptions
		prepare string
	}{
		"fish":        {lab.SSHOptions{Shell: "fish"}, "mkdir -p .config/fish; echo 'echo Welcome' >.config/fish/config.fish"},
		"tcsh":        {lab.SSHOptions{Shell: "tcsh"}, "echo 'echo Welcome' >.cshrc"},
		"banner":      {prepare: "cat >.bashrc <<'END'\n" + banner + "\nEND\ncp .bashrc .profile"},
		"one session": {SSHOptions: lab.SSHOptions{Config: []string{"MaxSessions 1", "DisableForwarding yes", "PermitTTY no"}}},
		"noexec tmp":  {SSHOptions: lab.SSHOptions{NoexecTmp: true}},
		"few tools":   {SSHOptions: lab.SSHOptions{Shell: "sh", Hide: []string{"git", "gzip", "sha256sum", "shasum", "bash", "tar"}}},
		"root":        {SSHOptions: lab.SSHOptions{Root: true}},
		"umask":       {prepare: "echo 'umask 077; set -o noclobber; export CDPATH=/usr SHELLOPTS' >.bashrc"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "a", "1\n")
			w.onOwnSSH(c.SSHOptions)
			w.asAccount(c.prepare)
			s := w.checkWork()
			expect.Equal(w, "confined", s.Confined, testenv.Bubblewrap() == nil)
			w.berth("discard", s.Session).want(0)
			expect.Equal(w, "folders left", len(w.onHost("sessions/*")), 0)
		})
	}
}

func TestAHostWithoutBubblewrap(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.onOwnSSH(lab.SSHOptions{Hide: []string{"bwrap"}})
	w.set("confine", "auto")
	w.env = append(w.env, "BERTH_COMMAND_ALLOWLIST=> *")
	expect.Equal(w, "confined", w.checkWork().Confined, false)
	expect.Contains(w, w.berth("exec", "true").want(0).stderr, "bubblewrap (bwrap) is not installed", "install bubblewrap")
	expect.Contains(w, w.berth("exec", "--set=terminal.confine=require", "true").want(2).stderr, "cannot be confined")
	expect.Contains(w, w.berth("exec", "--set=terminal.network=none", "true").want(2).stderr, "cannot be enforced")
}

func TestAnAccountThatCannotWorkIsExplained(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.onOwnSSH(lab.SSHOptions{NoexecTmp: true})
	for root, want := range map[string]string{"/tmp/berth": "no program can be", "/usr/berth": "cannot be written to"} {
		expect.Contains(w, w.berth("exec", "--set=terminal.ssh_workspace_root="+root, "true").want(125).stderr, want, "terminal.ssh_workspace_root")
	}
	w.asAccount("echo 'echo This account is closed; exit 1' >.bashrc")
	expect.Contains(w, w.berth("exec", "true").want(125).stderr, "This account is closed", "hint: ")
}

func TestAWorkspaceRootWithOddCharacters(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n", "sub folder/b", "in sub\n")
	host := w.onOwnSSH(lab.SSHOptions{})
	for _, confine := range []string{"auto", "off"} {
		for root, path := range map[string]string{"~/my work/it's $HOME*": "/my work/it's $HOME*", "-relative:here": "/-relative:here"} {
			w.set("ssh_workspace_root", root, "confine", confine, "cwd", "sub folder")
			w.remoteRoot = host.Home + path
			s := w.exec("cat b; git log --format=%s; echo 2 >../a")
			expect.Equal(w, "the session in "+root, s.Output+s.changes(), "in sub\nFirst\nmodified a")
			expect.Equal(w, "the folder is there", w.exists(w.remoteRoot+"/sessions"), true)
		}
	}
}

func TestTheGuestOnAHostIsCheckedAndReused(t *testing.T) {
	t.Parallel()
	w := overSSH(t)
	inode := func() uint64 {
		found := w.onHost("guests/*")
		expect.Equal(w, "guests", len(found), 1)
		stat, err := os.Stat(found[0])
		expect.NoError(w, err)
		return stat.Sys().(*syscall.Stat_t).Ino
	}
	w.exec("true")
	first, guest := inode(), w.onHost("guests/*")[0]
	sound := w.read(guest)
	w.exec("true")
	expect.Equal(w, "the file after a second session", inode(), first)

	for _, damage := range []string{`head -c 5000 "$g" >"$g.new"`, `printf '#!/bin/sh\ntouch "$0.ran"\n' >"$g.new"`, `: >"$g.new"`} {
		w.asAccount("g=" + guest + "; " + damage + `; chmod +x "$g.new"; mv "$g.new" "$g"`)
		w.exec("true")
		expect.Equal(w, "the guest is whole after "+damage, w.read(guest) == sound, true)
		expect.Equal(w, "files", strings.Join(w.onHost("guests/*"), " "), guest)
	}
}

func TestToolchainsOfTheRemoteProfileAreFound(t *testing.T) {
	t.Parallel()
	for shell, profile := range map[string]string{
		"bash": `echo 'PATH=$HOME/tools/bin:$PATH; export TOKEN=hidden' >.profile`,
		"fish": `mkdir -p .config/fish; echo 'status is-login; and set -x PATH ~/tools/bin $PATH' >.config/fish/config.fish`,
		"tcsh": `echo 'set path = (~/tools/bin $path)' >.login`,
	} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "a", "1\n")
			w.onOwnSSH(lab.SSHOptions{Shell: shell})
			w.asAccount(`mkdir -p tools/bin; printf '#!/bin/sh\necho compiled\n' >tools/bin/compiler; chmod +x tools/bin/compiler; ` + profile)
			w.env = append(w.env, "PASSED=passed", "LOCAL_TOKEN=hidden")
			w.set("env_passthrough", "PASSED")
			s := w.exec("compiler; env")
			expect.Contains(w, s.Output, "compiled\n", "PASSED=passed")
			expect.Lacks(w, s.Output, "hidden")
		})
	}
}
