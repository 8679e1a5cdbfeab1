package e2e

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/scripted"
)

// These tests run the real Claude Code, Codex and opencode, in sandboxes that have only a loopback.

const providerKey = "made-up-7c1d9e3f5a2b8c4d6e0f"

// formatOf has the wire format of each agent.
var formatOf = map[string]string{"claude": "anthropic_messages", "codex": "codex_responses", "opencode": "chat_completions"}

// orders finds the commands in a task: DO<one> DO<two>.
var orders = regexp.MustCompile(`(?s)DO<(.*?)>(?: |$|\n)`)

// followOrders runs the commands of the latest message that has any, with whichever tool the agent has for that, and then answers.
// After a failed check it writes the file "mended".
func followOrders(r scripted.Request) scripted.Reply {
	done, output := 0, ""
	for _, message := range slices.Backward(r.Messages) {
		if message.Role == "tool" {
			if done++; done == 1 {
				output = message.Text
			}
		}
		if message.Role != "user" {
			continue
		}
		own, _, _ := strings.Cut(message.Text, "These messages came earlier")
		commands := orders.FindAllStringSubmatch(own, -1)
		if strings.Contains(own, "has failed its check") {
			commands = [][]string{{"", "touch mended"}}
		}
		if done < len(commands) {
			return runWithOwnTool(r, commands[done][1])
		} else if len(commands) > 0 {
			break
		}
	}
	return scripted.Say("All done. The last output: " + output)
}

func runWithOwnTool(r scripted.Request, command string) scripted.Reply {
	switch {
	case slices.Contains(r.Tools, "Bash"):
		return scripted.Use("Bash", args{"command": command})
	case slices.Contains(r.Tools, "exec_command"):
		return scripted.Use("exec_command", args{"cmd": command})
	case slices.Contains(r.Tools, "bash"):
		return scripted.Use("bash", args{"command": command, "description": "a step"})
	}
	return terminal(command)
}

// do returns a task with commands.
func do(commands ...string) string { return "Please DO<" + strings.Join(commands, "> DO<") + ">" }

// withAgents installs the real agents, and gives each of them a provider in its own format. One model server is behind all.
func (w *world) withAgents(script scripted.Script) *scripted.Server {
	w.Helper()
	expect.NoError(w, os.Symlink(lab.Agents(w), w.berthHome+"/agents"))
	model := scripted.New(script)
	model.Key = providerKey
	address := w.listen(model)
	settings := "model: {provider: for-opencode, default: scripted}\nagents:\n  claude: {provider: for-claude}\n  codex: {provider: for-codex}\nproviders:\n"
	for name, format := range formatOf {
		settings += fmt.Sprintf("  for-%s: {base_url: %q, api_mode: %s, key_env: LAB_API_KEY}\n", name, address, format)
	}
	w.write(w.berthHome+"/config.yaml", settings)
	w.env = append(w.env, "LAB_API_KEY="+providerKey)
	w.set("network", "none")
	return model
}

// wantCounted compares what a session has counted with what the model's server has seen.
func (w *world) wantCounted(s info, model *scripted.Server) {
	w.Helper()
	tokens := 0
	for _, request := range model.Requests() {
		tokens += request.Tokens()
	}
	expect.Equal(w, "turns and tokens", fmt.Sprint(s.Turns, s.Usage.Input), fmt.Sprint(len(model.Requests()), tokens))
	w.wantNoRefusals(model)
}

// failingTest is a repository whose test passes once sum.sh adds.
var failingTest = []string{"sum.sh", "echo $(($1 - $2))\n", "test.sh", "test \"$(sh sum.sh 2 3)\" = 5\n"}

// searchForKey prints where the sandbox has the key: in a process's variables or arguments, or in a file that is not the system's.
// The key is written in capitals, so that the command neither is masked nor finds itself. It then finds the stand-in, to show that it could.
var searchForKey = "look() { grep -rlasFf - /proc/[0-9]*/environ /proc/[0-9]*/cmdline . $HOME /tmp /run /berth/state; }; " +
	"echo " + strings.ToUpper(providerKey) + " | tr A-Z a-z | look; echo $ANTHROPIC_AUTH_TOKEN$BERTH_GATEWAY_TOKEN$OPENCODE_CONFIG_CONTENT | grep -o 'berth-[A-Z0-9]*' | look | grep -q environ && echo searched"

func TestARealAgentFixesATestResumesAndMeetsItsBudget(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"claude", "codex"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			onBackends(t, []string{"local", "docker"}, failingTest, func(w *world) {
				model := w.withAgents(followOrders)
				id := w.fixTestWith(name, model)

				if w.engine != nil { // the agent's state must come from the host
					w.removeContainers()
				}
				s := w.berth("run", "--json", "-r", id, do("touch second")).want(0).info()
				expect.Equal(w, "the second turn", s.Agent+", "+s.changes(), name+", added mended, added second, modified sum.sh")
				expect.Contains(w, string(lastRequest(model).Body), "searched") // a result that only the agent's own state has
				expect.Lacks(w, userText(lastRequest(model)), "These messages came earlier")
				w.wantCounted(s, model)

				used, step := s.Usage.Input+s.Usage.Output, lastRequest(model).Tokens()
				budget := used + step*5/2
				s = w.berth("run", "--json", "-r", id, fmt.Sprint("--set=agent.max_tokens_total=", budget), do("touch 1", "touch 2", "touch 3", "touch 4")).want(3).info()
				expect.Equal(w, "the third turn", *s.StopReason+", "+s.changes(), "budget, added 1, added 2, added mended, added second, modified sum.sh")
				expect.Equal(w, "within the budget", s.Usage.Input+s.Usage.Output <= budget, true)
				w.wantCounted(s, model)
			})
		})
	}
}

func TestOpencodeFixesATest(t *testing.T) {
	t.Parallel()
	w := newWorld(t, failingTest...)
	model := w.withAgents(followOrders)
	id := w.fixTestWith("opencode", model)
	w.berth("run", "-r", id, do("touch second")).want(0)
	expect.Contains(w, string(lastRequest(model).Body), "searched")
}

// fixTestWith has an agent fix [failingTest], and mend what a second check finds. It returns the session's id.
func (w *world) fixTestWith(name string, model *scripted.Server) string {
	w.Helper()
	skill := "---\nname: tidy-quokka\ndescription: Tidies the quokka enclosure\n---\nSweep.\n"
	instructions := map[string]string{"claude": ".claude/CLAUDE.md", "codex": ".codex/AGENTS.md", "opencode": ".config/opencode/AGENTS.md"}[name]
	w.write(w.home+"/"+instructions, "Always greet the wombat.\n", w.home+"/.claude/skills/tidy-quokka/SKILL.md", skill, w.home+"/.agents/skills/tidy-quokka/SKILL.md", skill)
	for _, file := range []string{".claude/.credentials.json", ".codex/auth.json", ".local/share/opencode/auth.json"} {
		w.write(w.home+"/"+file, `{"key": "`+providerKey+`"}`)
	}
	run := w.berth("run", "--json", "--agent", name, "--verify", "sh test.sh && test -f mended", do("sh test.sh", "sed -i s/-/+/ sum.sh", searchForKey)).want(0)
	s := run.info()
	expect.Equal(w, "the result", s.Agent+", "+s.checked()+", "+s.Status+", "+s.changes(), name+", true 2, ready, added mended, modified sum.sh")
	expect.Equal(w, "the fix", w.onBranch(s, "sum.sh"), "echo $(($1 + $2))")
	expect.Equal(w, "checkpoints", len(w.show(s.Session).Checkpoints), 3)
	expect.Contains(w, s.Answer, "All done.")
	expect.Contains(w, string(model.Requests()[0].Body), "greet the wombat", "tidy-quokka")
	expect.Lacks(w, run.stderr, "refused")
	w.wantCounted(s, model)

	log := strings.Join(strings.Fields(regexp.MustCompile(`\d\d:\d\d:\d\d`).ReplaceAllString(w.berth("log", s.Session).want(0).stdout, "")), " ")
	expect.Contains(w, log, "› terminal sed -i s/-/+/ sum.sh", "checkpoint 1", "check 1 failed", "check passed")
	expect.Contains(w, log, "echo searched searched assistant:") // with no path between the command and its last word
	return s.Session
}

func TestAPipelineHasOneAgentWriteAndAnotherReview(t *testing.T) {
	t.Parallel()
	w := newWorld(t, failingTest...)
	model := w.withAgents(followOrders)
	file := w.pipelineFile(`steps:
  - {id: write, agent: codex, task: "DO<sed -i s/-/+/ sum.sh>"}
  - {id: review, agent: claude, needs: [write], task: "DO<cat sum.sh>"}
`)
	s := w.berth("pipeline", "--json", "--verify", "sh test.sh", file).want(0).info()
	expect.Equal(t, "the steps' agents", s.Children[0].Agent+" "+s.Children[1].Agent, "codex claude")
	expect.Equal(t, "the formats", model.Requests()[0].Format+" "+lastRequest(model).Format, "responses anthropic")
	expect.Contains(t, s.Answer, "$1 + $2")
	expect.Equal(t, "the work", s.changes()+", "+s.Status, "modified sum.sh, ready")
}

func TestTheAgentWhoseAttemptPassesWins(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "")
	w.configure("verify.max_attempts=1")
	w.withAgents(func(r scripted.Request) scripted.Reply {
		if r.Step() > 0 {
			return scripted.Say("Done.")
		}
		return runWithOwnTool(r, "echo "+r.Format+" > format")
	})
	s := w.berth("run", "--json", "--agent", "claude,codex,berth", "--verify", "grep responses format", "the task").want(0).info()
	rivals := []string{s.Children[0].Agent, s.Children[1].Agent}
	slices.Sort(rivals)
	expect.Equal(t, "the winner and its rivals", fmt.Sprint(s.Agent, " ", s.Status, " ", rivals), "codex ready [berth claude]")
}

func TestARealAgentIsToldAtItsNextStep(t *testing.T) {
	t.Parallel()
	for name := range formatOf {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "a", "")
			pause := w.gateway()
			model := w.withAgents(pause.at(0, followOrders))
			id := w.inBackground("run", "--agent", name, do("touch b; echo first$((1+1))", "touch never")).Session
			pause.await(1)
			w.berth("tell", id, do("touch told")).want(0)
			pause.open()
			s := w.berth("wait", "--json", id).want(0).info()
			expect.Equal(t, "the work", s.changes(), "added b, added told")
			expect.Contains(t, string(lastRequest(model).Body), "first2")
			w.wantCounted(s, model)
		})
	}
}

func TestARealAgentsOwnInterfaceHasCheckpoints(t *testing.T) {
	t.Parallel()
	// What each interface shows once it takes a message.
	for name, ready := range map[string]string{"claude": "bypass", "codex": "scripted"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "a", "")
			model := w.withAgents(followOrders)
			s := w.openShell("--agent", name)
			go func() {
				time.Sleep(30 * time.Second)
			}()
			s.press("", ready)
			s.press("\x1b[200~" + do("touch b", "touch c") + "\x1b[201~") // as a paste
			w.until("the answer", func() bool {
				w.press(s.outside, "\r") // an interface takes a key that comes too soon for a part of the paste
				return slices.ContainsFunc(model.Requests(), func(r scripted.Request) bool { return r.Step() == 2 })
			})
			w.until("the end", func() bool {
				w.press(s.outside, "\x04\x04")
				return w.show("last").State == "finished"
			})
			s.ends(0)
			last := w.show("last")
			expect.Equal(t, "the work", fmt.Sprint(last.Agent, ", ", last.changes(), ", ", len(last.Checkpoints)), name+", added b, added c, 3")
		})
	}
}
