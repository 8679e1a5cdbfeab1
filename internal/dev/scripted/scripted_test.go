package scripted_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

func start(t *testing.T) string {
	first := scripted.Use("read_file", map[string]any{"path": "a/rather/long/path"})
	first.Text, first.Reasoning = "Let me look.", "The file should tell."
	server := scripted.New(scripted.Steps(first, scripted.Say("Done.")))
	server.Window = 1000
	listener := httptest.NewServer(server)
	t.Cleanup(listener.Close)
	return listener.URL
}

func TestRefusals(t *testing.T) {
	const (
		chat      = `chat/completions {"model":"m","messages":[{"role":"user","content":"Hi"}`
		chatCall  = `,{"role":"assistant","tool_calls":[{"id":"a","function":{"name":"f","arguments":"{}"}}]}`
		chatReply = `,{"role":"tool","tool_call_id":"a","content":"ok"}`
		messages  = `messages {"model":"m","max_tokens":2000,"messages":[{"role":"user","content":"Hi"}`
		toolUse   = `,{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"f","input":{}}]}`
		result    = `{"type":"tool_result","tool_use_id":"a"}`
		input     = `responses {"model":"m","input":[{"role":"user","content":"Hi"}`
		said      = `,{"role":"assistant","id":"msg_r","content":"Yes"}`
	)
	long := `,{"role":"user","content":"` + strings.Repeat("x", 4000) + `"}]}`
	url := start(t)
	for request, want := range map[string]string{
		chat + chatCall + chatReply + `]}`: "200 Done.",
		chat:                               "400 not a JSON object",
		chat + chatCall + `]}`:             "400 not followed by its result",
		chat + chatReply + `]}`:            "400 answers no open call",
		chat + chatCall + chatReply + chatCall + chatReply + `]}`:                   "400 must be unique",
		chat + strings.Replace(chatCall, "{}", "{", 1) + chatReply + `]}`:           "400 not a JSON object",
		chat + strings.Replace(chatCall, `"f"`, `""`, 1) + chatReply + `]}`:         "400 not a valid name",
		strings.Replace(chat, `"m"`, `"deepseek"`, 1) + chatCall + chatReply + `]}`: "400 reasoning_content",
		strings.Replace(chat, `"m"`, `"gemini"`, 1) + chatCall + chatReply + `]}`:   "400 thought_signature",
		chat + `,{"role":"assistant"}]}`:                                            "400 must have content",
		chat + `],"tool_choice":"none"}`:                                            "400 only allowed together with tools",
		chat + long:                                                                 `400 "code":"context_length_exceeded"`,

		messages + toolUse + `,{"role":"user","content":[` + result + `]}]}`:                                                    "200 Done.",
		messages + toolUse + `,{"role":"user","content":[{"type":"text","text":"So"},` + result + `]}]}`:                        "400 not followed by its result",
		messages + toolUse + `,{"role":"user","content":[` + result + `]}],"thinking":{"type":"enabled","budget_tokens":1024}}`: "400 Expected `thinking`",
		messages + `],"thinking":{"type":"enabled","budget_tokens":2000}}`:                                                      "400 less than max_tokens",
		messages + `,{"role":"assistant","content":[{"type":"thinking","thinking":"Hm","signature":"x"}]}]}`:                    "400 Invalid `signature`",
		messages + `,{"role":"assistant","content":" "}]}`:                                                                      "400 non-whitespace",
		messages + strings.Repeat(`,{"role":"user","content":[{"type":"text","text":"a","cache_control":{}}]}`, 5) + `]}`:       "400 maximum of 4",
		messages + long: "400 prompt is too long",

		input + `,{"type":"function_call","call_id":"a","name":"f","arguments":"{}"}]}`: "400 not followed by its result",
		input + `,{"type":"reasoning","id":"rs"}` + said + `]}`:                         "404 not found",
		input + `,{"type":"reasoning","encrypted_content":"x"}` + said + `]}`:           "400 invalid_encrypted_content",
		input + `,{"type":"reasoning","encrypted_content":"x"}]}`:                       "400 required following item",
		input + said + `]}`: "400 required 'reasoning' item",
		input + long:        "400 context_length_exceeded",
	} {
		status, phrase, _ := strings.Cut(want, " ")
		if gotStatus, body := post(t, url, request); !strings.HasPrefix(gotStatus, status) || !strings.Contains(body, phrase) {
			t.Errorf("%.300s\ngot %s %s, want %s", request, gotStatus, body, want)
		}
	}
}

// post sends a request that is written as its path, a space and its body.
func post(t *testing.T, url, request string) (status, body string) {
	path, content, _ := strings.Cut(request, " ")
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url+"/v1/"+path, strings.NewReader(content))
	expect.NoError(t, err)
	req.Header.Set("Anthropic-Version", "2023-06-01")
	res, err := http.DefaultClient.Do(req)
	expect.NoError(t, err)
	defer func() { _ = res.Body.Close() }()
	data, err := io.ReadAll(res.Body)
	expect.NoError(t, err)
	return res.Status, string(data)
}

// The vendors' own decoders are the judge of whether the streams are real.

func checkFirstReply(t *testing.T, text, name, arguments string) {
	t.Helper()
	if got := text + " " + name + " " + arguments; got != `Let me look. read_file {"path":"a/rather/long/path"}` {
		t.Errorf("the SDK read %s", got)
	}
}

func TestTheSDKReadsChat(t *testing.T) {
	service := openai.NewChatCompletionService(option.WithBaseURL(start(t) + "/v1"))
	stream := service.NewStreaming(t.Context(), openai.ChatCompletionNewParams{Model: "m",
		Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("Hi")}})
	var whole openai.ChatCompletionAccumulator
	for stream.Next() {
		whole.AddChunk(stream.Current())
	}
	expect.NoError(t, stream.Err())
	message := whole.Choices[0].Message
	checkFirstReply(t, message.Content, message.ToolCalls[0].Function.Name, message.ToolCalls[0].Function.Arguments)
}

func TestTheSDKReadsMessages(t *testing.T) {
	service := anthropic.NewMessageService(anthropicoption.WithBaseURL(start(t)))
	stream := service.NewStreaming(t.Context(), anthropic.MessageNewParams{Model: "m", MaxTokens: 100,
		Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock("Hi"))}})
	var whole anthropic.Message
	for stream.Next() {
		expect.NoError(t, whole.Accumulate(stream.Current()))
	}
	expect.NoError(t, stream.Err())
	checkFirstReply(t, whole.Content[1].Text, whole.Content[2].Name, string(whole.Content[2].Input))
}

func TestTheSDKReadsResponses(t *testing.T) {
	service := responses.NewResponseService(option.WithBaseURL(start(t) + "/v1"))
	stream := service.NewStreaming(t.Context(), responses.ResponseNewParams{Model: "m",
		Input: responses.ResponseNewParamsInputUnion{OfString: openai.String("Hi")}})
	var whole responses.Response
	for stream.Next() {
		whole = stream.Current().Response
	}
	expect.NoError(t, stream.Err())
	call := whole.Output[2].AsFunctionCall()
	checkFirstReply(t, whole.OutputText(), call.Name, call.Arguments)
}
