package e2e

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

func always(reply scripted.Reply) scripted.Script {
	return func(scripted.Request) scripted.Reply { return reply }
}

// hideLocalServers has Berth look for the usual local servers at the test's own, and find none but an Ollama at that address.
func (w *world) hideLocalServers(ollama string) {
	nothing := w.listen(http.NotFoundHandler())
	w.write(w.home+"/.hermes/config.yaml", "providers:\n  lmstudio: {api: "+nothing+"}\n  vllm: {api: "+nothing+"}\n  llama.cpp: {api: "+nothing+"}\n")
	w.env = append(w.env, "HERMES_HOME="+w.home+"/.hermes", "OLLAMA_HOST="+strings.TrimSuffix(ollama, "/v1"))
}

// answering runs a command with these lines as its input.
func (w *world) answering(input string, args ...string) result {
	cmd := w.command(program, args...)
	cmd.Stdin = strings.NewReader(input)
	return w.start(cmd).wait()
}

func TestHermessSettingsReachTheRequest(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	model := scripted.New(scripted.Steps(terminal("echo 2 > a"), scripted.Say("done")))
	model.Key = "the-key-of-the-proxy"
	w.env = append(w.env, "HERMES_HOME="+w.home+"/.hermes", "PROXY_KEY="+model.Key)
	w.write(w.home+"/.hermes/config.yaml", `
model:
  provider: openrouter
  base_url: `+w.listen(model)+`
  key_env: PROXY_KEY
  default_headers: {User-Agent: curl/8}
  streaming: false
providers:
  openrouter: {default_model: anthropic/claude-opus-4.6}
custom_providers:
  - {name: unused, base_url: not an address}
provider_routing: {data_collection: deny, only: [anthropic]}
`)
	run := w.berth("run", "--json", "the task").want(0)
	expect.Equal(t, "changes", run.info().changes(), "modified a")
	for _, request := range model.Requests() {
		expect.Equal(t, "the routing", gjson.GetBytes(request.Body, "provider").Raw, `{"data_collection":"deny","only":["anthropic"]}`)
		expect.Equal(t, "the stream", gjson.GetBytes(request.Body, "[stream,stream_options]").Raw, "[false]")
		expect.Equal(t, "the header", request.Header.Get("User-Agent"), "curl/8")
	}
}

func TestCostAndWindowComeFromTheCatalogue(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	model := scripted.New(always(scripted.Say("done")))
	w.configure("model.provider=anthropic", "model.default=claude-opus-4-8", "model.base_url="+w.listen(model), "agent.max_cost_usd=10")
	usage := gjson.Get(w.berth("run", "--json", "the task").want(0).stdout, "usage")
	want := (5*usage.Get("input_tokens").Float() + 25*usage.Get("output_tokens").Float()) / 1e6
	if got := usage.Get("cost_usd").Float(); want == 0 || got < want*0.999 || got > want*1.001 {
		t.Errorf("the usage is %s, want a cost of %g", usage.Raw, want)
	}
	found := w.doctor(0)
	expect.Contains(t, found["window"], "1000000 tokens, from the catalogue")
	expect.Contains(t, found["price"], "$5 for a million tokens in and $25 out")
}

func TestDoctorSendsASessionsRequest(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	model := scripted.New(func(request scripted.Request) scripted.Reply {
		if gjson.GetBytes(request.Body, "reasoning_effort").Exists() && len(request.Tools) > 0 {
			return scripted.Reply{Status: http.StatusBadRequest, Text: "Unsupported parameter: reasoning_effort"}
		}
		return scripted.Say("ready")
	})
	model.Key = "right"
	// Like OpenRouter, this server lists its models for any key.
	address := w.listen(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			r.Header.Set("Authorization", "Bearer right")
		}
		model.ServeHTTP(out, r)
	}))
	w.configure("model.default="+scripted.Model, "model.base_url="+address, "agent.reasoning_effort=medium")
	expect.Contains(t, w.doctor(0, "--set", "model.api_key=right")["model"], "warn: ", "again without", "reasoning_effort")
	expect.Contains(t, w.doctor(1, "--set", "model.api_key=wrong")["provider"], "fail: ", "401")
}

func TestModelsListsWhatTheKeysCanUse(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.hideLocalServers(w.listen(scripted.New(nil)))
	w.env = append(w.env, "ANTHROPIC_API_KEY=never-sent")
	listed := w.berth("models").want(0).stdout
	expect.Contains(t, strings.Join(strings.Fields(listed), " "), "anthropic claude-opus-4-8 1000k 5 25 yes low..max", "ollama scripted")
	expect.Lacks(t, listed, "openai", "never-sent")
	expect.Lacks(t, w.berth("models", "HAIKU").want(0).stdout, "opus")
	expect.Equal(t, "a provider without a key", gjson.Get(w.berth("models", "--json", "--provider", "glm").want(0).stdout, "0.[provider,ready]").Raw, `["zai",false]`)
	expect.Contains(t, w.berth("models", "--provider", "antropic").want(2).stderr, "did you mean anthropic?")
}

func TestSetupFindsALocalServer(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.hideLocalServers(w.listen(scripted.New(always(scripted.Say("ready")))))
	run := w.answering("ollama\n\n", "setup").want(0)
	expect.Contains(t, run.stderr, "ollama", "1 model at http://127.0.0.1")
	expect.Contains(t, run.stdout, "scripted at ollama answers")
	expect.Equal(t, "the answer", w.berth("run", "the task").want(0).stdout, "ready\n")
}

func TestSetupSavesOnlyWhatHasAnswered(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	model := scripted.New(always(scripted.Say("ready")))
	model.Key = "the-right-key-0123"
	address, err := url.Parse(w.listen(model))
	expect.NoError(t, err)
	const before = "model: {default: old, base_url: 'http://old.invalid/v1', api_key: the-key-of-another-server}\n"
	w.settings(before)

	expect.Contains(t, w.answering("no\nno\nno\n", "setup", "--provider", address.Host, "-m", "scripted").want(1).stderr, "401", "nothing was saved")
	expect.Contains(t, w.answering("", "setup", "--provider", address.Host).want(2).stderr, "no answer")
	expect.Equal(t, "the settings", w.read(w.berthHome+"/config.yaml"), before)

	run := w.answering("a-wrong-key\nscripted\n"+model.Key+"\n", "setup", "--provider", address.Host).want(0)
	expect.Lacks(t, run.stdout+run.stderr+w.read(w.berthHome+"/config.yaml"), model.Key)
	expect.Equal(t, "the answer", w.berth("run", "the task").want(0).stdout, "ready\n")
	for _, request := range model.Requests() {
		expect.Lacks(t, request.Header.Get("Authorization"), "another-server")
	}
}

func TestARunWaitsOutAnOutageAndSaysSo(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.serve(scripted.Steps(terminal("echo 2 > a"), scripted.Reply{Status: http.StatusTooManyRequests, RetryAfter: "900"}))
	run := w.spawn("run", "the task")
	w.until("ls shows the wait", func() bool { return strings.Contains(w.berth("ls").want(0).stdout, "waiting (model)") })
	expect.Equal(t, "the JSON", gjson.Get(w.berth("show", "--json", "last").stdout, "[state,waiting_for]").Raw, `["waiting","model"]`)
	w.berth("stop", "last")
	expect.Contains(t, run.wait().stderr, "keeps trying for up to 1800 seconds")
	expect.Equal(t, "changes", w.show("last").changes(), "modified a")

	// The endpoint has answered in this session, so a resumed run waits too, unless the user has set the retries.
	expect.Contains(t, w.berth("run", "-c", "--set", "agent.api_max_retries=2").want(1).stderr, "HTTP 429")
	run = w.spawn("run", "-c")
	w.until("ls shows the wait", func() bool { return strings.Contains(w.berth("ls").want(0).stdout, "waiting (model)") })
	w.berth("stop", "last")
	run.wait()
}
