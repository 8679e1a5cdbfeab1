package lab_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/testenv"
)

func sshNeed(t *testing.T) {
	t.Helper()
	testenv.Need(t, "ssh")
	testenv.NeedServer(t, lab.SSHMissing)
}

func sshStart(t *testing.T, options lab.SSHOptions) *lab.SSH {
	t.Helper()
	sshNeed(t)
	server, err := lab.StartSSH(options)
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, server.Close()) })
	return server
}

// sshRun returns all that OpenSSH's own client prints, whether or not the command fails.
func sshRun(s *lab.SSH, args ...string) string {
	output, _ := exec.Command("ssh", append([]string{
		"-F", "none", "-i", s.Key, "-p", strconv.Itoa(s.Port), "-o", "UserKnownHostsFile=" + s.KnownHosts,
		"-o", "BatchMode=yes", "-o", "IdentityAgent=none", s.User + "@127.0.0.1",
	}, args...)...).CombinedOutput()
	return string(output)
}

func TestSSHAccounts(t *testing.T) {
	t.Parallel()
	for user, root := range map[string]bool{"lab": false, "root": true} {
		s := sshStart(t, lab.SSHOptions{Root: root})
		expect.Equal(t, "account", sshRun(s, "id -un; id -u; pwd; ls -A; echo kept >file"), fmt.Sprintf("%s\n%d\n%s\n", user, s.UID, s.Home))
		text, err := os.ReadFile(filepath.Join(s.Home, "file"))
		expect.NoError(t, err)
		expect.Equal(t, "file", string(text), "kept\n")
		expect.Contains(t, sshRun(s, "-s", "sftp"), "subsystem request failed")
	}
}

func TestSSHAwkwardMachine(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "tcsh", "gzip")
	s := sshStart(t, lab.SSHOptions{Shell: "tcsh", Hide: []string{"gzip", "no-such-program"}, NoexecTmp: true, Config: []string{"SetEnv FROM=config"}})
	expect.Equal(t, "shell and config", sshRun(s, "echo $shell:t $FROM"), "tcsh config\n")
	expect.Equal(t, "hidden", sshRun(s, "sh -c 'command -v gzip || test -e /bin/gzip || echo gone'"), "gone\n")
	expect.Contains(t, sshRun(s, "cp /bin/echo /tmp; /tmp/echo"), "Permission denied")
	expect.Equal(t, "from home", sshRun(s, "cp /bin/echo .; ./echo runs"), "runs\n")
}

func TestSSHAccountCanUseBubblewrap(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	s := sshStart(t, lab.SSHOptions{Hide: []string{"gzip"}, NoexecTmp: true})
	expect.Equal(t, "output", sshRun(s, "bwrap --unshare-all --ro-bind / / --proc /proc --dev /dev --bind ~ ~ sh -c 'touch x; ls'"), "x\n")
}

func TestSSHReportsABadConfig(t *testing.T) {
	t.Parallel()
	sshNeed(t)
	_, err := lab.StartSSH(lab.SSHOptions{Config: []string{"NoSuchKeyword yes"}})
	expect.Contains(t, fmt.Sprint(err), "NoSuchKeyword")
}

// sshLeaveProcess starts a daemon that holds a lock on the file returned.
func sshLeaveProcess(t *testing.T, s *lab.SSH) string {
	t.Helper()
	expect.Equal(t, "output", sshRun(s, "exec 9>lock; flock 9; setsid sleep 600 >/dev/null 2>&1 </dev/null &"), "")
	return filepath.Join(s.Home, "lock")
}

func sshOpenLock(t *testing.T, path string) (held func() bool) {
	t.Helper()
	file, err := os.Open(path)
	expect.NoError(t, err)
	t.Cleanup(func() { _ = file.Close() })
	held = func() bool { return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil }
	expect.Equal(t, "the daemon runs", held(), true)
	return held
}

func TestSSHCloseLeavesNothing(t *testing.T) {
	t.Parallel()
	s := sshStart(t, lab.SSHOptions{})
	held := sshOpenLock(t, sshLeaveProcess(t, s))
	expect.NoError(t, s.Close())
	expect.Equal(t, "the daemon runs", held(), false)
	_, err := os.Stat(filepath.Dir(s.Home))
	expect.Equal(t, "the folder is gone", os.IsNotExist(err), true)
}

func TestSSHEndsWithItsOwner(t *testing.T) {
	t.Parallel()
	sshNeed(t)
	if os.Getenv("SSH_OWNER") != "" {
		_, _ = fmt.Fprintln(os.Stdout, sshLeaveProcess(t, sshStart(t, lab.SSHOptions{})))
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	owner := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestSSHEndsWithItsOwner$")
	owner.Env = append(os.Environ(), "SSH_OWNER=1")
	_, err := owner.StdinPipe()
	expect.NoError(t, err)
	output, err := owner.StdoutPipe()
	expect.NoError(t, err)
	expect.NoError(t, owner.Start())
	lock, err := bufio.NewReader(output).ReadString('\n')
	expect.NoError(t, err)
	lock = strings.TrimSpace(lock)
	held := sshOpenLock(t, lock)

	expect.NoError(t, owner.Process.Kill())
	expect.Contains(t, fmt.Sprint(owner.Wait()), "killed")
	for tick := time.Tick(5 * time.Millisecond); ; <-tick {
		if _, err := os.Stat(filepath.Dir(filepath.Dir(lock))); err != nil {
			break
		}
	}
	expect.Equal(t, "the daemon runs", held(), false)
}

// sshRelayed returns a relay to a unix socket, and a function that connects through it.
func sshRelayed(t *testing.T, delay time.Duration) (*lab.Relay, func() (client, server net.Conn)) {
	t.Helper()
	listener, err := net.Listen("unix", filepath.Join(t.TempDir(), "s"))
	expect.NoError(t, err)
	relay, err := lab.StartRelay(listener.Addr().String(), delay)
	expect.NoError(t, err)
	t.Cleanup(func() { _, _ = relay.Close(), listener.Close() })
	return relay, func() (net.Conn, net.Conn) {
		client, err := net.Dial("tcp", fmt.Sprintf("127.0.0.1:%d", relay.Port()))
		expect.NoError(t, err)
		server, err := listener.Accept()
		expect.NoError(t, err)
		t.Cleanup(func() { _, _ = client.Close(), server.Close() })
		return client, server
	}
}

func sshSend(t *testing.T, conn net.Conn, text string) {
	t.Helper()
	_, err := io.WriteString(conn, text)
	expect.NoError(t, err)
	expect.NoError(t, conn.(interface{ CloseWrite() error }).CloseWrite())
}

func sshRest(conn net.Conn) string {
	text, _ := io.ReadAll(conn) // a reset is an end too
	return string(text)
}

func TestRelayCarriesAndCounts(t *testing.T) {
	t.Parallel()
	relay, connect := sshRelayed(t, 10*time.Millisecond)
	client, server := connect()
	sshSend(t, client, "question")
	expect.Equal(t, "there", sshRest(server), "question")
	sshSend(t, server, "answer")
	expect.Equal(t, "back", sshRest(client), "answer")
	expect.Equal(t, "counts", [2]int64{relay.Sent(), relay.Received()}, [2]int64{8, 6})
}

func TestRelayHoldsDataForTheDelay(t *testing.T) {
	t.Parallel()
	relay, connect := sshRelayed(t, time.Hour)
	client, server := connect()
	sshSend(t, client, "late")
	expect.NoError(t, server.SetReadDeadline(time.Now().Add(50*time.Millisecond)))
	expect.Equal(t, "arrived", sshRest(server), "")
	expect.NoError(t, relay.Close())
}

func TestRelayFaults(t *testing.T) {
	t.Parallel()
	relay, connect := sshRelayed(t, 0)
	frozenClient, frozenServer := connect()
	relay.Freeze()
	sshSend(t, frozenClient, "lost")

	client, server := connect()
	sshSend(t, client, "new")
	expect.Equal(t, "a later connection", sshRest(server), "new")
	expect.NoError(t, frozenServer.SetReadDeadline(time.Now().Add(50*time.Millisecond)))
	_, err := frozenServer.Read(make([]byte, 1))
	expect.Equal(t, "neither data nor the close arrived", os.IsTimeout(err), true)

	relay.Cut()
	expect.Equal(t, "after the cut", sshRest(client)+sshRest(frozenClient), "")

	relay.Refuse(true)
	refused, err := net.Dial("tcp", client.RemoteAddr().String())
	if err == nil {
		defer refused.Close()
		_, err = refused.Read(make([]byte, 1))
	}
	expect.Contains(t, fmt.Sprint(err), "reset")
	relay.Refuse(false)
	client, server = connect()
	sshSend(t, client, "again")
	expect.Equal(t, "after refusing", sshRest(server), "again")
}
