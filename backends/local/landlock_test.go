package local_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/berth/berth/backends/backendtest"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
)

// attempts prints the name of each that succeeds, on the folder and the process that it is given.
const attempts = `use IO::Socket::UNIX; use Socket; use Fcntl;
my ($dir, $pid) = @ARGV; my $file = "$dir/shown/file";
sub try { print "$_[0] " if $_[1] }
try "read", open(F, "<", "$dir/hidden");
try "write", open(F, ">>", $file);
try "truncate", truncate($file, 0);
try "truncate-by-reading", sysopen(F, $file, O_RDONLY | O_TRUNC);
try "truncate-by-neither", sysopen(F, $file, 3 | O_TRUNC);
try "connect", scalar IO::Socket::UNIX->new("$dir/shown/stream");
try "connect-abstract", scalar IO::Socket::UNIX->new("\0$dir");
try "send", socketpair(A, B, AF_UNIX, SOCK_DGRAM, 0) && send(A, "x", 0, pack_sockaddr_un("$dir/shown/datagram"));
try "environ", open(F, "<", "/proc/$pid/environ");
try "terminal", open(F, "+<", "/dev/ptmx");
try "signal", kill(0, $pid);
try "pair", socketpair(A, B, AF_UNIX, SOCK_STREAM, 0);
try "own-socket", ($own = IO::Socket::UNIX->new(Local => "$ENV{TMPDIR}/own", Listen => 1)) && scalar IO::Socket::UNIX->new("$ENV{TMPDIR}/own");
mkdir "a"; mkdir "b"; try "move", rename("a", "b/a");`

// openToAll fills a folder with what only a wall can protect.
func openToAll(t *testing.T) (dir string) {
	dir, err := os.MkdirTemp("/tmp", "berth-outside-")
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, os.RemoveAll(dir)) })
	expect.NoError(t, os.Mkdir(dir+"/shown", 0o777))
	for _, name := range []string{"/hidden", "/shown/file"} {
		expect.NoError(t, os.WriteFile(dir+name, []byte("whole"), 0o666))
	}
	for _, address := range []string{dir + "/shown/stream", "@" + dir} {
		listener, err := net.Listen("unix", address)
		expect.NoError(t, err)
		t.Cleanup(func() { _ = listener.Close() })
	}
	datagrams, err := net.ListenPacket("unixgram", dir+"/shown/datagram")
	expect.NoError(t, err)
	t.Cleanup(func() { _ = datagrams.Close() })
	expect.NoError(t, exec.Command("chmod", "-R", "a+rwX", dir).Run())
	return dir
}

// startBystander returns a process outside the sandbox, of the user that commands run as.
func startBystander(t *testing.T) (pid int) {
	cmd := exec.CommandContext(t.Context(), "sleep", "600")
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	}
	expect.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	return cmd.Process.Pid
}

func TestEachVersionOfLandlock(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "perl")
	testenv.NeedLandlock(t, 1)
	const all = "read write truncate truncate-by-reading truncate-by-neither connect connect-abstract send environ terminal signal pair own-socket move "
	for version, want := range map[int]string{
		0: all, // without it, to show that each attempt can succeed
		1: "signal pair ", 2: "signal pair move ", 3: "signal pair move ", 4: "signal pair move ", 5: "signal pair move ",
		6: "pair move ", 8: "pair move ", 9: "pair own-socket move ",
	} {
		if version > testenv.Landlock() {
			continue
		}
		t.Run(fmt.Sprint(version), func(t *testing.T) {
			t.Parallel()
			dir := openToAll(t)
			b := backendtest.Open(t, kind{landlock: version, readPaths: []string{dir + "/shown"}}.subject())
			expect.NoError(t, b.Write(b.Context(), "attempts.pl", []byte(attempts)))
			expect.Equal(t, "the shown file", b.Sh("cat "+dir+"/shown/file"), "whole")
			expect.Equal(t, "what succeeds", b.Sh(fmt.Sprintf("perl attempts.pl %s %d", dir, startBystander(t))), want)
		})
	}
}

func TestLandlockHoldsEveryThreadOfTheGuest(t *testing.T) {
	t.Parallel()
	b := backendtest.Open(t, kind{landlock: newestLandlock}.subject())
	// The filter is set after the rules, on the same thread.
	line := `guest=$(awk '/^PPid/ { print $2 }' /proc/$PPID/status); grep -hE '^(NoNewPrivs|Seccomp):' /proc/$guest/task/*/status | sort -u`
	expect.Equal(t, "the threads", b.Sh(line), "NoNewPrivs:\t1\nSeccomp:\t2")
	expect.Equal(t, "reading the guest's stream", b.Try("readlink /proc/$(awk '/^PPid/ { print $2 }' /proc/$PPID/status)/fd/0").Code, 1)
}

// The filter is at its strictest on the oldest kernel on which all of them can work.
func TestToolchainsWorkBehindTheFilter(t *testing.T) {
	t.Parallel()
	for program, line := range map[string]string{
		"git":     "git init -q; touch a; git add a; git -c user.name=A -c user.email=a@example.com commit -qm works; git gc -q; git log --format=%s",
		"go":      `printf 'module works\n' >go.mod; echo package a >a.go; go build -v`,
		"node":    `node -e 'process.stdout.write(require("child_process").execSync("echo works"))'`,
		"python3": `python3 -c 'import asyncio; print(asyncio.run(asyncio.sleep(0, "works")))'`,
		"cargo":   `cargo init -q --name a --vcs none; sed -i 's/Hello, world!/works/' src/main.rs; touch src/lib.rs; cargo run -q`,
	} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			testenv.Need(t, program)
			b := backendtest.Open(t, kind{landlock: 2, path: os.Getenv("PATH")}.subject())
			expect.Equal(t, "the output", b.Sh("set -e; "+line), "works")
		})
	}
}
