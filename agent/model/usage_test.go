package model_test

import (
	"testing"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/dev/scripted"
)

func replyWithUsage(t *testing.T, usage string) model.Reply {
	t.Helper()
	m, _ := chatFormat.start(t, scripted.Reply{Raw: `{"choices":[{"message":{"content":"Hi."},"finish_reason":"stop"}],"usage":{` + usage + `}}`})
	return step(t, m, new(newRequest()))
}

func TestReportedCost(t *testing.T) {
	const upstream = `"cost":0.25,"cost_details":{"upstream_inference_cost":2},`
	for usage, want := range map[string]*float64{
		`"cost":0.25`: new(0.25), `"cost":0`: new(0.0),
		upstream + `"is_byok":false`: new(0.25), upstream + `"is_byok":true`: new(2.25),
		`"cost":null`: nil, `"cost":-1`: nil, `"cost":1e999`: nil, `"cost":"free"`: nil,
	} {
		equal(t, usage, replyWithUsage(t, `"prompt_tokens":9,`+usage).Usage.Cost, want)
	}
}

func TestAbsurdCountsAreEstimated(t *testing.T) {
	want := replyWithUsage(t, "")
	for _, count := range []string{"-5", "9223372036854775807", "1e30"} {
		equal(t, count, replyWithUsage(t, `"prompt_tokens":`+count+`,"completion_tokens":`+count), want)
	}
}

func TestTokensThatAreCountedApart(t *testing.T) {
	const counts = `"prompt_tokens":30,"completion_tokens":9,`
	for usage, want := range map[string]model.Usage{
		`"total_tokens":133,"completion_tokens_details":{"reasoning_tokens":94}`: {Input: 30, Output: 103},
		`"total_tokens":133`: {Input: 30, Output: 103},
		`"total_tokens":39,"completion_tokens_details":{"reasoning_tokens":5}`:             {Input: 30, Output: 9},
		`"total_tokens":139,"cache_read_input_tokens":80,"cache_creation_input_tokens":20`: {Input: 130, Output: 9, Cached: 80, CacheWrites: 20},
	} {
		equal(t, usage, replyWithUsage(t, counts+usage).Usage, want)
	}
}
