package e2e

import (
	"net"
	"os"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

// overSSH returns a world on the shared host, whose file a holds 1.
func overSSH(t *testing.T) *world {
	t.Helper()
	w := newWorld(t, "a", "1\n")
	w.onSSH()
	return w
}

func (w *world) hostFingerprint() string {
	w.Helper()
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(w.read(w.host.HostKey + ".pub")))
	expect.NoError(w, err)
	return ssh.FingerprintSHA256(key)
}

// answer runs a line on a terminal, and presses keys once question is there.
func (w *world) answer(question, keys string, code int, arguments ...string) string {
	w.Helper()
	shown, keyboard, finish := w.onTerminal(arguments...)
	w.until(question, func() bool { return strings.Contains(shown.String(), question) })
	w.press(keyboard, keys)
	return finish(code)
}

func TestAnUnknownHostIsAskedAbout(t *testing.T) {
	t.Parallel()
	w := overSSH(t)
	known := w.home + "/.ssh/known_hosts"
	expect.NoError(w, os.Remove(known))
	const question = "(yes/no)"
	expect.Contains(w, w.berth("exec", "true").want(125).stderr, w.hostFingerprint(), "hint: ", "accept-new")
	expect.Contains(w, w.answer(question, ctrlC, 130, "exec", "true"), w.hostFingerprint(), "interrupted")
	expect.Contains(w, w.answer(question, "no\r", 125, "exec", "true"), "was not accepted")
	expect.Equal(w, "anything was noted or sent", w.exists(known) || w.exists(w.remoteRoot), false)
	expect.Equal(w, "why the session ended", *w.show("last").StopReason, "sandbox_error")

	expect.Contains(w, w.answer(question, "yes\r", 0, "exec", "echo ran$((1+1))"), "ran2\r\n")
	w.exec("true")

	expect.NoError(w, os.Remove(known))
	w.reachHostAt(w.host.Port, "StrictHostKeyChecking accept-new")
	w.exec("true")
	expect.Contains(w, w.read(known), strings.TrimSpace(w.read(w.host.HostKey+".pub")))
}

func TestAChangedHostKeyIsAlwaysRefused(t *testing.T) {
	t.Parallel()
	w := overSSH(t)
	w.write(w.home+"/.ssh/known_hosts", "lab "+w.read(w.host.Key+".pub"))
	w.reachHostAt(w.host.Port, "StrictHostKeyChecking accept-new")
	_, _, finish := w.onTerminal("exec", "true")
	expect.Contains(w, finish(125), "has changed", w.hostFingerprint(), "ssh-keygen -R")
	expect.Equal(w, "anything was sent", w.exists(w.remoteRoot), false)
}

func TestAPassphraseIsAskedForOnceAndNotShown(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "ssh-keygen")
	w := overSSH(t)
	w.sh("ssh-keygen -q -p -a 1 -N 'very private' -f ~/.ssh/lab")
	expect.Contains(w, w.berth("exec", "true").want(125).stderr, "passphrase", "hint: ")
	w.serve(scripted.Steps(scripted.Say("ready")))
	// Doctor and prune log in more than once. A second question would meet the Ctrl-D.
	for _, arguments := range [][]string{{"exec", "true"}, {"doctor"}, {"exec", "true"}, {"prune"}} {
		shown := w.answer("Passphrase for", "very private\r\x04", 0, arguments...)
		expect.Lacks(w, shown, "private")
	}
}

func TestAnAgentLogsInAndIsNeverForwarded(t *testing.T) {
	t.Parallel()
	w := overSSH(t)
	key, err := ssh.ParseRawPrivateKey([]byte(w.read(w.host.Key)))
	expect.NoError(w, err)
	keys := agent.NewKeyring()
	expect.NoError(w, keys.Add(agent.AddedKey{PrivateKey: key}))
	listener, err := net.Listen("unix", w.root+"/agent.sock")
	expect.NoError(w, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go agent.ServeAgent(keys, conn) //nolint:errcheck // it ends with its client
		}
	}()
	expect.NoError(w, os.Remove(w.home+"/.ssh/lab"))
	w.env = append(w.env, "SSH_AUTH_SOCK="+listener.Addr().String())
	w.reachHostAt(w.host.Port, "ForwardAgent yes")
	w.set("confine", "off")
	// The guest's environment, and the keeper's, are as sshd made them.
	s := w.exec(`env; pid=$$; while [ "$pid" -gt 1 ]; do tr '\0' '\n' </proc/$pid/environ || true; pid=$(ps -o ppid= -p $pid | tr -d ' '); done 2>/dev/null`)
	expect.Contains(w, s.Output, "SSH_CONNECTION=")
	expect.Lacks(w, s.Output, "SSH_AUTH_SOCK")
}

func TestAHostBehindAJumpHost(t *testing.T) {
	t.Parallel()
	w := overSSH(t)
	w.write(w.home+"/.ssh/hosts", strings.Replace(w.read(w.home+"/.ssh/config"), "Host lab", "Host lab gate", 1),
		w.home+"/.ssh/config", "Include hosts\nHost lab\nProxyJump gate\n")
	w.checkWork()
}

func TestAHostFromSettingsAlone(t *testing.T) {
	t.Parallel()
	w := overSSH(t)
	expect.NoError(w, os.Rename(w.home+"/.ssh", w.root+"/keys"))
	w.set("backend", "", "ssh_host", "")
	expect.Contains(w, w.berth("exec", "--backend=ssh", "true").want(2).stderr, "terminal.ssh_host")
	s := w.exec("echo 2 >a", "--backend=ssh", "--set=terminal.ssh_host=127.0.0.1", "--set=terminal.ssh_port="+strconv.Itoa(w.host.Port),
		"--set=terminal.ssh_user="+w.host.User, "--set=terminal.ssh_key=../keys/lab", "--set=terminal.ssh_known_hosts="+w.host.KnownHosts)
	expect.Equal(w, "on resuming from another folder, with no flag", w.in(w.home).again(s, "whoami; cat a").Output, w.host.User+"\n2\n")
}

// forSystemSSH names the key and the known hosts in the settings, since ssh takes ~ from the account and not from HOME.
func (w *world) forSystemSSH() {
	w.Helper()
	testenv.Need(w, "ssh")
	w.write(w.home+"/.ssh/config", strings.ReplaceAll(w.read(w.home+"/.ssh/config"), "~", w.home))
	w.set("ssh_known_hosts", w.home+"/.ssh/known_hosts")
}

func TestTheSystemsSSHTakesOverWhereItIsNeeded(t *testing.T) {
	t.Parallel()
	w := overSSH(t)
	w.reachHostAt(w.host.Port, "KnownHostsCommand /bin/cat "+w.root+"/hosts")
	w.forSystemSSH()
	expect.NoError(w, os.Rename(w.home+"/.ssh/known_hosts", w.root+"/hosts"))
	w.checkWork()
	w.serve(scripted.Steps(scripted.Say("ready")))
	expect.Contains(w, w.berth("doctor").want(0).stdout, "transport", "system (", "KnownHostsCommand")
	refusal := w.berth("exec", "--set=terminal.ssh_transport=builtin", "true").want(2).stderr
	expect.Contains(w, refusal, "KnownHostsCommand", ".ssh/config:2", "hint: set terminal.ssh_transport to auto")
}

func TestASessionKeepsItsTransport(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "ssh-keygen")
	w := overSSH(t)
	w.forSystemSSH()
	s := w.exec("true", "--set=terminal.ssh_transport=system")
	w.sh("ssh-keygen -q -p -a 1 -N 'very private' -f ~/.ssh/lab")
	expect.Contains(w, w.berth("exec", "-r", s.Session, "true").want(125).stderr, "Permission denied (publickey)")
	// These are ssh's words, and not the builtin transport's.
	const question = "Enter passphrase for key"
	expect.Lacks(w, w.answer(question, "very private\r", 0, "exec", "-r", s.Session, "true"), "private")
	w.answer(question, "very private\r", 0, "discard", s.Session)
}

func TestALoginLinkIsShownToARunThatNobodyAttends(t *testing.T) {
	t.Parallel()
	for _, transport := range []string{"builtin", "system"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "a", "1\n")
			holding, follow, err := lab.SSHHolding(w.root)
			expect.NoError(w, err)
			w.onOwnSSH(lab.SSHOptions{Config: holding})
			w.forSystemSSH()
			w.set("ssh_transport", transport)
			run := w.spawn("exec", "--json", "true")
			w.until("the link", func() bool { return strings.Contains(run.stderr.String(), lab.SSHLink) })
			expect.NoError(w, follow())
			expect.Lacks(w, run.wait().want(0).stderr, "\x1b")
		})
	}
}
