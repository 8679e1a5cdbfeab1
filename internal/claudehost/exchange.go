package claudehost

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/awake"
)

const (
	// startLimit bounds the wait for Claude Code's start.
	startLimit = time.Minute
	// SilenceLimit bounds each later wait for progress.
	SilenceLimit = 11 * time.Minute
	// lag is how long a request waits for the output to show the rest of its reply.
	lag = 2 * time.Second
	// maxOutput bounds the output for one reply, and maxText the reply's words.
	maxOutput = 256 << 20
	maxText   = 2 << 20
)

var errForgotten = failure("has not found its conversation", cureByHand)

// An exchange lasts from a message to its answer. It makes replies of Claude Code's output and of its MCP requests.
type exchange struct {
	claude  *Claude
	process *process
	server  *server
	// mark begins a message that goes along with a result.
	mark             string
	resumed, started bool

	draft draft
	// reported is the usage of the replies so far.
	reported model.Usage
	// waiting has the requests without a result. anonymous says that requests have no ids, by which to find them in the output.
	waiting   []request
	anonymous bool
	// ids has Claude Code's id for each call of the last reply, by Berth's id.
	ids map[string]string
	// results has an entry for each call that has been handed over, by Claude Code's id. The entry is nil unless a result waits to be fetched.
	results map[string]*model.Message
	// unsent has the messages that go along with the next result.
	unsent []model.Message
}

// A draft is the reply that is arriving.
type draft struct {
	text  string
	calls []model.Call
	usage model.Usage
	// streaming says that more of the reply is to come. refused says that Claude Code has itself answered one of the calls.
	streaming, refused bool
	// shown counts the bytes of text that the user has seen, and size those of the output.
	shown, size int
}

// take hands over the results of the last reply's calls, and any messages.
func (e *exchange) take(news []model.Message) {
	for _, message := range news {
		if message.Role == model.ToolResult {
			e.results[e.ids[message.CallID]] = &message
		} else {
			e.unsent = append(e.unsent, message)
		}
	}
	e.waiting = slices.DeleteFunc(e.waiting, e.answer)
}

// answer gives a request its result, and reports whether there is a result yet.
func (e *exchange) answer(r request) bool {
	message := e.results[r.call.ID]
	if message == nil {
		return false
	}
	e.results[r.call.ID] = nil
	result := &mcp.CallToolResult{IsError: message.Failed, Content: []mcp.Content{&mcp.TextContent{Text: message.Text}}}
	for _, image := range message.Images {
		result.Content = append(result.Content, &mcp.ImageContent{Data: image.Data, MIMEType: image.Type})
	}
	for _, unsent := range e.unsent {
		result.Content = append(result.Content, &mcp.TextContent{Text: "\n\n" + e.mark + " " + unsent.Text})
	}
	e.unsent = nil
	r.result <- result
	return true
}

// next returns the next reply that has calls, or else the answer.
func (e *exchange) next(ctx context.Context, req model.Request) (model.Reply, error) {
	limit := startLimit
	if e.started {
		limit = SilenceLimit
	}
	silent := make(chan struct{})
	silence := awake.AfterFunc(limit, sync.OnceFunc(func() { close(silent) }))
	defer silence.Stop()
	for !e.hasCalls() {
		var lagging <-chan time.Time
		if len(e.waiting) > 0 {
			lagging = time.After(lag)
		}
		select {
		case <-ctx.Done():
			return model.Reply{}, ctx.Err()
		case <-silent:
			return model.Reply{}, e.broken(fmt.Sprintf("has been silent for %s", limit))
		case <-lagging:
			return e.handOver(), nil
		case r := <-e.server.requests:
			e.receive(r)
		case data, open := <-e.process.lines:
			if !open {
				return model.Reply{}, e.broken(e.process.whyEnded())
			}
			line, err := e.parse(data)
			if err != nil {
				return model.Reply{}, err
			}
			if line.Get("type").Str == "result" {
				return e.conclude(line)
			}
			progress, err := e.read(line, req)
			if err != nil {
				return model.Reply{}, err
			}
			if progress {
				limit = SilenceLimit
				silence.Reset(limit)
			}
		}
	}
	return e.handOver(), nil
}

func (e *exchange) receive(r request) {
	if r.call.ID == "" {
		r.call.ID = rand.Text()
		e.anonymous = true
		e.draft.calls = nil
	}
	if !e.answer(r) {
		e.waiting = append(e.waiting, r)
	}
}

func (d *draft) indexOf(id string) int {
	return slices.IndexFunc(d.calls, func(call model.Call) bool { return call.ID == id })
}

// hasCalls reports whether the draft is whole, and Claude Code has begun with its calls.
func (e *exchange) hasCalls() bool {
	asked := len(e.waiting) > 0 && (e.anonymous || e.draft.indexOf(e.waiting[0].call.ID) >= 0)
	return !e.draft.streaming && (asked || e.draft.refused)
}

// handOver makes a reply of the draft. Its calls get ids that are valid for any model that goes on with the session.
func (e *exchange) handOver() model.Reply {
	d := e.draft
	e.draft = draft{}
	for _, r := range e.waiting {
		if d.indexOf(r.call.ID) < 0 {
			d.calls = append(d.calls, r.call)
		}
	}
	e.ids = map[string]string{}
	for i, call := range d.calls {
		d.calls[i].ID = "call_" + rand.Text()
		e.ids[d.calls[i].ID] = call.ID
		e.results[call.ID] = nil
	}
	e.reported = e.reported.Plus(d.usage)
	return model.Reply{Message: model.Message{Role: model.Assistant, Text: d.text, Calls: d.calls}, Usage: d.usage}
}

func (e *exchange) parse(data []byte) (gjson.Result, error) {
	d := &e.draft
	d.size += len(data) + 100 // so that empty lines count too
	if d.size > maxOutput || max(d.shown, len(d.text)) > maxText {
		return gjson.Result{}, e.broken("has printed far more than a reply can hold")
	}
	line := gjson.ParseBytes(data)
	if len(data) > 0 && (!line.IsObject() || !gjson.ValidBytes(data)) {
		return line, e.broken(fmt.Sprintf("has printed %.100q in place of JSON", data))
	}
	return line, nil
}

// read takes in a line of the output, and reports whether the line shows progress.
func (e *exchange) read(line gjson.Result, req model.Request) (progress bool, err error) {
	d := &e.draft
	switch kind, subtype := line.Get("type").Str, line.Get("subtype").Str; {
	case kind == "system" && subtype == "init":
		return true, e.begin(line, req)
	case kind == "system" && subtype == "api_retry":
		*d = draft{usage: d.usage, size: d.size}
		cause := strings.TrimSpace(fmt.Sprintf("Claude Code's request has failed: %.200s %.10s", line.Get("error").Str, line.Get("error_status").String()))
		req.OnRetry(int(line.Get("attempt").Int()), errors.New(cause), time.Duration(line.Get("retry_delay_ms").Int())*time.Millisecond)
	case kind == "stream_event":
		req.OnToken()
		if line.Get("event.type").Str == "message_start" { // the earlier calls are over, and their ids may come again
			clear(e.results)
		}
		d.readEvent(line.Get("event"), req.OnText)
	case kind == "assistant" && !line.Get("error").Exists(): // the result repeats an error
		e.readBlocks(line.Get("message.content").Array(), req.OnText)
	case kind == "user":
		for _, id := range line.Get("message.content.#.tool_use_id").Array() {
			if i := d.indexOf(id.Str); i >= 0 {
				d.calls[i].Name = refusedName(d.calls[i].Name)
				d.refused = true
			}
		}
	default:
		return false, nil
	}
	return true, nil
}

// refusedName returns a name that no tool has, for a call that Claude Code does not pass on. The loop logs such a call as failed.
func refusedName(name string) string {
	return fmt.Sprintf("claude_%.50s", regexp.MustCompile(`[^\w-]`).ReplaceAllString(strings.TrimPrefix(name, "claude_"), "_"))
}

// begin fails unless Claude Code has the session's tools, and no others.
func (e *exchange) begin(line gjson.Result, req model.Request) error {
	c, tools, id := e.claude, line.Get("tools").Array(), line.Get("session_id").Str
	for _, tool := range tools {
		if !strings.HasPrefix(tool.Str, toolPrefix) {
			return failure(fmt.Sprintf("has the tool %.100q, which would work outside the sandbox", tool.Str), cureByHand)
		}
	}
	if len(tools) == 0 && len(req.Tools) > 0 {
		return failure("has not taken the session's tools", "allow the MCP server `berth` in its settings")
	}
	if !regexp.MustCompile(`^\w[\w-]{0,99}$`).MatchString(id) {
		return e.broken("has given its conversation no usable id")
	}
	if source := line.Get("apiKeySource").Str; source != "" && source != "none" && !c.warnedOfKey {
		c.warnedOfKey = true
		req.OnNotice(fmt.Sprintf("Claude Code uses an API key (%.50s), and not your subscription", source))
	}
	e.server.seal()
	e.started = true
	c.Conversation = id
	return c.Started(id, fmt.Sprintf("%.100s", line.Get("model").Str))
}

func (d *draft) readEvent(event gjson.Result, show func(string)) {
	switch event.Get("type").Str {
	case "message_start":
		if d.streaming && d.shown > 0 { // Claude Code asks again without a word when a reply breaks off
			show("\n")
		}
		d.streaming = true
		d.calls = nil
		usage := usageOf(event.Get("message.usage"))
		usage.Output = 0
		d.usage = d.usage.Plus(usage)
	case "content_block_delta":
		if text := event.Get("delta.text").Str; text != "" {
			d.shown += len(text)
			show(text)
		}
	case "message_delta":
		d.usage.Output += count(event, "usage.output_tokens")
	case "message_stop":
		d.streaming = false
	}
}

func (e *exchange) readBlocks(blocks []gjson.Result, show func(string)) {
	d := &e.draft
	for _, block := range blocks {
		d.text += block.Get("text").Str
		id := block.Get("id").Str
		if _, known := e.results[id]; block.Get("type").Str != "tool_use" || known || e.anonymous || d.indexOf(id) >= 0 {
			continue
		}
		name, isOffered := strings.CutPrefix(block.Get("name").Str, toolPrefix)
		if !isOffered {
			name = refusedName(name)
		}
		d.calls = append(d.calls, model.Call{ID: id, Name: name, Arguments: cmp.Or(block.Get("input").Raw, "{}")})
	}
	if d.shown < len(d.text) && len(d.text) <= maxText { // it was not streamed
		show(d.text[d.shown:])
		d.shown = len(d.text)
	}
}

// conclude returns the answer, with the usage that no earlier reply has had.
func (e *exchange) conclude(result gjson.Result) (model.Reply, error) {
	answer := result.Get("result").Str
	cause := cmp.Or(result.Get("errors.0").Str, answer, result.Get("subtype").Str)
	switch failed := result.Get("is_error").Bool(); {
	case failed && !e.started && strings.HasPrefix(cause, "No conversation found"):
		return model.Reply{}, errForgotten
	case failed && (strings.Contains(cause, "/login") || result.Get("api_error_status").Int() == 401):
		return model.Reply{}, failure("says: "+cause, "run `claude`, and log in there")
	case failed:
		return model.Reply{}, failure("says: "+cause, "mend the cause, and go on with `berth run -c`")
	case strings.TrimSpace(answer) == "" || len(answer) > maxText:
		return model.Reply{}, failure("has ended without a usable answer", "`berth run -c` has it go on")
	}
	e.process.awaitExit()
	total := usageOf(result.Get("usage"))
	rest := model.Usage{
		Input: max(0, total.Input-e.reported.Input), Output: max(0, total.Output-e.reported.Output),
		Cached: max(0, total.Cached-e.reported.Cached), CacheWrites: max(0, total.CacheWrites-e.reported.CacheWrites),
	}
	costs := result.Get("model_usage_since_last_result.@values.#.costUSD").Array()
	if whole := result.Get("total_cost_usd"); whole.Exists() && !e.resumed { // after a resume it includes the earlier turns
		costs = []gjson.Result{whole}
	}
	for _, cost := range costs {
		rest = rest.Plus(model.Usage{Cost: new(min(max(cost.Num, 0), 1e6))})
	}
	return model.Reply{Message: model.Message{Role: model.Assistant, Text: answer}, Usage: rest}, nil
}

func usageOf(usage gjson.Result) model.Usage {
	cached, written := count(usage, "cache_read_input_tokens"), count(usage, "cache_creation_input_tokens")
	return model.Usage{Input: count(usage, "input_tokens") + cached + written, Output: count(usage, "output_tokens"), Cached: cached, CacheWrites: written}
}

func count(value gjson.Result, path string) int { return int(min(max(value.Get(path).Num, 0), 1e12)) }

// broken returns the error for a program that does not behave, with the end of its standard error.
func (e *exchange) broken(what string) error {
	if said := strings.TrimSpace(e.process.stderr.String()); said != "" {
		what += ": " + said
	}
	return failure(what, cureByHand)
}
