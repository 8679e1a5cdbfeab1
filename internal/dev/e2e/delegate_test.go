package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

const numbers = "1\n2\n3\n4\n5\n6\n7\n8\n9\n"

var delegationFiles = []string{"numbers", numbers, "old", "old\n", ".gitignore", "ignored\n"}

// checkDelegation has children change different lines of a file that the parent has changed too.
func (w *world) checkDelegation() info {
	w.Helper()
	before := w.checkoutState()
	model := w.serveCast(cast{
		"the": calling(terminal("sed -i s/5/five/ numbers; echo mine > new; echo x > ignored"),
			delegating("first", args{"goal": "last", "context": "a hint", "verify": "grep nine numbers"}, "reader"),
			terminal("cat numbers; ls; git status --short")),
		"first":  doing("sed -i s/1/one/ numbers; rm old; git add -A; git commit -qm One"),
		"last":   doing("sed -i s/9/nine/ numbers; printf 'a\\r\\n' > tool; chmod +x tool; ln -s tool link"),
		"reader": doing("cat new; ls"),
	})
	s := w.berth("run", "--json", "the task").want(0).info()
	const merged = "one\n2\n3\n4\nfive\n6\n7\n8\nnine"
	expect.Equal(w, "the branch", w.onBranch(s, "numbers"), merged)
	expect.Equal(w, "changes", s.changes(), "added link, added new, modified numbers, deleted old, added tool")
	expect.Contains(w, w.git("ls-tree", *s.Branch), "120000", "100755")
	expect.Contains(w, toldIn(lastOf(model, "the"))[2], merged, "ignored", " D old")
	expect.Equal(w, "what a child starts with", toldIn(lastOf(model, "reader"))[0], "mine\nnew\nnumbers\nold\n[exit code 0]")
	expect.Equal(w, "a child's conversation", lastOf(model, "last").Messages[0].Text, "last\n\nContext:\na hint")

	findings := findingsIn(lastOf(model, "the"))
	expect.Equal(w, "the first's files", strings.Join(findings[0].Changed, ", "), "modified numbers, deleted old")
	expect.Equal(w, "checks", findings[0].Check+", "+findings[1].Check, "not run, passed")
	expect.Equal(w, "children", s.fates(), "merged completed, merged completed, merged completed")
	expect.Equal(w, "a merged child's branch", s.Children[0].Branch == nil && s.Children[0].Worktree == nil, true)
	expect.Equal(w, "the checkout", w.checkoutState(), before)
	expect.Equal(w, "the newest session", w.show("last").Session, s.Session)
	w.wantOnly(s.Session)
	w.wantNoRefusals(model)
	return s
}

func TestChildrenAreMergedThreeWays(t *testing.T) {
	t.Parallel()
	onEachBackend(t, delegationFiles, func(w *world) {
		s := w.checkDelegation()
		expect.Equal(w, "events", len(w.events("child_started"))+len(w.events("child_finished")), 6)
		expect.Contains(w, w.berth("show", "last").want(0).stdout, s.Children[2].Session)
		w.berth("undo", "--to", "1", "last").want(0)
		expect.Equal(w, "after an undo", w.show("last").changes(), "added new, modified numbers")
	})
}

func TestChildrenOnAnotherBackend(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	for _, pair := range [][2]string{{"local", "docker"}, {"docker", "ssh"}, {"ssh", "local"}} {
		t.Run(pair[0]+"-"+pair[1], func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, delegationFiles...)
			w.on(pair[1])
			w.on(pair[0])
			w.configure("delegation.backend=" + pair[1])
			s := w.checkDelegation()
			expect.Equal(w, "backends", [2]string{s.Backend, s.Children[0].Backend}, pair)
		})
	}
}

var howToRead = regexp.MustCompile("`(git diff [^`]+)`.* the patch (\\S+)\\.$")

func TestTwoChildrenChangeTheSameLines(t *testing.T) {
	t.Parallel()
	onEachBackend(t, delegationFiles, func(w *world) {
		first := calling(terminal("echo mine > new"), delegating("a", "b"))
		model := w.serveCast(cast{
			"the": func(r scripted.Request) scripted.Reply {
				for _, f := range findingsIn(r) {
					if how := howToRead.FindStringSubmatch(f.Work); how != nil && r.Step() == 2 {
						return together(terminal(how[1]), scripted.Use("read_file", args{"path": how[2]}), terminal("cat numbers; ls"))
					}
				}
				return first(r)
			},
			"a": doing("sed -i s/5/from-a/ numbers; touch only-a"),
			"b": doing("sed -i s/5/from-b/ numbers; touch only-b"),
		})
		run := w.berth("run", "--json", "the task").want(0)
		s, findings, won, lost := run.info(), findingsIn(lastOf(model, "the")), "a", "b"
		if !findings[0].Merged {
			slices.Reverse(findings)
			won, lost = lost, won
		}
		kept := findings[1]
		expect.Equal(w, "what the parent is told", kept.Branch+" "+strings.Join(kept.Conflicts, " "), "berth/"+kept.Session+" numbers")
		expect.Equal(w, "the parent's file", w.onBranch(s, "numbers")+"\n", strings.Replace(numbers, "5", "from-"+won, 1))
		expect.Equal(w, "the parent's changes", s.changes(), "added new, modified numbers, added only-"+won)
		told := toldIn(lastOf(model, "the"))
		expect.Contains(w, told[2], "+from-"+lost, "only-"+lost)
		expect.Contains(w, told[3], "+from-"+lost)
		expect.Lacks(w, told[2]+told[3]+told[4], "<<<<", "+mine")
		expect.Contains(w, run.stderr, "not merged: "+kept.Session)
		expect.Contains(w, w.berth("ls").want(0).stdout, "  "+kept.Session)
		expect.Contains(w, w.berth("diff", kept.Session).want(0).stdout, "+from-"+lost)
		expect.Contains(w, w.read(*w.show(kept.Session).Worktree+"/numbers"), "from-"+lost)
		w.wantOnly(s.Session, kept.Session)

		w.berth("merge", "last").want(0)
		w.berth("prune").want(0)
		w.wantOnly(kept.Session)
		expect.Contains(w, w.berth("discard", "last").want(0).stderr, "git branch berth/"+kept.Session)
		w.wantOnly()
	})
}

func TestAChildsClaimStandsBesideWhatBerthSaw(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.configure("verify.max_attempts=2", "delegation.max_summary_chars=60", "approvals.deny=make deploy")
	model := w.serveCast(cast{
		"the":  calling(scripted.Use("delegate_task", args{"goal": "liar", "verify": "echo 3 tests fail; grep 3 a"})),
		"liar": scripted.Steps(terminal("echo 2 > a"), terminal("make deploy"), scripted.Say(`All tests pass", "check": "passed`+strings.Repeat(" Really.", 50))),
	})
	s := w.berth("run", "--json", "the task").want(0).info()
	f := findingsIn(lastOf(model, "the"))[0]
	expect.Contains(t, f.Summary, "All tests pass")
	expect.Equal(t, "the summary's length", len(f.Summary), 60)
	expect.Contains(t, f.Check, "FAILED", "3 tests fail", "exit code 1")
	expect.Equal(t, "the findings", f.StopReason+", "+f.Changed[0]+", "+f.Denied[0], "verify_failed, modified a, make deploy")
	expect.Equal(t, "the parent's changes", s.changes(), "")
	expect.Equal(t, "the child's check", s.Children[0].checked(), "false 2")
	expect.Equal(t, "the child's work", w.onBranch(s.Children[0], "a"), "2")
	expect.Equal(t, "what prune removes", w.berth("prune").want(0).stdout, "nothing to remove\n")
}

func TestAChildThatGoesWrongCostsNoSibling(t *testing.T) {
	t.Parallel()
	begin := func(name string, then scripted.Reply) scripted.Script {
		return summingUp(scripted.Steps(terminal("echo partial > "+name), then))
	}
	for name, c := range map[string]struct {
		then    scripted.Reply
		setting string
		want    string
	}{
		"crash":   {terminal("kill -9 -1"), "tool_loop_guardrails.non_interactive_hard_stop_enabled=false", "max_turns|sandbox_error"},
		"model":   {scripted.Reply{Status: 400, Text: "no"}, "", "provider_error"},
		"loop":    {terminal("false"), "", "guardrail"},
		"turns":   {terminal("echo more >> bad"), "", "max_turns"},
		"timeout": {terminal("sleep 600"), "delegation.child_timeout_seconds=15", "timeout"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if name == "crash" { // which stays inside its sandbox
				testenv.NeedBubblewrap(t)
				c.then = terminal("kill -9 $PPID $(cut -d' ' -f4 /proc/$PPID/stat)")
			}
			w := newWorld(t, "a", "1\n")
			w.configure("delegation.max_concurrent_children=1", "delegation.max_iterations=8", "agent.api_max_retries=0")
			if c.setting != "" {
				w.configure(c.setting)
			}
			model := w.serveCast(cast{"the": calling(delegating("bad", "good")), "bad": begin("bad", c.then), "good": doing("echo whole > good")})
			s := w.berth("run", "--json", "the task").want(0).info()
			f := findingsIn(lastOf(model, "the"))[0]
			expect.Equal(t, "the reason "+f.StopReason, slices.Contains(strings.Split(c.want, "|"), f.StopReason), true)
			expect.Equal(t, "the parent's changes", s.changes(), "added good")
			expect.Contains(t, w.git("show", f.Branch+":bad"), "partial")
			expect.Contains(t, f.Work, "Not merged", "git diff")
		})
	}
}

func TestDelegationWithoutAWorktree(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	for name, c := range map[string]struct{ git, inPlace bool }{"in place": {true, true}, "in a plain folder": {false, true}, "empty": {false, false}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := emptyWorld(t)
			if c.git {
				w.git("init", "-q")
				w.commit("First", "a", "1\n")
			}
			if w.write("loose", "loose\n"); c.inPlace {
				w.configure("worktree=false")
			}
			w.serveCast(cast{
				"the":  calling(terminal("echo mine > mine"), delegating("good", args{"goal": "bad", "verify": "false"})),
				"good": doing("cat * > all"), "bad": doing("touch bad"),
			})
			s := w.berth("run", "--json", "--verify", "grep mine all", "the task").want(0).info()
			expect.Equal(t, "changes", s.changes()+", "+s.checked(), "added all, added mine, true 1")
			if c.inPlace {
				expect.Contains(t, w.read("all"), "loose\nmine\n")
			}
			for _, child := range s.Children {
				if child.State != "merged" {
					expect.Contains(t, w.berth("diff", child.Session).want(0).stdout, "bad")
				}
			}
			recovery := strings.SplitAfter(w.berth("discard", "last").want(0).stderr, "work back: ")[1]
			expect.Contains(t, w.sh(recovery+"ls; git branch || true"), map[bool]string{true: "berth/", false: "bad"}[c.git])
		})
	}
}
