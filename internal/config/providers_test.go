package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth/berth/internal/config/provider"
	"github.com/berth/berth/internal/config/provider/catalogue"
	"github.com/berth/berth/internal/dev/expect"
)

// No test in this file sends a request.

func TestHermessProvidersWorkByName(t *testing.T) {
	const keys = "GLM_API_KEY=glm\nKILOCODE_API_KEY=kilo\nOPENCODE_GO_API_KEY=go\nOPENCODE_ZEN_API_KEY=zen\nKIMI_API_KEY=sk-kimi-1\n" +
		"MINIMAX_API_KEY=mm\nAZURE_FOUNDRY_API_KEY=az\nAWS_BEARER_TOKEN_BEDROCK=aws\nAWS_REGION=eu-west-1\nGROQ_API_KEY=groq\nOLLAMA_API_KEY=ol\n" +
		"NVIDIA_API_KEY=nv\nNVIDIA_BASE_URL=https://nim.example/v1\nOWN=own"
	for model, want := range map[string]string{
		"provider: zai, default: z-ai/glm-5":                                        "zai glm-5 https://api.z.ai/api/paas/v4 chat_completions key=glm",
		"provider: GLM, default: m, base_url: 'https://open.bigmodel.cn/api/v4'":    "zai m https://open.bigmodel.cn/api/v4 chat_completions key=glm",
		"provider: zai, default: m, base_url: 'http://127.0.0.1:1'":                 "zai m http://127.0.0.1:1 chat_completions key=",
		"default: m, base_url: 'https://api.z.ai/api/coding/paas/v4/'":              "zai-coding m https://api.z.ai/api/coding/paas/v4/ chat_completions key=glm",
		"provider: kilocode, default: a/b":                                          "kilocode a/b https://api.kilo.ai/api/gateway chat_completions key=kilo",
		"provider: opencode-go, default: opencode-go/kimi-k2.5":                     "opencode-go kimi-k2.5 https://opencode.ai/zen/go/v1 chat_completions key=go",
		"provider: opencode-go, default: minimax-m2.7, api_mode: chat_completions":  "opencode-go minimax-m2.7 https://opencode.ai/zen/go/v1 anthropic_messages key=go",
		"provider: opencode-zen, default: gpt-5.4":                                  "opencode-zen gpt-5.4 https://opencode.ai/zen/v1 codex_responses key=zen",
		"provider: kimi-coding, default: kimi-for-coding":                           "kimi-coding kimi-for-coding https://api.kimi.com/coding anthropic_messages key=sk-kimi-1",
		"provider: minimax, default: m":                                             "minimax m https://api.minimax.io/anthropic anthropic_messages key=mm",
		"provider: minimax, default: m, base_url: 'https://api.minimax.io/v1'":      "minimax m https://api.minimax.io/v1 chat_completions key=mm",
		"provider: groq, default: m":                                                "groq m https://api.groq.com/openai/v1 chat_completions key=groq",
		"provider: ollama-cloud, default: m":                                        "ollama-cloud m https://ollama.com/v1 chat_completions key=ol",
		"provider: nvidia, default: m":                                              "nvidia m https://nim.example/v1 chat_completions key=nv",
		"provider: llama.cpp, default: m":                                           "llama.cpp m http://127.0.0.1:8080/v1 chat_completions key=",
		"provider: local, default: m, base_url: 'http://h/v1', api_mode: openai":    "llama.cpp m http://h/v1 chat_completions key=",
		"provider: custom, default: m, base_url: 'https://h.example', key_env: OWN": "custom m https://h.example chat_completions key=own",

		"provider: opencode-go, default: glm-5, base_url: 'https://opencode.ai/zen/go', api_mode: anthropic_messages": "opencode-go glm-5 https://opencode.ai/zen/go/v1 chat_completions key=go",

		"provider: azure-foundry, default: gpt-4o, base_url: 'https://r.openai.azure.com/'":         "azure-foundry gpt-4o https://r.openai.azure.com/openai/v1 chat_completions key=az",
		"provider: azure, default: gpt-5.4, base_url: 'https://gateway.example/openai/v1'":          "azure-foundry gpt-5.4 https://gateway.example/openai/v1 codex_responses key=az",
		"provider: azure, default: claude-opus-4-6, base_url: 'https://r.services.ai.azure.com'":    "azure-foundry claude-opus-4-6 https://r.services.ai.azure.com/anthropic anthropic_messages key=az",
		"default: gpt-5, base_url: 'https://r.openai.azure.com/openai/deployments/d?api-version=1'": "azure-foundry gpt-5 https://r.openai.azure.com/openai/deployments/d?api-version=1 chat_completions key=az",
		"provider: bedrock, default: eu.anthropic.claude-sonnet-4-6, api_mode: bedrock_converse":    "bedrock eu.anthropic.claude-sonnet-4-6 https://bedrock-runtime.eu-west-1.amazonaws.com/anthropic anthropic_messages key=aws",
		"provider: aws, default: 'openai.gpt-oss-120b-1:0'":                                         "bedrock openai.gpt-oss-120b-1:0 https://bedrock-runtime.eu-west-1.amazonaws.com/openai/v1 chat_completions key=aws",
	} {
		equal(t, model, route(setup{hermes: "model: {" + model + "}", hermesEnv: keys}.endpoint(t)), want)
	}
}

func TestProvidersThatNeedALoginSayWhatWorks(t *testing.T) {
	for model, want := range map[string][]string{
		"provider: openai-codex, base_url: 'https://chatgpt.com/backend-api/codex'": {"no log-ins", "OPENAI_API_KEY", "model.provider openai"},
		"provider: copilot-acp, base_url: 'acp://copilot'":                          {"no log-ins", "OPENROUTER_API_KEY"},
		"provider: vertex": {"no log-ins", "model.provider gemini"},
		"provider: nous":   {"log-in to the Portal", "NOUS_API_KEY"},
		"provider: bedrock, api_mode: bedrock_converse": {"AWS profiles", "AWS_BEARER_TOKEN_BEDROCK"},
		"provider: azure-foundry":                       {"has no address", "model.base_url https://RESOURCE"},
		"provider: zai, base_url: 'https://h.example'":  {"GLM_API_KEY is sent to api.z.ai alone"},
	} {
		_, err := setup{hermes: "model: {default: m, " + model + "}"}.load(t).Endpoint()
		wantError(t, err, want...)
	}
}

func TestTheUsersOwnProvidersAreFound(t *testing.T) {
	const own = `
custom_providers:
  - {name: My Lab (2), base_url: 'http://lab/v1', api_key: lab, model: big, models: {big: {context_length: 5000}}}
  - {name: My Lab (2), base_url: 'http://lab/v1', model: other}
  - {name: broken, base_url: 'localhost:1', api_mode: gemini}
  - {name: router, base_url: 'http://router/v1'}
  - just a text
providers:
  work: {name: At Work, api: 'http://work/v1', default_model: small, context_length: 7000}
  local: {api: 'http://local/v1', default_model: tiny}
  off: {api: 'http://off/v1', enabled: false}
  default: work
`
	for model, want := range map[string]string{
		"provider: 'custom:my-lab-(2)'":                             "my-lab-(2) big http://lab/v1 chat_completions key=lab 5000",
		"provider: 'custom:My Lab (2)', default: m":                 "My Lab (2) m http://lab/v1 chat_completions key=lab 0",
		"provider: custom, base_url: 'http://lab/v1/'":              "custom big http://lab/v1/ chat_completions key=lab 5000",
		"provider: custom, default: m, base_url: 'http://h'":        "custom m http://h chat_completions key= 0",
		"provider: 'custom:at-work'":                                "at-work small http://work/v1 chat_completions key= 7000",
		"provider: work, context_length: 9000":                      "work small http://work/v1 chat_completions key= 9000",
		"provider: local":                                           "local tiny http://local/v1 chat_completions key= 0",
		"provider: router, default: m":                              "router m http://router/v1 chat_completions key= 0",
		"provider: 'custom:gone', default: m, base_url: 'http://h'": "gone m http://h chat_completions key= 0",
	} {
		c := setup{hermes: "model: {" + model + "}" + own}.load(t)
		e, err := c.Endpoint()
		expect.NoError(t, err)
		equal(t, model, fmt.Sprint(route(e), " ", e.ContextLength), want)
		equal(t, "warnings", c.Warnings, nil)
	}
	for name, want := range map[string]string{"broken": "config.yaml:5: providers.broken.", "off": "switched off"} {
		_, err := setup{hermes: "model: {default: m, provider: '" + name + "'}" + own}.load(t).Endpoint()
		wantError(t, err, want)
	}
}

func TestAutoTakesNoKeyFromTheShellThatMayBeForSomethingElse(t *testing.T) {
	_, err := setup{berth: "model: m", env: []string{"HF_TOKEN=hf"}}.load(t).Endpoint()
	wantError(t, err, "no provider's API key is set")
	equal(t, "with the key in a file", setup{berth: "model: m", berthEnv: "HF_TOKEN=hf"}.endpoint(t).Provider, "huggingface")
	equal(t, "with a model that it lists", setup{berth: "model: glm-5", env: []string{"OPENAI_API_KEY=a", "GLM_API_KEY=b"}}.endpoint(t).Provider, "zai")
}

func TestWhatIsSaidOfTheMainModelStaysAtItsAddress(t *testing.T) {
	s := setup{hermesEnv: "OWN=own", hermes: `
model: {default: m, base_url: 'http://main/v1', key_env: OWN, default_headers: {X-A: a, X-B: a}, extra_headers: {X-B: b}, streaming: false}
fallback_providers: [{provider: custom, model: same}, {model: other, base_url: 'http://other/v1'}]`}
	fallbacks, _ := s.fallbacks(t)
	var got []string
	for _, e := range append(fallbacks, s.endpoint(t)) {
		got = append(got, fmt.Sprint(e.APIKey, e.Headers, e.ExtraBody["stream"], e.FirstTokenTimeout))
	}
	equal(t, "keys and headers", got, []string{"ownmap[X-A:a X-B:b] false 30m0s", "map[] false 30m0s", "ownmap[X-A:a X-B:b] false 30m0s"})

	s.set = []string{"model.provider=ollama"}
	e := s.endpoint(t)
	equal(t, "at another provider", fmt.Sprint(e.APIKey, e.Headers), "map[]")
}

func TestRoutingIsSentToOpenRouterOrSaidNotToHold(t *testing.T) {
	s := setup{env: allKeys, hermes: `
model: {default: a/m, provider: openrouter}
provider_routing: {data_collection: deny, only: [Google AI Studio], ignore: [], sort: price, models: {a/small.1: {only: [a]}}}
providers: {openrouter: {extra_body: {provider: {zdr: true}}}}
auxiliary: {compression: {model: a/small-1}}
fallback_model: {provider: xai, model: f}`}
	main := s.endpoint(t)
	equal(t, "the main model", fmt.Sprint(main.ExtraBody["provider"]), "map[data_collection:deny only:[Google AI Studio] sort:price zdr:true]")
	equal(t, "the summariser", fmt.Sprint(s.summariser(t, main).ExtraBody["provider"]), "map[data_collection:deny only:[a] sort:price zdr:true]")
	equal(t, "notices for OpenRouter", s.load(t).Unenforced(main), nil)
	equal(t, "the fallback's body", s.fallback(t).ExtraBody, nil)
	expect.Contains(t, strings.Join(s.load(t).Unenforced(s.fallback(t)), ""), "provider_routing", "f at api.x.ai")

	s.hermes = "model: {default: a/m, provider: openrouter}\nprovider_routing: {data_collection: never}"
	_, err := s.load(t).Endpoint()
	wantError(t, err, "provider_routing.data_collection")
	s.hermes = "provider_routing: {data_colection: deny}"
	_, err = Load(s.options(t))
	wantError(t, err, "did you mean provider_routing.data_collection?")
}

func TestAnAddressVariableThatIsNotReadIsNamed(t *testing.T) {
	s := setup{hermes: "model: {default: m, provider: openai-api}", hermesEnv: "OPENAI_API_KEY=k\nOPENAI_BASE_URL=https://proxy.example/v1"}
	expect.Contains(t, strings.Join(s.load(t).Unenforced(s.endpoint(t)), ""), "OPENAI_BASE_URL", "api.openai.com")
}

func TestTheCatalogueDescribesAModelWhereItIsServed(t *testing.T) {
	type facts struct {
		Window   int
		Price    float64
		NoImages bool
		Effort   string
	}
	for model, want := range map[string]facts{
		"provider: anthropic, default: claude-opus-4.8":                       {1_000_000, 5, false, "xhigh"},
		"provider: openrouter, default: anthropic/claude-opus-4.6":            {1_000_000, 5, false, "xhigh"},
		"provider: gemini, default: gemini-3-flash-preview":                   {1_048_576, 0.5, false, "high"},
		"provider: deepseek, default: deepseek-v4-pro":                        {1_000_000, 0.435, true, "max"},
		"provider: deepseek, default: deepseek-v4-pro, supports_vision: true": {1_000_000, 0.435, false, "max"},
		"provider: deepseek, default: deepseek-v4-pro, supports_vision: auto": {1_000_000, 0.435, true, "max"},
		"provider: openai, default: gpt-4o":                                   {128_000, 2.5, false, ""},
		"provider: openai, default: gpt-5.4, price: {input: 1}":               {1_050_000, 1, false, "xhigh"},
		"provider: openai, default: next-years":                               {0, 0, false, "xhigh"},
		"base_url: 'http://gateway/v1', default: claude-opus-4-8":             {1_000_000, 5, false, "xhigh"},
		"base_url: 'http://gpu/v1', default: deepseek-v4-pro":                 {0, 0, false, "xhigh"},
		"provider: ollama, default: gpt-4o":                                   {0, 0, false, "xhigh"},
	} {
		e := setup{env: allKeys, berth: "model: {" + model + "}\nagent: {reasoning_effort: xhigh}"}.endpoint(t)
		equal(t, model, facts{e.Facts.Window, e.Facts.Price.Input, e.NoImages, e.Effort()}, want)
	}
}

func TestAChildsModelGetsItsOwnFormatAndPrice(t *testing.T) {
	s := setup{berthEnv: "OPENCODE_API_KEY=k", berth: "model: {provider: opencode-go, default: glm-5, price: {input: 9}}"}
	child, err := s.load(t).ChildEndpoint(s.endpoint(t), "gpt-5.6-luna")
	expect.NoError(t, err)
	equal(t, "the child", route(child), "opencode-go gpt-5.6-luna https://opencode.ai/zen/go/v1 codex_responses key=k")
	equal(t, "its price", child.Facts.Price, catalogue.Price{Input: 0.2, Output: 1.2, Cached: 0.02})
}

func TestRetriesThatTheUserSetHoldInAnOutage(t *testing.T) {
	for agent, want := range map[string]string{"": "30m0s", "api_max_retries: 5": "0s", "api_max_retries: 5, outage_seconds: 60": "1m0s"} {
		equal(t, agent, setup{hermes: "agent: {" + agent + "}"}.load(t).Agent.Outage.String(), want)
	}
}

func TestASavedModelLeavesNothingOfTheFormerProvider(t *testing.T) {
	o := setup{berth: "# mine\nmodel: {default: m, base_url: 'http://old/v1', api_key: old, context_length: 5, default_headers: {X-A: a}}"}.options(t)
	_, backup, err := ModelChoice{Provider: "zai", Model: "glm-5", Key: testSecret}.Save(o)
	expect.NoError(t, err)
	expect.Contains(t, read(t, backup), "api_key: old")
	e, err := load(t, o).Endpoint()
	expect.NoError(t, err)
	equal(t, "the endpoint", fmt.Sprint(route(e), e.Headers, e.ContextLength), "zai glm-5 https://api.z.ai/api/paas/v4 chat_completions key="+testSecret+"map[] 0")
	expect.Lacks(t, read(t, inHome(o, ".berth/config.yaml")), testSecret, "old")
}

func TestOffersNameEachProviderOnce(t *testing.T) {
	s := setup{env: []string{"GLM_API_KEY=k", "OLLAMA_HOST=gpu"}, berth: "model: {default: m, provider: claude}\nproviders: {lab: {api: 'http://lab'}, anthropic: {api_key: k}}"}
	offers := map[string]provider.Offer{}
	for _, o := range s.load(t).Offers() {
		if _, twice := offers[o.Name]; twice {
			t.Errorf("%s is offered twice", o.Name)
		}
		offers[o.Name] = o
	}
	for name, want := range map[string]string{
		"anthropic": "true true https://api.anthropic.com", "lab": "false true http://lab", "zai": "false true https://api.z.ai/api/paas/v4",
		"ollama": "false true http://gpu:11434/v1", "xai": "false false https://api.x.ai/v1", "azure-foundry": "false false ",
	} {
		equal(t, name, fmt.Sprintf("%t %t %s", offers[name].Current, offers[name].Err == nil, offers[name].Endpoint.BaseURL), want)
	}
}

func TestAKeyGoesOnlyToTheServerOfItsBlock(t *testing.T) {
	const blocks = `
providers:
  local: {base_url: 'http://b/v1', api_key: b}
  bedrock: {base_url: 'http://b/v1', api_key: b}
  claude-code: {base_url: 'http://b/v1', api_key: b}
  azure: {base_url: 'https://b.openai.azure.com/openai/v1', api_key: b}
  work: {name: vLLM, base_url: 'http://b/v1', api_key: b}
custom_providers: [{name: Ollama, base_url: 'http://b/v1', api_key: b}]
`
	s := setup{
		env:    []string{"AWS_BEARER_TOKEN_BEDROCK=cloud", "AZURE_OPENAI_API_KEY=cloud", "ANTHROPIC_API_KEY=cloud"},
		hermes: "model: {default: m, provider: llama.cpp, base_url: 'http://a/v1', api_key: a}\nfallback_model: {provider: local, model: m}" + blocks,
	}
	equal(t, "the fallback", route(s.fallback(t)), "local m http://b/v1 chat_completions key=b")
	for flags, want := range map[string]string{
		"model.provider=local":                             "local m http://b/v1 chat_completions key=b",
		"model.provider=bedrock":                           "bedrock m http://b/v1 chat_completions key=b",
		"model.provider=claude-code":                       "claude-code m http://b/v1 chat_completions key=b",
		"model.provider=anthropic":                         "anthropic m https://api.anthropic.com anthropic_messages key=cloud",
		"model.provider=azure":                             "azure-foundry m https://b.openai.azure.com/openai/v1 chat_completions key=b",
		"model.provider=vllm":                              "vllm m http://127.0.0.1:8000/v1 chat_completions key=",
		"model.provider=ollama model.base_url=http://c/v1": "ollama m http://c/v1 chat_completions key=",
	} {
		s.set = strings.Fields(flags)
		equal(t, flags, route(s.endpoint(t)), want)
	}
}

func TestNamingTheProviderThatAutoChoosesKeepsItsRestrictions(t *testing.T) {
	s := setup{env: allKeys, hermes: "model: {default: a/m, extra_body: {provider: {zdr: true}}}", set: []string{"model.provider=openrouter"}}
	equal(t, "the body", fmt.Sprint(s.endpoint(t).ExtraBody), "map[provider:map[zdr:true]]")
}

func TestOnlyWhatAModelNeedsMustBeRight(t *testing.T) {
	s := setup{env: allKeys, hermes: "model: m\nproviders: {openrouter: {enabled: false}, anthropic: {models: {other: {context_length: 128K}}}}"}
	equal(t, "the provider", s.endpoint(t).Provider, "anthropic")
	for text, want := range map[string]string{
		strings.Replace(s.hermes, "model: m", "model: other", 1):                 "context_length",
		"model: {default: m, provider: bedrock}\nbedrock: {region: '${REGION}'}": "REGION is not set",
	} {
		_, err := setup{env: allKeys, hermes: text}.load(t).Endpoint()
		wantError(t, err, want)
	}
}

func TestWhatIsPreviewedIsWhatIsSaved(t *testing.T) {
	for _, test := range []struct {
		setup
		choice ModelChoice
		want   string
	}{
		{setup{berth: "providers: {lab: {api: 'http://lab', key_env: LAB}}", berthEnv: "LAB=expired"}, ModelChoice{Provider: "lab", Key: "new"}, "lab m http://lab chat_completions key=new"},
		{setup{berth: "model: {provider: openai, base_url: 'http://proxy'}"}, ModelChoice{Provider: "openai", Key: "new"}, "openai m http://proxy codex_responses key=new"},
		{setup{hermes: "model: {provider: vllm, base_url: 'http://b', api_key: b}", berth: "provider: ollama"}, ModelChoice{Provider: "vllm"}, "vllm m http://b chat_completions key=b"},
		{setup{hermes: "model: {base_url: 'http://b', api_key: b, context_length: 9}"}, ModelChoice{Provider: "c", BaseURL: "http://c"}, "c m http://c chat_completions key="},
		{setup{}, ModelChoice{Provider: "azure-foundry", BaseURL: "https://r.openai.azure.com/openai/v1", Key: "new"}, "azure-foundry m https://r.openai.azure.com/openai/v1 chat_completions key=new"},
	} {
		test.choice.Model = "m"
		test.berthEnv += "\nOPENAI_API_KEY=real"
		o := test.options(t)
		preview, err := test.choice.Preview(o)
		expect.NoError(t, err)
		_, _, err = test.choice.Save(o)
		expect.NoError(t, err)
		for _, c := range []*Config{preview, load(t, o)} {
			e, err := c.Endpoint()
			expect.NoError(t, err)
			equal(t, "the endpoint", fmt.Sprintf("%s %d %s", route(e), e.ContextLength, c.Getenv("OPENAI_API_KEY")), test.want+" 0 real")
		}
	}
	_, err := ModelChoice{Provider: "ollama"}.Preview(setup{env: []string{"BERTH_MODEL_PROVIDER=vllm"}}.options(t))
	wantError(t, err, "$BERTH_MODEL_PROVIDER sets model.provider")
}
