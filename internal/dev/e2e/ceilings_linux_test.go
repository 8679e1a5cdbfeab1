package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

// underEachCeiling runs a parallel subtest for each wall on local, as the tests' own user and as an
// ordinary one, and for ssh. As root, the first kind gets a cgroup and the others the watchdog alone.
func underEachCeiling(t *testing.T, test func(w *world)) {
	for _, name := range []string{"bubblewrap", "landlock", "none", "bubblewrap as a user", "landlock as a user", "none as a user", "ssh"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(worldBehind(t, name))
		})
	}
}

func worldBehind(t *testing.T, name string) *world {
	testenv.Need(t, "perl")
	w := newWorld(t, "a", "1\n")
	w.set("timeout", "60")
	wall, asUser := strings.CutSuffix(name, " as a user")
	switch wall {
	case "bubblewrap":
		testenv.NeedBubblewrap(t)
	case "landlock":
		testenv.NeedLandlock(t, 1)
		w.env = append(w.env, "PATH="+testenv.BreakBubblewrap(t, w.root+"/broken")+":/usr/bin:/bin")
		w.set("confine", "auto")
	case "none":
		w.set("confine", "off")
	case "ssh":
		w.onSSH()
	}
	if asUser {
		w.asOrdinaryUser()
	}
	return w
}

// holding is a command that writes to so many MiB of memory, and then sleeps for some seconds.
func holding(mebibytes, seconds int) string {
	return fmt.Sprintf(`perl -e 'vec($x, $ARGV[0] << 20, 8) = 1; sleep $ARGV[1]' %d %d`, mebibytes, seconds)
}

func waitForJob(job int) scripted.Reply {
	return scripted.Use("process", args{"action": "wait", "session_id": fmt.Sprint("proc_", job)})
}

func inBackground(command string) scripted.Reply {
	return scripted.Use("terminal", args{"command": command, "background": true})
}

func TestTheCeilingOnMemory(t *testing.T) {
	t.Parallel()
	underEachCeiling(t, func(w *world) {
		w.set("container_memory", "96")
		reserve := fmt.Sprintf(`perl -e 'syscall(%d, 0, 1 << 36, 3, %d, -1, 0) == -1 and die $!; select undef, undef, undef, 0.2; print "reserved"'`,
			unix.SYS_MMAP, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
		const forks = `perl -e 'vec($x, 40 << 20, 8) = 1; fork or last for 1..4; select undef, undef, undef, 0.2; 1 while wait > 0'`
		s, told := w.play([]scripted.Reply{
			terminal("echo 2 >a; " + holding(200, 600)),
			terminal("sh -c 'kill -9 $$'"),
			terminal(reserve + " && " + forks),
			inBackground(holding(200, 600)), waitForJob(1),
			scripted.Use("process", args{"action": "list"}),
		}, "--set", "approvals.mode=off")
		expect.Contains(w, told[0], "exit code 137", "ran out of memory", "96 MiB")
		expect.Lacks(w, told[0]+told[1], "lost", "background")
		expect.Lacks(w, told[1], "memory")
		expect.Equal(w, "address space and shared pages", told[2], "reserved\n[exit code 0]")
		expect.Contains(w, told[4], "exit code 137", "ran out of memory")
		expect.Contains(w, told[5], "ran out of memory")
		expect.Equal(w, "changes", s.changes(), "modified a")
		expect.Contains(w, w.berth("exec", holding(200, 600)).want(137).stderr, "ran out of memory", "terminal.container_memory")
	})
}

func TestMemoryOutsideProcessesCounts(t *testing.T) {
	t.Parallel()
	w := worldBehind(t, "bubblewrap as a user")
	w.set("container_memory", "96")
	for _, line := range []string{
		"head -c 40M /dev/zero >/tmp/file; " + holding(70, 600),
		fmt.Sprintf(`perl -e '$name = "m"; open F, ">&=", syscall(%d, $name, 0); print F "x" x (1 << 20) for 1..150; sleep 600'`, unix.SYS_MEMFD_CREATE),
		fmt.Sprintf(`perl -e 'syscall(%d, 0, 150 << 20, 3, %d, -1, 0); sleep 600'`, unix.SYS_MMAP, unix.MAP_SHARED|unix.MAP_ANONYMOUS|unix.MAP_POPULATE),
		"unshare -Urm sh -c 'mount -t tmpfs own /var/tmp && head -c 150M /dev/zero >/var/tmp/file && sleep 600'",
	} {
		expect.Contains(t, w.berth("exec", line).want(137).stderr, "ran out of memory")
	}
	const segments = `perl -e 'shmwrite(shmget(0, 1 << 20, 0600), "x", 0, 1 << 20) for 1..150; sleep 600'`
	_, told := w.play(terminals(segments, "sleep 0.2; echo works"))
	expect.Contains(t, told[0], "exit code 137", "temporary files")
	expect.Equal(t, "the next command", told[1], "works\n[exit code 0]")
}

func TestTheCeilingOnProcesses(t *testing.T) {
	t.Parallel()
	underEachCeiling(t, func(w *world) {
		w.set("max_processes", "60")
		many := func(n int) string {
			return fmt.Sprintf(`perl -e 'fork or last for 1..%d; syswrite STDOUT, "started" if $$ == $ENV{FIRST}; sleep 600' %s`, n, w.marker())
		}
		other := w.spawn("exec", "export FIRST=$$; exec "+many(30))
		w.until("the other session's processes", func() bool { return other.stdout.String() != "" })
		_, told := w.play(terminals(
			`perl -e 'fork or last for 1..30; select undef, undef, undef, 0.3; 1 while wait > 0'`, many(100), "echo works",
		), "--set", "approvals.mode=off")
		expect.Equal(w, "beside another session", told[0], "[exit code 0]")
		expect.Contains(w, told[1], "exit code 137", "limit of 60 processes")
		expect.Equal(w, "the next command", told[2], "works\n[exit code 0]")
		other.kill()
		w.untilNoProcesses(w.marker())
	})
}

func TestTheKernelRefusesProcessesUnderBubblewrap(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"bubblewrap", "bubblewrap as a user"} {
		w := worldBehind(t, name)
		w.set("max_processes", "40")
		if name != "bubblewrap" { // root has a cgroup for this
			expect.Equal(t, "the first command's limit", w.exec("ulimit -Hu").Output, "168\n")
		}
		const line = `ulimit -u unlimited; perl -e 'for (1..400) { $pid = fork; defined $pid or last; $pid or sleep 600 and exit; syswrite STDOUT, "." }; sleep 600'`
		run := w.berth("exec", line).want(137)
		expect.Contains(t, run.stderr, "limit of 40 processes")
		if len(run.stdout) > 40+128 {
			t.Errorf("%s: %d processes have started", name, len(run.stdout))
		}
	}
}

func TestTheCeilingOnTemporaryFiles(t *testing.T) {
	t.Parallel()
	underEachCeiling(t, func(w *world) {
		w.set("container_memory", "96")
		const fill = `head -c 120M /dev/zero >"${TMPDIR:-/tmp}/large" && sleep 600`
		_, told := w.play(terminals(fill, `rm -f "${TMPDIR:-/tmp}/large"; echo works`), "--set", "approvals.mode=off")
		expect.Contains(w, told[0], "limit", "terminal.container_memory")
		expect.Lacks(w, told[0], "exit code 0", "lost")
		expect.Equal(w, "the next command", told[1], "works\n[exit code 0]")
	})
}

func physicalMemory(t *testing.T) int64 {
	var info unix.Sysinfo_t
	expect.NoError(t, unix.Sysinfo(&info))
	return int64(info.Totalram) * int64(info.Unit)
}

func TestAllTemporaryFoldersFitInThreeQuartersOfTheRAM(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"bubblewrap", "bubblewrap as a user", "ssh"} {
		w := worldBehind(t, name)
		sizes := w.exec(`grep ' tmpfs rw' /proc/mounts | while read -r _ dir _; do [ ! -d "$dir" ] || stat -f -c '%b %S' "$dir"; done`).Output
		var sum int64
		for line := range strings.Lines(sizes) {
			var blocks, size int64
			_, err := fmt.Sscan(line, &blocks, &size)
			expect.NoError(t, err)
			sum += blocks * size
		}
		if ram := physicalMemory(t); sum < ram/2 || sum > ram*3/4 {
			t.Errorf("%s: the temporary folders hold %d bytes, with %d of RAM", name, sum, ram)
		}
	}
}

func TestAFullRunFolderStopsNoCommand(t *testing.T) {
	t.Parallel()
	w := worldBehind(t, "bubblewrap")
	w.set("container_memory", "96")
	_, told := w.play(terminals("head -c 20M /dev/zero >/run/large", "echo works"))
	expect.Contains(t, told[0], "/run is full")
	expect.Equal(t, "the next command", told[1], "works\n[exit code 0]")
}

func TestTheLimitOfAFolderThatHasRoomAgainIsTold(t *testing.T) {
	t.Parallel()
	w := worldBehind(t, "bubblewrap")
	w.set("container_memory", "128")
	_, told := w.play(terminals("fallocate -l 100M /tmp/x", "head -c 300M /dev/zero >/tmp/a; rm /tmp/a", "false"), "--set", "approvals.mode=off")
	expect.Contains(t, told[0], "/tmp 64 MiB", "terminal.container_memory")
	expect.Contains(t, told[1], "/tmp 64 MiB", "terminal.container_memory")
	expect.Lacks(t, told[2], "/tmp")
}

func TestTheCeilingOnCPU(t *testing.T) {
	t.Parallel()
	underEachCeiling(t, func(w *world) {
		w.set("container_cpu", "0.2")
		// A busy machine makes the command slower still, so only a missing limit fails this.
		const spin = `begun=$(date +%s%N); perl -e '1 until (times)[0] + (times)[1] > 0.5'; echo $((($(date +%s%N) - begun) / 1000000))`
		milliseconds, err := strconv.Atoi(strings.TrimSpace(w.exec(spin).Output))
		expect.NoError(w, err)
		if milliseconds < 1200 {
			w.Errorf("half a second of CPU took %d ms at a fifth of a core", milliseconds)
		}
	})
}

func TestOnlyBerthsOwnSettingsSetTheCeilings(t *testing.T) {
	t.Parallel()
	onBackends(t, []string{"local", "ssh"}, []string{"a", "1\n"}, func(w *world) {
		w.serve(inTurn(scripted.Say("ready")))
		usual := fmt.Sprintf("memory: %d MiB", physicalMemory(w.T)>>20*3/4)
		processes := fmt.Sprint("processes and threads: ", max(4096, 128*runtime.NumCPU()))
		expect.Contains(w, w.doctor(0)["ceilings"], "ok: ", usual, processes, "CPU: no limit", "temporary files: ", "disk: ")

		hermes := w.home + "/.hermes/config.yaml"
		w.write(hermes, "terminal:\n  container_memory: 40\n", w.home+"/.hermes/.env", "TERMINAL_CONTAINER_CPU=0.5\n")
		expect.Contains(w, w.doctor(0)["ceilings"], usual, "CPU: no limit", "container_memory is Hermes's", "container_cpu is Hermes's")
		w.berth("--config", hermes, "exec", holding(60, 1)).want(0)
		s := w.exec("true")
		expect.NoError(w, os.Remove(hermes))
		w.berth("exec", "-r", s.Session, holding(60, 1)).want(0)

		w.berth("config", "set", "terminal.container_memory", "48").want(0)
		expect.Contains(w, w.doctor(0, "--set", "terminal.container_cpu=0.5")["ceilings"], "memory: 48 MiB, held by", "CPU: 0.5 cores, held by")
		expect.Contains(w, w.doctor(0, "--set", "terminal.container_memory=0")["ceilings"], "memory: no limit")
		s = w.exec("true")
		w.berth("config", "unset", "terminal.container_memory").want(0)
		expect.Contains(w, w.berth("exec", "-r", s.Session, holding(100, 600)).want(137).stderr, "48 MiB")

		for _, small := range []string{"container_memory=1", "container_cpu=0.001", "max_processes=2"} {
			key, _, _ := strings.Cut(small, "=")
			expect.Contains(w, w.berth("exec", "--set", "terminal."+small, "true").want(2).stderr, key, "hint: ")
		}
	})
}

func TestAKilledBerthLeavesNoCgroup(t *testing.T) {
	t.Parallel()
	w := worldBehind(t, "none")
	run := w.spawn("exec", "cat /proc/self/cgroup; echo ready; "+w.hang())
	w.until("the command", func() bool { return strings.Contains(run.stdout.String(), "ready") })
	var dirs []string
	for _, line := range strings.Fields(run.stdout.String()) {
		if fields := strings.SplitN(line, ":", 3); strings.Contains(line, "/berth-") {
			dirs = append(dirs, filepath.Join("/sys/fs/cgroup", fields[1], strings.TrimSuffix(fields[2], "/sandbox")))
			expect.Equal(t, "the cgroup exists", w.exists(dirs[len(dirs)-1]), true)
		}
	}
	run.kill()
	if len(dirs) == 0 {
		testenv.Skip(t, "this user cannot make cgroups")
	}
	for _, dir := range dirs {
		w.until("the end of "+dir, func() bool { return !w.exists(dir) })
	}
}
