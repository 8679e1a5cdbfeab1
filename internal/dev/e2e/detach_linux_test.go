package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

// detachable returns a world with a host that can confine commands. Whatever runs there ends with the test.
func detachable(t *testing.T, files ...string) *world {
	t.Helper()
	testenv.Slow(t)
	testenv.NeedBubblewrap(t)
	w := newWorld(t, append([]string{"a", "1\n"}, files...)...)
	w.onSSH()
	w.Cleanup(w.restartHost)
	uploaded := filepath.Join(w.host.Home, "uploaded-program")
	uploadOnce.Do(func() {
		first := newWorld(t, "a", "1\n")
		first.onSSH()
		first.await(first.detach("exec", "true").Session, 0)
		first.asAccount(fmt.Sprintf("cp -al %s/bundles %s", first.remoteRoot, uploaded))
	})
	w.asAccount(fmt.Sprintf("mkdir -m 700 %s; cp -al %s %[1]s/bundles", w.remoteRoot, uploaded))
	return w
}

// uploadOnce has one world send the program, which takes seconds. The others get links to its copy.
var uploadOnce sync.Once

// workersOnHost returns the processes that run the world's detached jobs.
func (w *world) workersOnHost() (pids []int) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if line, _ := os.ReadFile(file); strings.Contains(string(line), "\x00host\x00--detached\x00"+w.remoteRoot+"\x00") {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			pids = append(pids, pid)
		}
	}
	return pids
}

// restartHost does to the world's jobs what a loss of power would.
func (w *world) restartHost() {
	for _, pid := range w.workersOnHost() {
		killTree(pid, nil)
	}
}

func (w *world) detach(command string, arguments ...string) info {
	w.Helper()
	return w.berth(append([]string{command, "--detach", "--json"}, arguments...)...).want(0).info()
}

func (w *world) await(id string, code int) info {
	w.Helper()
	return w.berth("wait", "--json", id).want(code).info()
}

func TestADetachedRunIsASessionLikeAnyOther(t *testing.T) {
	t.Parallel()
	w := detachable(t, ".gitignore", ".env\nlocal.txt\n", ".worktreeinclude", ".env\n", "b", "old\n")
	w.write(".env", "COLOUR=blue\n", "AGENTS.md", "Always rhyme.\n")
	pause, before := w.gateway(), w.checkoutState()
	model := w.serve(pause.at(2, doing("echo 2 >a; git commit -qam 'The agent counts on'", "cp .env c; rm b; mkdir -p .github/workflows; touch .github/workflows/x.yml", "true")))
	run := w.berth("run", "--detach", "--verify", "test -s c", "the task").want(0)
	id := strings.TrimSpace(run.stdout)
	expect.Contains(t, run.stderr, "runs on lab without this machine", "does without what needs this machine: memory; skills", "uncommitted changes")
	pause.await(1)
	expect.Contains(t, model.Requests()[0].System, "Always rhyme.")

	w.until("the second step", func() bool { return len(w.show(id).Checkpoints) == 3 })
	s := w.listed()[0]
	expect.Equal(t, "the listing", fmt.Sprint(s.State, s.Backend, s.Host, s.Confined), "runningsshlabtrue")
	expect.Contains(t, w.berth("diff", id).want(0).stdout, "+2", "+COLOUR=blue")
	expect.Contains(t, w.berth("merge", id).want(2).stderr, "is running on lab")
	expect.Equal(t, "unheard", len(w.berth("tell", "--json", id, "one more word").want(0).info().Unheard), 1)
	follow := w.spawn("attach", id)
	pause.open()
	s = w.await(id, 0)
	expect.Contains(t, follow.wait().want(0).stdout, "done")
	expect.Equal(t, "the result", fmt.Sprint(s.Status, " ", s.Answer, " ", s.changes(), len(s.Unheard)), "ready done added .github/workflows/x.yml, modified a, deleted b, added c0")
	expect.Equal(t, "the times told", timesTold(model, "one more word"), 1)
	expect.Contains(t, w.berth("show", id).want(0).stdout, "detached to", ".github/workflows/x.yml")
	expect.Contains(t, w.berth("log", id).want(0).stdout, "ssh, confined", "finished: completed")
	expect.Equal(t, "the author", w.git("log", "-1", "--format=%an: %s", s.Head+"~"), w.git("config", "user.name")+": The agent counts on")
	expect.Equal(t, "the checkout", w.checkoutState(), before)

	w.berth("undo", id).want(0)
	w.write(*s.Worktree+"/by-hand", "mine\n")
	model = w.serve(inTurn(terminal("cat by-hand a >d; test ! -e c; cp .env c"), scripted.Say("again")))
	again := w.berth("run", "--json", "-r", id, "more").want(0)
	expect.Contains(t, again.stderr, "cat by-hand")
	s = again.info()
	expect.Equal(t, "the second turn", s.Host+" "+s.Status+" "+w.onBranch(s, "d"), "lab ready mine\n2")
	expect.Equal(t, "the conversation", timesTold(model, "one more word"), 1)

	w.berth("merge", id).want(0)
	expect.Equal(t, "the merged file", w.read("d"), "mine\n2\n")
	w.berth("prune").want(0)
	w.wantOnly()
	expect.Equal(t, "what the host still has", fmt.Sprint(w.onHost("homes/*/sessions/*"), w.onHost("homes/*/checkouts/*")), "[] []")
}

func TestADetachedRunSeesTheCheckoutAsItIs(t *testing.T) {
	t.Parallel()
	t.Run("sparse, with CRLF, and on no branch", func(t *testing.T) {
		t.Parallel()
		w := detachable(t, "in/x", "x\n", "out/y", "y\n")
		w.sh("git config core.autocrlf true; git sparse-checkout set in; git checkout -q --detach; git commit -q --allow-empty -m Loose")
		w.asAccount("mkdir -p .config/git; echo ignored-by-the-account >>.config/git/ignore")
		s := w.await(w.detach("exec", "--", `test ! -e out && grep -q "$(printf '\r')" a && printf '2\r\n' >>a && touch ignored-by-the-account`).Session, 0)
		expect.Equal(t, "the changes", s.changes(), "modified a, added ignored-by-the-account")
		expect.Equal(t, "the stored file", w.onBranch(s, "a"), "1\n2")
		expect.Equal(t, "the base", s.Base, w.git("rev-parse", "HEAD"))
		expect.Equal(t, "the worktree's folders", fmt.Sprint(w.exists(*s.Worktree+"/in"), w.exists(*s.Worktree+"/out")), "true false")
	})
	t.Run("shallow, and then deepened", func(t *testing.T) {
		t.Parallel()
		w := detachable(t)
		w.commit("Second", "a", "2\n")
		w.git("clone", "--quiet", "--depth=1", "file://"+w.dir, w.root+"/clone")
		w = w.in(w.root + "/clone")
		s := w.await(w.detach("exec", "--", "git log --format=%s >log").Session, 0)
		expect.Equal(t, "the history", w.onBranch(s, "log"), "Second")
		w.git("fetch", "--quiet", "--unshallow")
		s = w.await(w.detach("exec", "--from", "HEAD~", "--", "git log --format=%s main >log").Session, 0)
		expect.Equal(t, "the whole history", w.onBranch(s, "log"), "Second\nFirst")
	})
}

func TestADetachedPipelineNeedsNothingOfTheLaptop(t *testing.T) {
	t.Parallel()
	w := detachable(t)
	relay, pause := w.throughRelay(0), w.gateway()
	w.serveCast(cast{"survey": pause.at(0, diamondCast["survey"]), "part": diamondCast["part"]})
	id := w.detach("pipeline", w.pipelineFile(diamond), "--input", "word=aside", "--verify", "test -s all").Session
	w.until("the end of all connections", func() bool { return relay.Live() == 0 })
	follow := w.spawn("attach", id)
	pause.await(1)
	w.until("a step", func() bool { return len(w.show(id).Children) > 0 })
	killTree(follow.cmd.Process.Pid, nil)
	relay.Refuse(true)
	relay.Cut()
	expect.NoError(t, os.Remove(w.root+"/pipeline.yaml"))
	pause.open()
	w.until("the end on the host", func() bool { return len(w.workersOnHost()) == 0 })

	list := w.berth("ls").want(0)
	expect.Contains(t, list.stdout+list.stderr, "running", "no news from lab")
	expect.Equal(t, "the host's silence", w.listed()[0].HostSilent, true)
	expect.Contains(t, w.berth("stop", id).want(1).stderr, "is on lab")
	relay.Refuse(false)
	s := w.await(id, 0)
	expect.Equal(t, "the joined work, with no command run twice", w.onBranch(s, "all"), "1\nfound\nfound\nfound\naside")
	expect.Equal(t, "the check, and children", fmt.Sprint(s.checked(), " ", strings.Count(s.fates(), "merged completed")), "true 1 6")
	expect.Contains(t, w.berth("log", s.Children[len(s.Children)-1].Session).want(0).stdout, "cat a b c")
	w.wantOnly(id)
}

func TestADetachedSessionGoesOnAfterItsHostRestarts(t *testing.T) {
	t.Parallel()
	w := detachable(t)
	pause := w.gateway()
	w.serve(pause.at(1, doing("echo once >>a; git commit -qam First")))
	id := w.detach("run", "the task").Session
	pause.await(1)
	w.until("the checkpoint", func() bool { return len(w.show(id).Checkpoints) == 2 })
	w.restartHost()
	w.until("the crash", func() bool { return w.listed()[0].State == "crashed" })
	expect.Contains(t, w.berth("diff", id).want(0).stdout, "+once")

	w.serve(doing("echo twice >>a", "touch b"))
	s := w.berth("run", "--json", "-r", id).want(0).info()
	expect.Equal(t, "the work", s.Host+" "+s.changes()+" "+w.onBranch(s, "a"), "lab modified a, added b 1\nonce")

	w.serve(inTurn(terminal("touch c"), scripted.Say("done")))
	s = w.berth("run", "--json", "--backend", "local", "-r", id, "come home").want(0).info()
	expect.Equal(t, "the work here", s.Host+" "+s.changes(), " modified a, added b, added c")
}

func TestAFailedDetachedPipelineIsResumedOnItsHost(t *testing.T) {
	t.Parallel()
	w := detachable(t)
	const steps = `steps:
  - {id: first, run: "date +%%N >> first"}
  - {id: second, needs: first, run: "touch second; %s"}
`
	s := w.await(w.detach("pipeline", w.pipelineFile(fmt.Sprintf(steps, "exit 3"))).Session, 1)
	expect.Equal(t, "the result", *s.StopReason+", "+s.changes(), "step_failed, added first")
	diff := w.berth("diff", s.Children[1].Session).want(0).stdout
	expect.Contains(t, diff, "second")
	expect.Lacks(t, diff, "first")
	first := w.onBranch(s, "first")

	w.pipelineFile(fmt.Sprintf(steps, "true"))
	expect.Contains(t, w.berth("pipeline", "--detach=false", "-r", s.Session).want(2).stderr, "are on lab")
	s = w.berth("pipeline", "--json", "-r", s.Session).want(0).info()
	expect.Equal(t, "the work", s.changes()+" "+w.onBranch(s, "first"), "added first, added second "+first)
	w.wantOnly(s.Session)
}

func TestOnlyTheKeysThatARunNeedsGoToTheHostAndStayInMemory(t *testing.T) {
	t.Parallel()
	const needed, other, inFile = "made-up-0a1b2c3d4e5f6a7b", "made-up-9f8e7d6c5b4a3f2e", "made-up-5a5a5a1b1b1b2c2c"
	w := detachable(t)
	w.env = append(w.env, "BERTH_MODEL_KEY_ENV=MY_KEY", "MY_KEY="+needed, "ANTHROPIC_API_KEY="+other)
	w.write(w.berthHome+"/config.yaml", "providers: {spare: {base_url: 'http://127.0.0.1:1/v1', api_key: "+inFile+"}}\n"+
		"approvals: {deny: ['touch forbidden']}\nagent: {max_turns: 3}\nmcp_servers: {notes: {command: 'false'}}\nplatform_toolsets: {cli: [terminal, file, notes]}\n")
	w.asAccount("mkdir -p " + w.remoteRoot + "; echo 'agent: {max_turns: 1}' >" + w.remoteRoot + "/config.yaml")
	pause := w.gateway()
	search := "grep -rl made-up-[0-9] /proc/*/environ /proc/*/cmdline " + w.remoteRoot + " 2>/dev/null; ls " + w.remoteRoot + "/homes/*/berth.db; true"
	model := w.serve(pause.at(2, doing(search, "touch forbidden", "true", "true")))
	run := w.berth("run", "--detach", "the task").want(0)
	expect.Contains(t, run.stderr, "your MCP servers (notes)")
	pause.await(1)
	expect.Contains(t, fmt.Sprint(model.Requests()[0].Header), needed)
	expect.Lacks(t, toolResults(model)[0], "environ", "cmdline", "secret")
	expect.Contains(t, toolResults(model)[0], "No such file")
	memory := memoryOf(t, w.workersOnHost()[0])
	expect.Equal(t, "the keys in memory", fmt.Sprint(strings.Contains(memory, needed), strings.Contains(memory, other), strings.Contains(memory, inFile)), "true false false")
	expect.Equal(t, "files with a key", w.sh(fmt.Sprintf("grep -rlF -e %s %s /proc/%d/environ /proc/%[3]d/cmdline || :", needed, w.remoteRoot, w.workersOnHost()[0])), "")
	pause.open()
	s := w.await("last", 3)
	expect.Equal(t, "the laptop's limit and rule", fmt.Sprint(*s.StopReason, " ", len(s.Denied)), "max_turns 1")
}

// memoryOf returns the writable memory of a process that the test has caused.
func memoryOf(t *testing.T, pid int) string {
	maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	expect.NoError(t, err)
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", pid))
	expect.NoError(t, err)
	defer memory.Close()
	var all strings.Builder
	for line := range strings.Lines(string(maps)) {
		var from, to int64
		if n, _ := fmt.Sscanf(line, "%x-%x rw", &from, &to); n == 2 && strings.Contains(line, " rw") {
			part := make([]byte, to-from)
			read, _ := memory.ReadAt(part, from) // the part may have been given back
			all.Write(part[:read])
		}
	}
	return all.String()
}

func TestADetachedSessionIsApprovedAndStoppedFromTheLaptop(t *testing.T) {
	t.Parallel()
	w := detachable(t)
	w.write(w.berthHome+"/config.yaml", "approvals: {unattended: queue, mode: manual, ask: ['touch no']}\n")
	model := w.serve(doing("touch yes; touch '/opt/a b'", "touch no", "echo 2 >a; "+w.hang()))
	id := w.detach("run", "the task").Session
	first := w.nextRequest()
	expect.Equal(t, "the request", first.Session+" "+first.Command+" "+w.show(id).State, id+" touch yes; touch '/opt/a b' waiting")
	expect.Contains(t, w.berth("approvals").want(0).stdout, "ssh lab, confined")
	w.berth("approve", "--always", first.ID).want(0)
	expect.Contains(t, w.read(w.berthHome+"/config.yaml"), "command_allowlist", "/opt/a b")
	expect.Contains(t, w.berth("deny", first.ID).want(2).stderr, "no request")
	w.berth("deny", w.nextRequest().ID, "-m", "not that one").want(0)
	w.until("the last command", func() bool { return len(processesWith(w.marker())) > 0 })
	expect.Contains(t, toolResults(model)[1], "not that one")
	s := w.berth("stop", "--json", id).want(0).info()
	expect.Equal(t, "the result", *s.StopReason+" "+s.changes(), "interrupted modified a, added yes")
	w.untilNoProcesses(w.marker())
}

func TestAttemptsBatchesAndSubagentsCanBeDetached(t *testing.T) {
	t.Parallel()
	w := detachable(t, ".gitignore", "*.log\n")
	w.serveCast(cast{
		"lead": calling(delegating("helper")), "helper": doing("touch helped"), "try": doing("touch tried"),
		"one": calling(scripted.Use("write_file", args{"path": "notes.log", "content": "left out\n"})), "two": doing("touch two"),
	})
	s := w.await(w.detach("run", "lead").Session, 0)
	expect.Equal(t, "the lead", s.changes()+", "+s.fates(), "added helped, merged completed")

	s = w.await(w.detach("run", "--attempts", "2", "--verify", "test -f tried", "try").Session, 0)
	expect.Equal(t, "the winner", s.Status+" "+s.changes()+", "+s.fates(), "ready added tried, finished completed")
	expect.Equal(t, "the newest", w.listed()[0].Session, s.Session)
	w.berth("discard", s.Session).want(0)

	w.write(w.root+"/tasks", "one\ntwo\n")
	ids := strings.Fields(w.berth("run", "--detach", "--each", w.root+"/tasks", "--jobs", "1").want(0).stdout)
	expect.Equal(t, "the second task", w.await(ids[1], 0).changes(), "added two")
	var first struct {
		LeftOut []struct{ Path, Copy string } `json:"left_out"`
	}
	w.berth("wait", "--json", ids[0]).want(0).decode(&first)
	expect.Equal(t, "the work that is left out", first.LeftOut[0].Path+" "+w.read(first.LeftOut[0].Copy), "notes.log left out\n")
	expect.Contains(t, first.LeftOut[0].Copy, w.berthHome)

	s = w.await(w.detach("exec", "--fork", ids[1], "--", "mv two three").Session, 0)
	expect.Equal(t, "the fork", s.changes(), "added three, deleted two")
	expect.Equal(t, "sessions on the host", len(w.onHost("homes/*/sessions/*")), 4)
}

func TestWhatCannotBeDetachedIsRefused(t *testing.T) {
	t.Parallel()
	w := detachable(t)
	w.serve(doing("true"))
	for says, arguments := range map[string][]string{
		"the backend is local":   {"run", "--backend", "local", "task"},
		"could read the keys":    {"run", "--set", "terminal.confine=off", "task"},
		"drop --publish":         {"run", "--publish", "8080", "task"},
		"does not answer":        {"run", "--set", "model.base_url=http://127.0.0.1:1/v1", "task"},
		"names a backend":        {"pipeline", w.pipelineFile("steps: [{id: it, run: 'true', backend: docker}]")},
		"delegation.backend is ": {"run", "--set", "delegation.backend=docker", "task"},
	} {
		expect.Contains(t, w.berth(append(arguments, "--detach")...).want(2).stderr, says)
	}
	refusedThere := w.berth("pipeline", "--detach", "-t", "file", w.pipelineFile("steps: [{id: it, task: read, toolsets: [terminal]}]")).want(2)
	expect.Contains(t, refusedThere.stderr, "on lab", "none of its toolsets")
	expect.Equal(t, "sessions, and checkouts on the host", fmt.Sprint(len(w.listed()), w.onHost("homes/*/checkouts/*")), "0 []")
	w.wantOnly()
}

func TestAHostOfAnotherSystemRunsItsOwnBerth(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	testenv.NeedBubblewrap(t)
	w := newWorld(t, "a", "1\n")
	// In small letters, the system has a guest and yet is not this machine's.
	w.write(w.root+"/bin/uname", "#!/bin/sh\n/bin/uname \"$@\" | tr L l\n")
	expect.NoError(t, os.Chmod(w.root+"/bin/uname", 0o755))
	w.onOwnSSH(lab.SSHOptions{Config: []string{"SetEnv PATH=" + w.root + "/bin:/usr/bin:/bin"}, Hide: []string{"go", "berth"}})
	expect.Contains(t, w.berth("exec", "--detach", "true").want(2).stderr, "lab lacks Berth", "go install ")
	w.asAccount("mkdir -p go/bin; ln -s " + program + " go/bin/berth")
	expect.Equal(t, "the work", w.await(w.detach("exec", "touch", "b").Session, 0).changes(), "added b")
}

func TestASessionOnAHostThatIsGoneCanBeDiscarded(t *testing.T) {
	t.Parallel()
	w := detachable(t)
	relay := w.throughRelay(0)
	id := w.detach("exec", "--", w.hang()).Session
	relay.Refuse(true)
	expect.Contains(t, w.berth("discard", id).want(1).stderr, "lab still has its copy", "tries again")
	expect.Equal(t, "the state", w.listed()[0].State, "discarded")
	relay.Refuse(false)
	w.berth("prune").want(0)
	w.untilNoProcesses(w.marker())
	expect.Equal(t, "sessions on the host", len(w.onHost("homes/*/sessions/*")), 0)
}

func TestARealAgentWorksDetached(t *testing.T) {
	t.Parallel()
	w := detachable(t)
	model := w.withAgents(followOrders)
	s := w.await(w.detach("run", "--agent", "codex", do("touch b", searchForKey)).Session, 0)
	expect.Contains(t, s.Answer, "searched")
	expect.Lacks(t, s.Answer, "environ")
	s = w.berth("run", "--json", "-r", s.Session, do("touch c")).want(0).info()
	expect.Equal(t, "the work", s.Host+" "+s.Agent+" "+s.changes(), "lab codex added b, added c")
	expect.Lacks(t, string(lastRequest(model).Body), "These messages came earlier")
	w.wantCounted(s, model)
}
