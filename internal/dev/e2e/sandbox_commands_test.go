package e2e

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

// confinedAndNot runs a test with each setting of terminal.confine. With auto, Landlock stands in.
func confinedAndNot(t *testing.T, test func(*world)) {
	t.Helper()
	for _, confine := range []string{"require", "auto", "off"} {
		t.Run(confine, func(t *testing.T) {
			t.Parallel()
			if confine == "require" {
				testenv.NeedBubblewrap(t)
			}
			w := newWorld(t, "a.txt", "one\n")
			w.env = append(w.env, "BERTH_TERMINAL_CONFINE="+confine, "BERTH_APPROVALS_MODE=off")
			if confine == "auto" {
				w.useLandlock()
			}
			test(w)
		})
	}
}

// escapingTree starts processes that try to get away, says "so far" once all of
// them run, and waits. Each holds the FIFO "alive" open.
const escapingTree = `mkfifo alive; exec 9<>alive
stay='echo >>started; exec sleep 600'
: >started; sh -c "$stay" & setsid sh -c "$stay" & (env -i setsid /bin/sh -c "trap '' TERM; $stay" &)
until [ $(wc -l <started) = 3 ]; do sleep 0.01; done
echo so far; : >ready; sleep 600`

// inWorkspace returns the host's path of a file in the only sandbox, or nothing.
func (w *world) inWorkspace(name string) string {
	found, _ := filepath.Glob(w.berthHome + "/*/*/sandbox/workspace/" + name)
	return strings.Join(found, "")
}

// treeLives reports whether anything that escapingTree started is left.
func (w *world) treeLives() bool {
	w.Helper()
	fifo, err := os.OpenFile(w.inWorkspace("alive"), os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if os.IsNotExist(err) {
		w.Fatal("the command did not start")
	}
	return err == nil && fifo.Close() == nil
}

func (w *world) awaitTree() {
	w.Helper()
	w.until("the command", func() bool { return w.inWorkspace("ready") != "" })
	expect.Equal(w, "the tree lives at first", w.treeLives(), true)
}

func TestExecTimeoutEndsTheTree(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "setsid")
	confinedAndNot(t, func(w *world) {
		r := w.berth("--set", "terminal.timeout=3", "exec", "--", escapingTree).want(124)
		expect.Contains(w, r.stdout, "so far")
		expect.Equal(w, "the tree lives", w.treeLives(), false)
	})
}

func TestCtrlCEndsTheTree(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "setsid")
	confinedAndNot(t, func(w *world) {
		w.serve(scripted.Steps(terminal(escapingTree), scripted.Say("done")))
		cmd := w.command(program, "run", "--json", "the task")
		cmd.SysProcAttr.Setpgid = true
		run := w.start(cmd)
		w.awaitTree()
		expect.NoError(w, syscall.Kill(-cmd.Process.Pid, syscall.SIGINT)) // a terminal signals the whole group
		expect.Equal(w, "the work so far", run.wait().want(130).info().changes(), "added ready, added started")
		expect.Equal(w, "the tree lives", w.treeLives(), false)
		expect.Contains(w, w.berth("log", "--json", "last").want(0).stdout, `so far\n[interrupted]`)
	})
}

func TestBerthsDeathEndsTheTree(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "setsid")
	confinedAndNot(t, func(w *world) {
		run := w.spawn("exec", "--", escapingTree)
		w.awaitTree()
		w.until("the output so far", func() bool { return run.stdout.String() == "so far\n" })
		expect.NoError(w, run.cmd.Process.Kill())
		run.wait()
		w.until("the tree to end", func() bool { return !w.treeLives() })
		w.berth("discard", "last").want(0)
	})
}

func TestSilentStandardInputIsNotAwaited(t *testing.T) {
	t.Parallel()
	confinedAndNot(t, func(w *world) {
		silent, holder, err := os.Pipe()
		expect.NoError(w, err)
		defer silent.Close()
		defer holder.Close()
		w.serve(scripted.Steps(terminal("cat"), scripted.Say("done")))
		for _, words := range [][]string{{"run", "the task"}, {"exec", "cat"}} {
			cmd := w.command(program, words...)
			cmd.Stdin = silent
			w.start(cmd).wait().want(0)
		}
	})
}

func TestCheckoutsFoldersLeavePath(t *testing.T) {
	t.Parallel()
	confinedAndNot(t, func(w *world) {
		w.sh(`mkdir -p .venv/bin node_modules/.bin; ln -s "$PWD" ../alias
			printf '#!/bin/sh\necho from the checkout\n' | tee .venv/bin/tool >node_modules/.bin/tool; chmod +x .venv/bin/* node_modules/.bin/*`)
		w.env = append(w.env, "VIRTUAL_ENV="+w.dir+"/.venv", "PYTHONPATH="+w.dir,
			"PATH="+w.dir+"/.venv/bin:"+w.dir+"/node_modules/.bin:"+w.root+"/alias/.venv/bin:bin:"+os.Getenv("PATH"))
		output := w.exec(`mkdir bin; echo 'echo from the session' >bin/tool; chmod +x bin/tool; tool; echo $PATH $VIRTUAL_ENV $PYTHONPATH`).Output
		expect.Contains(w, output, "from the session")
		expect.Lacks(w, output, w.dir, "alias")
	})
}

func TestOutputThatWasCutCanBeRead(t *testing.T) {
	t.Parallel()
	onEachBackend(t, []string{"file", "old\n"}, func(w *world) {
		kept := ""
		model := w.serve(func(request scripted.Request) scripted.Reply {
			switch request.Step() {
			case 0:
				return terminal("seq 100000")
			case 1:
				_, rest, _ := strings.Cut(request.Messages[2].Text, `the whole output is in "`)
				kept, _, _ = strings.Cut(rest, `"`)
				return terminal("wc -l <" + kept + "; grep -x 54321 " + kept)
			}
			return scripted.Say("done")
		})
		w.berth("run", "count").want(0)
		expect.Contains(w, lastRequest(model).Messages[4].Text, "100000\n54321\n")
		_, err := os.Stat(kept)
		expect.Equal(w, "the file has gone with the turn", os.IsNotExist(err), true)
	})
}

func TestTerminalAsTheModelSeesIt(t *testing.T) {
	t.Parallel()
	confinedAndNot(t, func(w *world) {
		_, results := w.play([]scripted.Reply{
			terminal("mkdir sub; cd sub; export A=kept; sleep 600 & echo started"),
			terminal("echo ${PWD##*/} $A; exit 3"),
			scripted.Use("terminal", args{"command": "echo first; yes", "timeout": 1}),
			terminal(`printf '\033[31mred\033[0m 1%%\r\033[K100%%\n'; head -c 300000 /dev/urandom`),
			terminal("echo two >>../a.txt; git -c color.ui=always --paginate diff; git commit --all; cat"),
			scripted.Use("terminal", args{"command": "ls", "workdir": "absent"}),
		})
		expect.Contains(w, results[0], "started\n[exit code 0; the directory is now ")
		expect.Equal(w, "the state", results[1], "sub kept\n[exit code 3]")
		expect.Contains(w, results[2], "first\ny\n", "bytes cut from the middle", "berth-output-", "timed out after 1 s")
		expect.Equal(w, "a progress bar", results[3][:5], "100%\n")
		expect.Contains(w, results[4], "\n+two\n", "empty commit message")
		expect.Contains(w, results[5], "absent does not exist")
		for _, result := range results {
			expect.Equal(w, "valid and short", utf8.ValidString(result) && len(result) <= 50_000 && !strings.ContainsAny(result, "\x1b\x00"), true)
		}
	})
}

func TestProcessTool(t *testing.T) {
	t.Parallel()
	confinedAndNot(t, func(w *world) {
		process := func(action, id string) scripted.Reply {
			return scripted.Use("process", args{"action": action, "session_id": id, "data": "you\n"})
		}
		_, results := w.play([]scripted.Reply{
			process("list", ""),
			scripted.Use("terminal", args{"command": "read name; echo hello $name", "background": true}),
			scripted.Use("terminal", args{"command": "sleep 600", "background": true}),
			process("write", "proc_1"), process("wait", "proc_1"),
			process("poll", "proc_2"), process("kill", "proc_2"), process("list", ""), process("poll", "proc_3"),
		})
		expect.Equal(w, "an empty list", results[0], "No background processes.")
		expect.Equal(w, "the start", results[1], "[session_id proc_1: running]")
		expect.Contains(w, results[3]+results[4], "hello you\n", "[session_id proc_1: exit code 0]")
		expect.Equal(w, "poll and kill", results[5]+results[6], "[session_id proc_2: running][session_id proc_2: killed]")
		expect.Contains(w, results[7], "proc_1: exit code 0", `proc_2: killed: "sleep 600"`)
		expect.Contains(w, results[8], "no background process 3")
	})
}

func TestFileToolsOnOddFiles(t *testing.T) {
	t.Parallel()
	confinedAndNot(t, func(w *world) {
		read := func(path string) scripted.Reply { return scripted.Use("read_file", args{"path": path}) }
		session, results := w.play([]scripted.Reply{
			terminal(`printf 'caf\351\r\nold\nend' >script; chmod +x script; ln -s script link; mkfifo fifo
				echo huge >.gitignore; dd if=/dev/null of=huge bs=1048576 seek=100000`),
			scripted.Use("patch", args{"path": "link", "old_string": "café\nold", "new_string": "café\nnew"}),
			read("fifo"), read("/dev/zero"), read("huge"),
			scripted.Use("patch", args{"path": "huge", "old_string": "a", "new_string": "b"}),
			scripted.Use("search_files", args{"pattern": "^new$", "file_glob": "scr*"}),
			scripted.Use("search_files", args{"pattern": "*", "target": "files", "limit": 2}),
		})
		expect.Equal(w, "the patched file", w.git("show", *session.Branch+":script"), "caf\xe9\r\nnew\nend")
		expect.Equal(w, "the modes", w.git("ls-tree", "--format=%(objectmode)", *session.Branch, "link", "script"), "120000\n100755")
		for i, want := range []string{"named pipe", "a device", "binary file of 104857600000 bytes", "larger than", "script:2:new", ".gitignore\na.txt\n[stopped at 2"} {
			expect.Contains(w, results[2+i], want)
		}
	})
}

func TestGuestKilledInMidCommand(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "setsid", "pgrep")
	confinedAndNot(t, func(w *world) {
		model := w.serve(scripted.Steps(terminal("echo ran >>count; "+escapingTree), terminal("cat count"), scripted.Say("done")))
		run := w.spawn("run", "the task")
		w.awaitTree()
		// Berth's child, which is the guest or holds it.
		w.sh("kill -9 $(pgrep -P " + strconv.Itoa(run.cmd.Process.Pid) + " -f 'guest')")
		run.wait().want(0)
		results := toolResults(model)
		expect.Contains(w, results[0], "outcome of this call is unknown")
		expect.Contains(w, results[1], "ran\n[exit code 0; The sandbox was lost and started again")
		expect.Lacks(w, results[1], "ran\nran")
		w.until("the tree to end", func() bool { return !w.treeLives() })
	})
}
