package gateway_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/berth/berth/internal/broker/gateway"
	"github.com/berth/berth/internal/dev/expect"
)

func withFields(fields string) string { return `{"model":"m",` + fields + `}` }
func withTool(tool string) string     { return withFields(`"tools":[` + tool + `]`) }
func withItem(item string) string     { return withFields(`"input":[` + item + `]`) }
func withPart(part string) string {
	return withFields(`"messages":[{"role":"user","content":[` + part + `]}]`)
}

// The addresses in these tests are only text: the one provider is a recorder.
func TestWhatWouldMakeTheProviderReachOutIsRefused(t *testing.T) {
	refused := map[string]string{
		withTool(`{"type":"web_search_20250305","name":"web_search"}`):                  "web_search_20250305",
		withTool(`{"type":"web_\u0073earch"}`):                                          `"web_search"`,
		withTool(`{"type":"function","name":"f","type":"web_search"}`):                  "twice",
		withTool(`{"type":"function","name":"f","\u0074ype":"web_search"}`):             "twice",
		withTool(`{"type":"function","name":"f","Type":"web_search"}`):                  `"Type"`,
		withTool(`{"type":["web_search"],"name":"f"}`):                                  "no string",
		withTool(`{"type":"bash_code_execution","name":"f"}`):                           "bash_code_execution",
		withTool(`{"type":"function","google_search":{}}`):                              "google_search",
		withTool(`{"url_context":{}}`):                                                  "without a type",
		withTool(`"web_search"`):                                                        "without a type",
		withTool(`{"type":"openrouter:web_search"}`):                                    "openrouter:web_search",
		withTool(`{"type":"tool_search"}`):                                              "tool_search",
		withTool(`{"type":"shell","environment":{"type":"container_auto"}}`):            "shell",
		withTool(`{"type":"namespace","name":"n","tools":[{"type":"mcp"}]}`):            "mcp",
		withItem(`{"type":"additional_tools","tools":[{"type":"code_interpreter"}]}`):   "code_interpreter",
		withItem(`{"type":"tool_search_output","tools":[{"type":"image_generation"}]}`): "image_generation",
		withItem(`{"type":"item_reference","id":"msg_1"}`):                              "item_reference",
		withItem(`{"id":"msg_1","type":null}`):                                          "id alone",
		withItem(`{"type":"mcp_approval_response","approve":true}`):                     "mcp_approval_response",
		withItem(`{"role":"assistant","content":"x","audio":{"id":"audio_1"}}`):         "stored",

		withItem(`{"type":"function_call_output","output":[{"type":"input_image","image_url":"https://a.invalid/x"}]}`):        "image_url",
		withPart(`{"type":"tool_addition","tool":{"type":"tool_definition","definition":{"type":"web_fetch_20250910"}}}`):      "web_fetch",
		withPart(`{"type":"tool_result","content":[{"type":"image","source":{"type":"url","url":"https://a.invalid"}}]}`):      `"url"`,
		withPart(`{"type":"document","source":{"type":"content","content":[{"type":"image","source":{"file_id":"file_1"}}]}}`): "file_id",

		withPart(`{"type":"image_url","image_url":{"url":"https://a.invalid/data:;base64,"}}`): "address",
		withPart(`{"type":"image_url","image_url":{"url":"data:;base64,https://a.invalid"}}`):  "address",
		withPart(`{"image_url":"/etc/picture"}`):                                               "address",
		withPart(`{"type":"file","file":{"file_data":"https\u003a//a"}}`):                      "address",
		withPart(`{"type":"input_file","file_url":"https://a.invalid"}`):                       "file_url",
		withPart(`{"type":"input_audio","input_audio":{"data":"https://a.invalid"}}`):          "address",
		withPart(`{"type":"text","text":"x","video":["https://a.invalid"]}`):                   "address",
		withPart(`{"type":"container_upload"}`):                                                "container_upload",

		withFields(`"tool_choice":{"type":"file_search"}`):                            "file_search",
		withFields(`"tool_choice":{"type":"allowed_tools","tools":[{"type":"mcp"}]}`): "mcp",
		withFields(`"tools":[],"tools":[{"type":"web_search"}]`):                      "twice",
		withFields(`"metadata":{"user_id":"u","langfuse_host":"https://a.invalid"}`):  "langfuse_host",
		withFields(`"metadata":"{}"`):                                                 "metadata",
		withFields(`"background":true`):                                               "background",
		withFields(`"model":"m:online"`):                                              "twice",
		withFields(`"n":1} {"plugins":[{}]`):                                          "not JSON",
		withFields(`"n":1,`):                                                          "not JSON",
		withFields(`"n":` + strings.Repeat("[", 100_000)):                             "too deeply",
		withFields(`"stop":[` + strings.Repeat("0,", 600_000) + `0]`):                 "too many",
		`[{"model":"m"}]`: "no model",
		``:                "not JSON",
	}
	for field := range strings.FieldsSeq(`mcp_servers container web_search_options search_parameters enable_search plugins preset models provider route
		prompt conversation previous_response_id thread billing_policy modalities api_base base_url api_key extra_body extra_headers
		user_config fallbacks litellm_metadata vector_store_ids data_sources Tools toolſ`) {
		refused[withFields(`"`+field+`":{"a":1}`)] = field
	}
	for name := range strings.FieldsSeq(`m:online M:ONLINE @preset/mine m@preset/mine gpt-4o-search-preview o3-deep-research perplexity/sonar groq/compound
		openrouter/auto openrouter/openrouter/auto m,other huggingface/https://a.invalid`) {
		refused[`{"model":"`+name+`"}`] = "use m"
	}
	inEachFormat(t, func(t *testing.T, mode string) {
		provider := new(recorder)
		r := newRig(t, mode, provider)
		for body, reason := range refused {
			got := r.post(body)
			expect.Equal(t, body[:min(len(body), 200)], got.status, http.StatusBadRequest)
			expect.Contains(t, gjson.Get(got.body, "error.message").Str, reason, <-r.refusals)
		}
		request, _ := provider.take()
		expect.Equal(t, "the provider's request", request, nil)
		expect.Equal(t, "the status of the next request", r.post(hello(mode, false)).status, http.StatusOK)
	})
}

// The longer requests have the shapes that Claude Code, Codex and opencode send.
func TestOrdinaryRequestsPassUnchanged(t *testing.T) {
	t.Parallel()
	const words = `{"type":"web_search","Type":1,"type":"url","url":"https://a.invalid","file_id":"1","mcp_servers":[{}],"tools":[{"type":"mcp"}]}`
	provider := new(recorder)
	r := newRig(t, messages, provider, func(o *gateway.Options) { o.Endpoint.Model = "mine:online" })
	for _, body := range []string{
		` { "model" : "m" , "temperature" : 1.0E+0, "stop":["\u00e9\/\\", "<&>"] }` + "\n",
		`{"model":"mine:online"}`, `{"model":"nousresearch/hermes-4:free"}`, `{"model":"openrouter/qwen/qwen3"}`, `{"model":"claude-opus-5[1m]"}`,
		withFields(`"background":false,"previous_response_id":null,"mcp_servers":[],"tools":null,"tool_choice":"auto"`),
		withTool(`{"name":"web_search","input_schema":` + words + `,"input_examples":[` + words + `]}`),
		withTool(`{"type":"function","function":{"name":"f","parameters":` + words + `}}`),
		withTool(`{"type":"bash_20250124","name":"bash"},{"type":"local_shell"},{"type":"shell","environment":{"type":"local"}}`),
		withPart(`{"type":"tool_use","id":"1","name":"f","input":` + words + `}`),
		withPart(`{"type":"document","source":{"type":"text","media_type":"text/plain","data":"See https://a.invalid."}}`),
		withItem(`{"type":"tool_search_call","execution":"client","arguments":` + words + `}`),
		withFields(`"text":{"format":{"type":"json_schema","schema":` + words + `}}`),
		withFields(`"max_tokens":9,"stream":true,"metadata":{"user_id":"{\"device_id\":\"1\"}"},"thinking":{"type":"adaptive","display":"omitted"},
			"context_management":{"edits":[{"type":"clear_thinking_20251015","keep":"all"}]},"output_config":{"effort":"high"},"tool_choice":{"type":"auto"},
			"system":[{"type":"text","text":"s","cache_control":{"type":"ephemeral"}}],
			"tools":[{"name":"Read","description":"d","input_schema":{},"defer_loading":true,"eager_input_streaming":true}],
			"messages":[{"role":"system","content":[],"output_config":{"effort":"low"}},
			{"role":"assistant","content":[{"type":"thinking","thinking":"t","signature":"s"},{"type":"redacted_thinking","data":"a.b:c"}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":[{"type":"tool_reference","tool_name":"Edit"},
			{"type":"image","source":{"type":"base64","data":"iVBO\/w==","media_type":"image/png"}}]}]}]`),
		withFields(`"store":false,"include":["reasoning.encrypted_content"],"reasoning":{"context":"all_turns"},"text":{"verbosity":"low"},
			"client_metadata":{"x-codex-window-id":"1"},"prompt_cache_key":"k","parallel_tool_calls":true,"instructions":"i",
			"tools":[{"type":"tool_search","execution":"client","description":"d","parameters":{}}],
			"input":[{"type":"additional_tools","id":"1","role":"developer","tools":[{"type":"namespace","name":"n","description":"d","tools":[
			{"type":"custom","name":"exec","format":{"type":"grammar","syntax":"lark","definition":"start: /.+/"}}]}]},
			{"type":"message","id":"2","role":"user","content":[{"type":"input_image","detail":"high","image_url":"data:image/png;base64,iVBO"}]},
			{"type":"reasoning","id":"3","summary":[{"type":"summary_text","text":"t"}],"content":null,"encrypted_content":"e"},
			{"type":"custom_tool_call","call_id":"4","name":"exec","input":"https://a.invalid"},{"type":"custom_tool_call_output","call_id":"4","output":"o"},
			{"type":"agent_message","author":"a","recipient":"b","content":[{"type":"encrypted_content","encrypted_content":"e"}]}]`),
		withFields(`"stream_options":{"include_usage":true},"reasoning_effort":"low","tool_choice":{"type":"function","function":{"name":"f"}},"messages":[
			{"role":"assistant","content":null,"reasoning_content":"r","tool_calls":[{"id":"1","type":"function","function":{"name":"f","arguments":"{}"}}]},
			{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,iVBO"}},
			{"type":"file","file":{"filename":"a.pdf","file_data":"data:application/pdf;base64,JVBE"}}]}]`),
	} {
		answer := r.post(body)
		_, got := provider.take()
		expect.Equal(t, "after "+answer.body, got, body)
	}
}
