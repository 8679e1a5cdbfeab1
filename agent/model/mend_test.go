package model_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/dev/scripted"
)

// refusing returns a model whose server gives the refusal to each request that it objects to.
func (f format) refusing(t *testing.T, e model.Endpoint, refusal scripted.Reply, objects func(gjson.Result) bool) (model.Model, *scripted.Server) {
	server := scripted.New(func(req scripted.Request) scripted.Reply {
		if objects(gjson.ParseBytes(req.Body)) {
			return refusal
		}
		return read("a")
	})
	e.BaseURL = serve(t, server).BaseURL
	return f.new(e), server
}

func having(path string) func(gjson.Result) bool {
	return func(body gjson.Result) bool { return body.Get(path).Exists() }
}

func badRequest(text string) scripted.Reply { return scripted.Reply{Status: 400, Text: text} }

func TestARefusedParameterIsMendedOnceAndRemembered(t *testing.T) {
	const unverified = `{"error":{"message":"Verify your organization first.","param":"reasoning.summary","code":"unsupported_value"}}`
	const forbidden = `{"detail":[{"type":"extra_forbidden","loc":["body","stream_options"]}]}`
	for _, c := range []struct {
		format
		path    string
		refusal scripted.Reply
		want    map[string]string
	}{
		{chatFormat, "reasoning_effort", badRequest("Unrecognized request argument supplied: reasoning_effort"), nil},
		{chatFormat, "reasoning_effort", badRequest("Model x does not support parameter reasoningEffort."), nil},
		{chatFormat, "reasoning_effort", badRequest(`"llama3" does not support thinking`), nil},
		{chatFormat, "stream_options", scripted.Reply{Status: 422, Raw: forbidden}, map[string]string{"stream": "true"}},
		{chatFormat, "stream", badRequest("You must be verified to stream this model."), map[string]string{"stream_options": ""}},
		{chatFormat, "temperature", badRequest("claude-4-6-thinking does not support temperature"), map[string]string{"reasoning_effort": `"medium"`}},
		{chatFormat, "max_tokens", badRequest("Unsupported parameter: 'max_tokens'."), map[string]string{"max_completion_tokens": "9000"}},
		{chatFormat, "messages.0.content.0.cache_control", badRequest("unknown field cache_control"), nil},
		{responsesFormat, "reasoning.summary", scripted.Reply{Status: 400, Raw: unverified}, map[string]string{"reasoning": `{"effort":"medium"}`}},
		{responsesFormat, "reasoning.effort", badRequest("Unsupported parameter: 'reasoning.effort'"), map[string]string{"store": "false"}},
		{responsesFormat, "include", badRequest("Encrypted content is not supported with this model."), nil},
		{anthropicFormat, "output_config", badRequest("output_config: Extra inputs are not permitted"), map[string]string{"thinking.type": `"adaptive"`}},
		{anthropicFormat, "thinking", badRequest("adaptive thinking is not supported on this model"), nil},
	} {
		t.Run(c.name+" "+c.path, func(t *testing.T) {
			e := model.Endpoint{Model: "claude-4-6-thinking", ReasoningEffort: "medium", MaxTokens: 9000, ExtraBody: map[string]any{"temperature": 0.2}}
			m, server := c.refusing(t, e, c.refusal, having(c.path))
			req := newRequest()
			var notices []string
			req.OnNotice = func(text string) { notices = append(notices, text) }
			step(t, m, &req)
			step(t, m, &req)
			equal(t, "requests", len(server.Requests()), 3)
			equal(t, "notices", len(notices), 1)
			sent(t, server, c.want)
		})
	}
}

func TestARestrictionIsNeverDropped(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		extra := map[string]any{"provider": map[string]any{"data_collection": "deny"}, "store": false, "zdr": true}
		for name := range extra {
			m, server := f.refusing(t, model.Endpoint{Model: "m", ExtraBody: extra}, badRequest("Unknown parameter: "+name), having(name))
			_, err := m.Complete(t.Context(), newRequest())
			failure(t, err, model.Refused, name)
			equal(t, "requests", len(server.Requests()), 1)
		}
	})
}

func TestAMendThatDoesNotHelpIsForgotten(t *testing.T) {
	m, server := chatFormat.startWith(t, model.Endpoint{ReasoningEffort: "low"}, badRequest("invalid reasoning in message 2"))
	for range 2 {
		_, err := m.Complete(t.Context(), newRequest())
		failure(t, err, model.Refused, "message 2")
	}
	equal(t, "requests", len(server.Requests()), 4)
	holds(t, server.Requests()[2], map[string]string{"reasoning_effort": `"low"`})
}

func TestTheLimitOnAReplyIsLowered(t *testing.T) {
	const credit = "You requested up to 65536 tokens, but can only afford "
	eachFormat(t, func(t *testing.T, f format) {
		field := "max_tokens"
		if f.name == scripted.Responses {
			field = "max_output_tokens"
		}
		tooHigh := func(body gjson.Result) bool { return !body.Get(field).Exists() || body.Get(field).Int() > 5000 }
		for want, refusal := range map[string]scripted.Reply{
			"4500": {Status: 402, Text: credit + "5,000."},
			"5000": badRequest("max_tokens: 16384 > 5000, which is the maximum allowed number of output tokens"),
		} {
			m, server := f.refusing(t, model.Endpoint{Model: "m", ReasoningEffort: "high"}, refusal, tooHigh)
			step(t, m, new(newRequest()))
			sent(t, server, map[string]string{field: want})
			equal(t, "room for an answer", gjson.GetBytes(last(server).Body, "thinking.budget_tokens").Int() < 4000, true)
		}

		m, server := f.start(t, scripted.Reply{Status: 402, Text: credit + "90."})
		_, err := m.Complete(t.Context(), newRequest())
		failure(t, err, model.Refused, "add credit")
		equal(t, "requests with too little credit", len(server.Requests()), 1)
	})
}

func TestRefusedReasoningIsLeftOutAndNewReasoningIsKept(t *testing.T) {
	for _, f := range []format{responsesFormat, anthropicFormat} {
		e := model.Endpoint{Model: "claude-opus-4-6", ReasoningEffort: "high"}
		m, server := f.startWith(t, e, reasoned("a"), reasoned("b"), scripted.Say("Done."))
		req := newRequest()
		step(t, m, &req)
		first := req.Messages[1].Reasoning
		first.Data = []byte(strings.NewReplacer(`"encrypted_content":"`, `"encrypted_content":"x`, `"signature":"`, `"signature":"x`).Replace(string(first.Data)))
		step(t, m, &req)
		step(t, m, &req)
		equal(t, "requests", len(server.Requests()), 4)
		got := last(server).Messages
		equal(t, "reasoning", []string{got[1].Reasoning, got[3].Reasoning}, []string{"", reasoned("b").Reasoning})
	}
}

func TestAMarkerThatIsRefusedInsideAResultMovesOut(t *testing.T) {
	refusal := badRequest("cache_control may not be specified within `tool_result.content`")
	m, server := chatFormat.refusing(t, model.Endpoint{Model: "claude-opus-4-6"}, refusal, having("messages.3.content.0.cache_control"))
	req := newRequest()
	step(t, m, &req)
	step(t, m, &req)
	sent(t, server, map[string]string{"messages.3.cache_control.type": `"ephemeral"`, "messages.3.content": `"ok"`})
}
