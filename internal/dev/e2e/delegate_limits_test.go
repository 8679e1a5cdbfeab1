package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

func TestAChildHasNoMoreToolsThanItsParent(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.configure("delegation.model=small")
	model := w.serveCast(cast{
		"the": calling(delegating("all", args{"goal": "more", "toolsets": []string{"terminal", "todo"}}, args{"goal": "other", "toolsets": "terminal"})),
		"all": calling(terminal("touch b"), delegating("more")), "more": doing(),
	})
	s := w.berth("run", "--json", "-t", "file,todo,delegation", "the task").want(0).info()
	expect.Equal(t, "a child's tools", strings.Join(lastOf(model, "all").Tools, " "), "read_file write_file patch search_files todo")
	expect.Equal(t, "those that it asked for", strings.Join(lastOf(model, "more").Tools, " "), "todo")
	expect.Contains(t, strings.Join(toldIn(lastOf(model, "all")), "\n"), `unknown tool "terminal"`, `unknown tool "delegate_task"`)
	expect.Contains(t, findingsIn(lastOf(model, "the"))[2].Error, "none of the toolsets")
	expect.Equal(t, "models", lastOf(model, "the").Model+" "+lastOf(model, "all").Model, "scripted small")
	expect.Equal(t, "children", len(s.Children), 2)
}

func TestAChildGetsNoWeakerSandbox(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	w := newWorld(t, "a", "1\n")
	w.onOwnSSH(lab.SSHOptions{Hide: []string{"bwrap"}})
	w.configure("terminal.backend=local", "terminal.network=open", "delegation.backend=ssh")
	model := w.serveCast(cast{"the": calling(delegating("child")), "child": doing("touch b")})
	s := w.berth("run", "--json", "the task").want(0).info()
	expect.Contains(t, findingsIn(lastOf(model, "the"))[0].Error, "on ssh its commands would not be confined")
	w.wantOnly(s.Session)
}

// crowd counts the children that are between their first request and their last.
type crowd struct {
	sync.Mutex
	now, most int
}

func (c *crowd) watch(last int, script scripted.Script) scripted.Script {
	return func(r scripted.Request) scripted.Reply {
		c.Lock()
		if r.Step() == 0 {
			c.now++
			c.most = max(c.most, c.now)
		} else if r.Step() == last {
			c.now--
		}
		c.Unlock()
		return script(r)
	}
}

func TestNestedChildrenShareTheSlots(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.configure("delegation.max_concurrent_children=2", "delegation.max_spawn_depth=2")
	leaves, two := &crowd{}, w.gateway()
	model := w.serveCast(cast{
		"the": calling(delegating("middle a", "middle b", "middle c")),
		"middle": func(r scripted.Request) scripted.Reply {
			name := strings.Fields(r.Messages[0].Text)[1]
			return calling(delegating("leaf "+name+"1", "leaf "+name+"2"))(r)
		},
		"leaf": leaves.watch(1, two.at(0, func(r scripted.Request) scripted.Reply { return doing("touch " + r.Messages[0].Text[5:])(r) })),
	})
	run := w.spawn("run", "--json", "the task")
	two.await(2)
	two.open()
	s := run.wait().want(0).info()
	expect.Equal(t, "changes", s.changes(), "added a1, added a2, added b1, added b2, added c1, added c2")
	expect.Equal(t, "the most at a time", leaves.most, 2)
	expect.Equal(t, "grandchildren", s.Children[2].fates(), "merged completed, merged completed")
	expect.Equal(t, "a leaf may delegate", slices.Contains(lastOf(model, "leaf").Tools, "delegate_task"), false)
	w.wantOnly(s.Session)
}

func TestTheTreeSharesOneBudget(t *testing.T) {
	t.Parallel()
	const budget = 40_000
	w := newWorld(t, "a", "1\n")
	w.configure(fmt.Sprint("agent.max_tokens_total=", budget))
	w.serveCast(cast{
		"the":     summingUp(scripted.Steps(delegating("spender", "spender", "spender"))),
		"spender": summingUp(scripted.Steps(terminal("echo more >> b"))),
	})
	used := func(s info) (sum int) {
		for _, session := range append(s.Children, s) {
			sum += session.Usage.Input + session.Usage.Output
		}
		return sum
	}
	s := w.berth("run", "--json", "the task").want(3).info()
	expect.Equal(t, "the reasons", *s.StopReason+" "+*s.Children[0].StopReason, "budget budget")
	expect.Equal(t, fmt.Sprint(used(s), " tokens are most of the budget, and within it"), used(s) > budget/2 && used(s) <= budget, true)
	again := w.berth("run", "--json", "-c").want(3).info()
	expect.Equal(t, fmt.Sprint(used(again), " tokens after a resume are within it"), used(again) <= budget, true)
}

func TestTheCapOnSubagentsStopsARun(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.configure("tool_loop_guardrails.loop_caps.max_subagents=3")
	w.serveCast(cast{"the": summingUp(scripted.Steps(keep, delegating("child", "child"))), "child": doing()})
	expect.Equal(t, "children", len(w.wantStop(w.berth("run", "--json", "the task"), "guardrail loop_subagent_cap").Children), 2)
}

func TestStoppingAParentStopsItsChildren(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(*world, *running){
		"signal": func(w *world, run *running) { expect.NoError(w, run.cmd.Process.Signal(os.Interrupt)) },
		"stop":   func(w *world, _ *running) { w.berth("stop", "last").want(0) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "a", "1\n")
			w.configure("delegation.max_concurrent_children=2")
			w.serveCast(cast{"the": calling(delegating("child", "child", "child")), "child": doing("echo partial > b", w.hang())})
			run := w.spawn("run", "--json", "the task")
			w.until("two commands", func() bool { return len(processesWith(w.marker())) >= 2 })
			stop(w, run)
			s := run.wait().want(130).info()
			expect.Equal(t, "children", s.fates(), "finished interrupted, finished interrupted")
			expect.Equal(t, "a child's work", w.onBranch(s.Children[1], "b"), "partial")
			w.untilNoProcesses(w.marker())
			expect.Equal(t, "what a later turn can read", w.again(s, "git show berth/"+s.Children[0].Session+":b").Output, "partial\n")
		})
	}
}

func TestAResumedParentHearsOfChildrenThatACrashCutShort(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	model := w.serveCast(cast{"the": calling(delegating("child")), "child": doing("echo partial > b", w.hang())})
	run := w.spawn("run", "the task")
	w.until("the command", func() bool { return len(processesWith(w.marker())) > 0 })
	run.kill()
	child := w.show("last").Children[0]
	expect.Equal(t, "the child's state", child.State, "crashed")
	s := w.berth("run", "--json", "-c").want(0).info()
	expect.Contains(t, userText(lastOf(model, "the")), "was cut short", "git show berth/"+child.Session)
	expect.Equal(t, "children", s.fates(), "finished interrupted")
	expect.Equal(t, "its work", w.onBranch(child, "b"), "partial")
}

func TestThreeChildrenWantApprovalAtOnce(t *testing.T) {
	t.Parallel()
	for mode, want := range map[string]string{"false": "", "true": "a\nb\nc", "queue": "a\nc"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			w, outside := exposedWorld(t)
			w.configure("delegation.subagent_auto_approve="+mode, "approvals.deny=touch *never")
			w.serveCast(cast{"the": calling(delegating("child a", "child b", "child c")), "child": func(r scripted.Request) scripted.Reply {
				return doing("touch "+outside+"/"+r.Messages[0].Text[6:], "touch "+outside+"/never", "if false; then reboot; fi")(r)
			}})
			shown, _, finish := w.onTerminal("run", "the task")
			if mode == "queue" {
				w.until("three requests", func() bool { return len(w.requests()) == 3 })
				expect.Equal(t, "the parent's state", w.show("last").State, "waiting")
				for _, r := range w.requests() {
					w.berth(map[bool]string{true: "deny", false: "approve"}[strings.HasSuffix(r.Command, "/b")], r.ID).want(0)
				}
			}
			finish(0)
			expect.Lacks(t, shown.String(), "Allow?")
			expect.Equal(t, "files outside", w.sh("ls "+outside), want)
			log := w.read(w.berthHome + "/logs/agent.log")
			expect.Equal(t, "hard denials", strings.Count(log, "decision=deny by=policy"), 3)
			expect.Equal(t, "logged answers", strings.Count(log, map[bool]string{true: "by=user", false: "by=delegation.subagent_auto_approve"}[mode == "queue"]), 3)
		})
	}
}

func TestNoKillHidesAChildsWork(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	model := w.serveCast(cast{"the": calling(delegating("child")), "child": doing("touch b")})
	for _, moment := range []string{`"session_finished"`, `"reason":"child"`, `"child_finished"`} {
		run := w.spawn("run", "--events", "the task")
		w.until(moment, func() bool { return strings.Contains(run.stdout.String(), moment) })
		run.kill()
		s := w.berth("run", "--json", "-c").want(0).info()
		offered := strings.Contains(userText(lastOf(model, "the")), "git show berth/"+s.Children[0].Session)
		expect.Equal(t, "merged, or else offered, after a kill at "+moment, s.changes() == "added b" && s.fates() == "merged completed", !offered)
	}
}
