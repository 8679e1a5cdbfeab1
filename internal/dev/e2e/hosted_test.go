package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

// These tests host the puppet, an agent of the user's own that starts at once and can be made to misbehave.

// buildPuppet returns the folder that has the puppet.
var buildPuppet = sync.OnceValues(func() (string, error) {
	dir := filepath.Join(filepath.Dir(program), "puppet")
	if output, err := exec.Command("go", "build", "-o", dir+"/puppet", "../lab/puppet").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return dir, nil
})

// withPuppet describes the puppet in the settings, with more keys of its own, and serves its model.
func (w *world) withPuppet(script scripted.Script, keys ...string) *scripted.Server {
	w.Helper()
	testenv.NeedBubblewrap(w)
	dir, err := buildPuppet()
	expect.NoError(w, err)
	w.write(w.berthHome+"/config.yaml", fmt.Sprintf(`terminal: {read_paths: [%s]}
agents:
  puppet:
    command: [%[1]s/puppet]
    api_mode: chat_completions
    env: {URL: "{{gateway}}/v1", KEY: "{{token}}", MODEL: "{{model}}"}
    %s
`, dir, strings.Join(keys, "\n    ")))
	model := scripted.New(script)
	model.Key = providerKey
	w.configure("model.api_key=" + providerKey)
	return w.serveModel(model)
}

func (w *world) puppet(task string, flags ...string) result {
	w.Helper()
	return w.berth(append([]string{"run", "--json", "--agent", "puppet", task}, flags...)...)
}

// eventTypes returns the types of a session's events.
func (w *world) eventTypes(id string) (types string) {
	for line := range strings.Lines(w.berth("log", "--json", id).want(0).stdout) {
		_, rest, _ := strings.Cut(line, `"type":"`)
		name, _, _ := strings.Cut(rest, `"`)
		if name != "model_request" && name != "notice" { // whose place depends on timing
			types += name + " "
		}
	}
	return types
}

func TestAHostedAgentsStepsAreEventsAndCanBeUndone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	model := w.withPuppet(followOrders, `files: {"~/.config/a.b/c.json": "{{gateway|json}} ${HOME}"}`)
	w.configure("model.price.input=1000", "model.price.output=1000")
	s := w.puppet(do("touch b", "touch c", "cat ~/.config/a.b/c.json")).want(0).info()
	expect.Contains(t, s.Answer, `"http://127.0.0.1:`, `" ${HOME}`)
	expect.Equal(t, "the events", w.eventTypes(s.Session),
		"session_started checkpoint message tool_call tool_result checkpoint tool_call tool_result checkpoint tool_call tool_result message session_finished ")
	expect.Equal(t, "the cost", fmt.Sprintf("%.3f", s.Usage.Cost), fmt.Sprintf("%.3f", float64(s.Usage.Input+s.Usage.Output)/1000))
	w.wantCounted(s, model)

	expect.Contains(t, w.berth("show", s.Session).want(0).stdout, "agent     puppet")

	w.berth("undo", s.Session).want(0)
	s = w.berth("run", "--json", "-c", do("ls")).want(0).info()
	expect.Equal(t, "after the undo", s.Agent+": "+s.changes(), "puppet: added b")
	expect.Contains(t, userText(lastRequest(model)), `may have changed since you saw them, by the user's edit, command or undo: ["c"]`)
	expect.Lacks(t, w.berth("log", s.Session).stdout, "This is history")
}

func TestAnAgentWithoutItsOwnConversationGetsARecap(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	model := w.withPuppet(followOrders)
	w.berth("run", "first words. "+do("touch b")).want(0)
	w.puppet("second words", "-c").want(0)
	expect.Contains(t, userText(lastRequest(model)), "<user>\nfirst words", "<assistant>\nAll done.")

	run := w.berth("run", "-c", "--set=agents.puppet.env.FORGETFUL=1", "third words").want(0)
	expect.Contains(t, run.stderr, "puppet gets a recap")
	expect.Contains(t, userText(lastRequest(model)), "first words", "second words", "third words")

	s := w.berth("run", "--json", "-c", "--agent", "berth", do("touch c")).want(0).info()
	expect.Equal(t, "back with Berth's own agent", s.Agent+": "+s.changes(), "berth: added b, added c")
	expect.Contains(t, userText(lastRequest(model)), "first words", "third words")
	w.wantNoRefusals(model)
}

func TestAnAgentsStateIsItsSessionsAndOutlastsTheSandbox(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	model := w.withPuppet(followOrders, "state: [~/.puppet]")
	first := w.puppet(do("echo apple$((1+1)); ln -s /etc/passwd ~/.puppet/link")).want(0).info()
	w.puppet(do("echo pear$((1+1))")).want(0)
	w.exec("rm -r ~/.puppet ~/.berth-agent", "-r", first.Session)
	w.berth("run", "-r", first.Session, do("ls ~/.puppet")).want(0)
	body := string(lastRequest(model).Body)
	expect.Contains(t, body, "apple2", `"messages.json\n[completed]"`)
	expect.Lacks(t, body, "pear", "came earlier")
}

func TestAnAgentThatMisbehavesGivesAnErrorAndKeepsItsWork(t *testing.T) {
	t.Parallel()
	chunk := `{"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"text":"` + strings.Repeat("word ", 1000) + `"}}}}`
	for name, c := range map[string]struct{ command, reason, says string }{
		"crashes":       {"echo 'out of luck' >/proc/$PPID/fd/2; kill -9 $PPID", "agent_error", "out of luck"},
		"hangs":         {"kill -STOP $PPID", "timeout", "Nothing has happened"},
		"nonsense":      {`printf '\033]0;hello\007\n' >&3`, "agent_error", "does not speak the Agent Client Protocol"},
		"false answer":  {`echo '{"id":77,"result":{}}' >&3`, "agent_error", "never made"},
		"endless line":  {"cat /dev/zero >&3", "agent_error", "a line of over 16 MiB"},
		"endless words": {"yes '" + chunk + "' >&3", "agent_error", "sends without end"},
		"endless noise": {`yes '{"method":"noise"}' >&3`, "agent_error", "sends without end"},
		"endless asks":  {`kill -STOP $PPID; yes '{"id":1,"method":"fs/read_text_file"}' >&3`, "agent_error", "does not read the answers"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "a", "1\n")
			w.withPuppet(scripted.Steps(terminal("touch b"), terminal("touch c; "+c.command), scripted.Say("done")))
			code := 1
			if c.reason == "timeout" {
				code = 3
				w.configure("agent.gateway_timeout=5")
			}
			run := w.puppet("the task").want(code)
			s := run.info()
			expect.Equal(t, "the end", *s.StopReason+": "+s.changes(), c.reason+": added b, added c")
			expect.Contains(t, run.stderr[max(0, len(run.stderr)-5000):], c.says)
			expect.Lacks(t, run.stderr, "\x1b]0;")
		})
	}
}

func TestASilentAgentHasAnsweredOnlyIfItHasChangedAFile(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "agent.sh", `read request; echo '{"id":1,"result":{"protocolVersion":1}}'
read request; echo '{"id":2,"result":{"sessionId":"only"}}'
read request; touch "$1"; echo '{"id":3,"result":{"stopReason":"end_turn"}}'
read request
`)
	w.withPuppet(followOrders)
	expect.Equal(t, "the work", w.puppet("the task", "--set=agents.puppet.command=[sh, agent.sh, b]").want(0).info().changes(), "added b")
	expect.Contains(t, w.puppet("the task", "--set=agents.puppet.command=[sh, agent.sh, agent.sh]").want(1).stderr, "without a word")
}

func TestAnAgentThatCannotStartSaysWhyAndKeepsItsTask(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	model := w.withPuppet(followOrders)
	for command, says := range map[string]string{"[no-such-agent]": "lacks its program", "[cat]": "initialize", "[echo, hello]": `has written "hello"`, "['true']": "ended with the code 0"} {
		run := w.puppet(do("touch b"), "--set=agents.puppet.command="+command).want(1)
		expect.Contains(t, run.stderr, says, "hint: agents.puppet.command")
	}
	expect.Equal(t, "the task, done at last", w.berth("run", "--json", "-c").want(0).info().changes(), "added b")
	w.wantNoRefusals(model)
}

func TestAHostedRunThatCannotHoldIsRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	model := w.withPuppet(followOrders)
	for flag, says := range map[string]string{
		"--agent=pupet":                                   "choose among berth, claude, codex, opencode, puppet",
		"--agent=opencode":                                "berth agent install opencode",
		"--agent=claude":                                  "does not translate",
		"--agent=puppet,opencode":                         "berth agent install opencode",
		"--set=terminal.confine=off":                      "only where commands are confined",
		"--set=terminal.home_mode=real":                   "only where commands are confined",
		"--set=approvals.deny=[rm*]":                      "approvals.exempt_hosted_agents",
		"--set=approvals.ask=[rm*]":                       "approvals.exempt_hosted_agents",
		"--toolsets=file":                                 "brings its own tools",
		"--set=agents.puppet.env.KEY=" + providerKey:      "write {{token}}",
		"--set=agents.puppet.state=[../..]":               "not below the sandbox's home",
		"--set=agents.puppet.state=[$HOME/a]":             "write a path such as ~/",
		"--set=agents.puppet.provider=nobody":             "nobody",
		"--set=agents.puppet.api_mode=anthropic_messages": "does not translate",
	} {
		expect.Contains(t, w.puppet("the task", flag).want(2).stderr, says, "hint: ")
	}
	expect.Contains(t, w.berth("exec", "--agent", "puppet", "true").want(2).stderr, "--agent")
	expect.Equal(t, "requests and sessions", fmt.Sprint(len(model.Requests()), w.berth("ls", "--json").stdout), "0[]\n")
	w.puppet("the task", "--set=approvals.deny=[rm*]", "--set=approvals.exempt_hosted_agents=true").want(0)
}

func TestLimitsEndAnAgentThatWouldGoOnForEver(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string]string{"max_turns=3": "max_turns", "max_tokens_total=2000": "budget", "max_cost_usd=2": "budget", "max_seconds=3": "budget"} {
		t.Run(setting, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "a", "1\n")
			model := w.withPuppet(scripted.Steps(terminal("echo more >>a; sleep 0.1")))
			w.configure("agent."+setting, "model.price.input=1000", "model.price.output=1000")
			s := w.puppet("the task", "--set=agents.puppet.env.STUBBORN=1").want(3).info()
			expect.Equal(t, "the stop reason", *s.StopReason, want)
			expect.Contains(t, s.Answer, "Stopped.")
			if setting != "max_seconds=3" {
				w.wantCounted(s, model)
				expect.Equal(t, "the work, within the limit", fmt.Sprint(s.Insertions, s.Turns >= 3, s.Usage.Cost <= 2), fmt.Sprint(s.Turns, true, true))
			}
		})
	}
}

func TestRequestsSideBySideCannotOutrunALimit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	const many = `for i in $(seq 20); do curl -s $URL/chat/completions -H "Authorization: Bearer $KEY" -d '{"model":"scripted","messages":[{"role":"user","content":"hi"}]}' & done; wait`
	model := w.withPuppet(followOrders)
	w.wantCounted(w.puppet(do(many), "--max-turns=5").want(3).info(), model)
	expect.Equal(t, "the requests", len(model.Requests()), 5)
}

func TestBerthDecidesWhatAProvidersFailureMeans(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		status, failures int
		flag, want       string
	}{
		"a bad key, reported as the answer": {401, 100, "--set=agent.api_max_retries=3", "provider_error 2"},
		"a refusal, reported as the answer": {400, 100, "--set=agent.api_max_retries=3", "provider_error 2"},
		"a refusal, repeated for ever":      {400, 100, "--set=agents.puppet.env.STUBBORN=1", "provider_error 7"},
		"a rate limit that stays":           {429, 100, "--set=agent.api_max_retries=2", "provider_error 4"},
		"a bad key, with the agent's model": {401, 100, "--set=agents.puppet.env.MODEL=own", "provider_error 2"},
		"an outage that passes":             {503, 5, "--set=agent.outage_seconds=600", "completed 7"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "a", "1\n")
			var failed atomic.Int32
			model := w.withPuppet(func(r scripted.Request) scripted.Reply {
				if r.Step() > 0 && int(failed.Add(1)) <= c.failures {
					return scripted.Reply{Status: c.status, Text: "not now", RetryAfter: "0.05"}
				}
				return followOrders(r)
			})
			s := w.puppet(do("touch b"), c.flag).info()
			expect.Equal(t, "the end and the requests", fmt.Sprint(*s.StopReason, " ", len(model.Requests())), c.want)
			expect.Equal(t, "the work", s.changes(), "added b")
		})
	}
}

func TestASecondModelMayBeRefusedButNotForEver(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.withPuppet(func(r scripted.Request) scripted.Reply {
		if r.Model == "second" {
			return scripted.Reply{Status: 403, Text: "not for you"}
		}
		return followOrders(r)
	})
	const ask = `curl -s $URL/chat/completions -H "Authorization: Bearer $KEY" -d '{"model":"second","messages":[{"role":"user","content":"hi"}]}'`
	expect.Contains(t, w.puppet(do(ask)).want(0).info().Answer, "not for you")
	expect.Equal(t, "the stop reason", *w.puppet(do("while :; do " + ask + "; done")).want(1).info().StopReason, "provider_error")
}

func TestARefusalAtTheGatewayFailsOnlyItsRequest(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	model := w.withPuppet(followOrders)
	run := w.puppet(do(`curl -s $URL/files -H "Authorization: Bearer $KEY"; curl -s $URL/chat/completions -H "Authorization: Bearer $KEY" -d '{"model":"scripted","messages":[],"web_search_options":{}}'`)).want(0)
	expect.Contains(t, run.stderr, "the gateway has refused a request", "/files", "web_search_options")
	w.wantCounted(run.info(), model)
}

func TestAHostedModelSeesNoSecretAndItsEditsKeepThem(t *testing.T) {
	t.Parallel()
	token := "ghp_" + strings.Repeat("a1B2c3", 6)
	w := newWorld(t, "conf", "token="+token+"\n")
	model := w.withPuppet(func(r scripted.Request) scripted.Reply {
		switch r.Step() {
		case 0:
			return terminal("cat conf")
		case 1:
			line, _, _ := strings.Cut(r.Messages[len(r.Messages)-1].Text, "\n")
			return terminal("printf 'new=1\\n%s\\n' '" + line + "' | tee conf >other")
		}
		return scripted.Say("done")
	})
	run := w.puppet("the task").want(0)
	expect.Equal(t, "the file that held the secret", w.onBranch(run.info(), "conf"), "new=1\ntoken="+token)
	expect.Contains(t, w.onBranch(run.info(), "other"), "[redacted:")
	expect.Contains(t, run.stderr, "review other")
	expect.Lacks(t, string(lastRequest(model).Body)+w.berth("log", "--json", "last").stdout, token)
}

func TestAHostedSessionGoesOnAfterAStopACrashAndALostSandbox(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"stop", "crash", "loss"} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "a", "1\n")
			pause := w.gateway()
			model := w.withPuppet(pause.at(1, followOrders))
			run := w.spawn("run", "--json", "--agent", "puppet", do("echo once >>a", "touch c"))
			pause.await(1)
			switch how {
			case "stop":
				w.berth("stop", "last").want(0)
				run.wait().want(130)
			case "crash":
				run.kill()
				w.until("the crash", func() bool { return w.show("last").State == "crashed" })
			case "loss":
				w.sh(fmt.Sprint("pkill -KILL -P ", run.cmd.Process.Pid, " bwrap"))
			}
			pause.open()
			if how != "loss" {
				run = w.spawn("run", "--json", "-c")
			}
			s := run.wait().want(0).info()
			expect.Equal(t, "the work", s.changes()+" "+w.onBranch(s, "a"), "modified a, added c 1\nonce")
			w.wantNoRefusals(model)
		})
	}
}

func TestAChatWithAHostedAgent(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "in the file\n")
	model := w.withPuppet(followOrders)
	run := w.piped(do("touch b")+"\n"+do("touch c")+"\n/undo\nread @a\n", "--agent", "puppet").want(0)
	expect.Contains(t, run.stdout, "All done.")
	expect.Equal(t, "the work", w.show("last").changes(), "added b")
	expect.Contains(t, userText(lastRequest(model)), "touch b", "in the file")

	w.piped("/new\nafresh\n", "-c").want(0)
	expect.Lacks(t, userText(lastRequest(model)), "touch b")
	expect.Contains(t, w.piped("/plan "+do("touch d")+"\n", "-c").want(2).stderr, "has no plan mode")
	expect.Equal(t, "the work after a plan", w.show("last").changes(), "added b")
}

func TestSubagentsAndTasksOfABatchCanBeHosted(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.withPuppet(func(r scripted.Request) scripted.Reply {
		if len(r.Tools) > 1 && r.Step() == 0 {
			return scripted.Use("delegate_task", args{"tasks": []args{{"goal": do("touch b")}, {"goal": do("touch c")}}})
		}
		return followOrders(r)
	})
	s := w.berth("run", "--json", "--set=delegation.agent=puppet", "the task").want(0).info()
	expect.Equal(t, "the agents and the work", s.Agent+" "+s.Children[0].Agent+" "+s.Children[1].Agent+": "+s.changes(), "berth puppet puppet: added b, added c")

	w.write(w.root+"/tasks", do("touch d")+"\n"+do("touch e")+"\n")
	var batch []info
	w.berth("run", "--json", "--agent", "puppet", "--each", w.root+"/tasks").want(0).decode(&batch)
	for i := range batch {
		batch[i] = w.berth("wait", "--json", batch[i].Session).want(0).info()
	}
	expect.Equal(t, "the batch", batch[0].Agent+": "+batch[0].changes()+", "+batch[1].changes(), "puppet: added d, added e")
}

func TestAHostedAgentResolvesItsSessionsConflict(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	model := w.withPuppet(func(r scripted.Request) scripted.Reply {
		if strings.Contains(userText(r), "Resolve the conflicts") {
			return scripted.Steps(terminal("printf 'mine\\ntheirs\\n' >a"), scripted.Say("Both are kept."))(r)
		}
		return followOrders(r)
	})
	id := w.puppet(do("echo theirs >a")).want(0).info().Session
	w.commit("mine", "a", "mine\n")
	w.berth("update", id).want(0)
	expect.Equal(t, "the result, by the agent with one tool", fmt.Sprint(w.onBranch(w.show(id), "a"), len(lastRequest(model).Tools)), "mine\ntheirs1")
}
