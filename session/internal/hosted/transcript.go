package hosted

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/loop"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/internal/acpclient"
	"github.com/berth/berth/internal/capture"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/worktree"
)

const (
	// maxText and maxCalls bound what an agent reports between two requests to its model. No reply has as much.
	maxText  = 4 << 20
	maxCalls = 1000
	// maxInput bounds the stored arguments of a call, and maxLabel its title.
	maxInput = 256 << 10
	maxLabel = 1000
	// resultLag is how long a request waits for the results before it, which take another way to the host.
	resultLag = 100 * time.Millisecond
)

// A transcript turns an agent's updates into the session's events, and puts the checkpoints among them.
type transcript struct {
	env     *drive.Env
	notices *notices

	// mu guards the fields below it. It also keeps the journal, which takes a checkpoint with each result, from doing so beside another checkpoint.
	mu sync.Mutex
	// prompt ends when updates are no longer taken. It is nil before the first.
	prompt context.Context
	// text is the message that is arriving, and answer the last whole message since the last call.
	text      strings.Builder
	messageID string
	answer    string
	// calls have no result yet. resulted gets a signal when one has.
	calls    []*call
	resulted chan struct{}
	// textSize and callCount are those since the last request to the model.
	textSize, callCount int
	// active says that the agent has reported anything in this prompt.
	active bool
}

// A call is one of the agent's, as far as it is known.
type call struct {
	id, kind, title, path, input string
	output                       *capture.Tail
	announced                    bool
	// outlasts says that the call has stayed open over a request, as one that runs a subagent does.
	outlasts bool
}

// open takes updates until ctx ends.
func (t *transcript) open(ctx context.Context) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.prompt = ctx
	t.answer = ""
	t.active = false
	t.textSize, t.callCount = 0, 0
}

// shut ends the open message and the open calls. It returns the agent's answer, and whether the agent has reported anything.
func (t *transcript) shut() (answer string, active bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.prompt = nil
	t.endMessage()
	answer = t.answer
	for len(t.calls) > 0 {
		c := t.calls[0]
		_, _ = fmt.Fprint(c.output, "\nThe agent has stopped without a result for this call.")
		t.endCall(c, true)
	}
	return answer, t.active
}

// observe takes one update. What comes outside a prompt is history, or the agent's words about its being stopped.
func (t *transcript) observe(update acpclient.Update) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.prompt == nil || t.prompt.Err() != nil {
		return nil
	}
	switch {
	case update.Call != nil:
		t.updateCall(*update.Call)
	case update.Text != "":
		t.addText(update.Text, update.MessageID)
	case update.Notice != "":
		t.notices.tell("the agent says: " + cut(t.env.Mask(update.Notice), maxLabel))
	}
	if t.textSize > maxText || t.callCount > maxCalls || len(t.calls) > maxCalls {
		return acpclient.ErrFlood
	}
	return nil
}

func (t *transcript) addText(text, messageID string) {
	if messageID != t.messageID {
		t.endMessage()
		t.messageID = messageID
	}
	t.textSize += len(text)
	if t.textSize <= maxText {
		t.active = true
		t.text.WriteString(text)
		t.env.Journal.Emit(agent.Text(text))
	}
}

func (t *transcript) endMessage() {
	text := t.text.String()
	t.text.Reset()
	if strings.TrimSpace(text) != "" {
		t.answer = text
		t.env.Journal.Emit(agent.Message{Role: model.Assistant, Text: text, Entry: model.Message{Role: model.Assistant, Text: text}})
	}
}

func (t *transcript) updateCall(news acpclient.Call) {
	id := cmp.Or(cut(news.ID, maxLabel), "unnamed") // the empty id is that of the user's own command
	i := slices.IndexFunc(t.calls, func(c *call) bool { return c.id == id })
	if i < 0 && !news.New {
		return
	}
	if i < 0 {
		t.endMessage()
		t.answer = ""
		t.active = true
		t.callCount++
		i = len(t.calls)
		t.calls = append(t.calls, &call{id: id, output: newOutput()})
	}
	t.env.Activity.Touch()
	c := t.calls[i]
	c.kind = cmp.Or(cut(news.Kind, maxLabel), c.kind)
	c.title = cmp.Or(cut(t.env.Mask(news.Title), maxLabel), c.title)
	c.path = cmp.Or(cut(t.env.Mask(news.Path), maxLabel), c.path)
	if !c.announced && news.Input != "" && len(news.Input) <= maxInput {
		c.input = strings.Clone(news.Input)
	}
	if news.Output != "" {
		c.output = newOutput()
	}
	_, _ = io.WriteString(c.output, cmp.Or(news.Output, news.MoreOutput)) // a tail takes all writes
	switch {
	case news.Status == "completed" || news.Status == "failed":
		t.endCall(c, news.Status == "failed")
	case news.Status == "in_progress":
		t.announce(c)
	case !news.New && news.Input != "" && news.Title != "": // an agent may name a call, and give a part of its arguments, while its model writes them
		t.announce(c)
	}
}

// newOutput keeps room for a secret that the later cut would halve.
func newOutput() *capture.Tail { return &capture.Tail{Limit: 2 * tools.MaxOutput} }

// cut returns a copy of the beginning of a text, which does not keep the whole in memory.
func cut(text string, runes int) string { return fmt.Sprintf("%.*s", runes, text) }

func (t *transcript) announce(c *call) {
	if !c.announced {
		c.announced = true
		t.env.Journal.Emit(agent.ToolCall{ID: c.id, Tool: c.tool(), Arguments: c.arguments()})
		c.input = ""
	}
}

func (t *transcript) endCall(c *call, failed bool) {
	t.announce(c)
	t.calls = slices.DeleteFunc(t.calls, func(open *call) bool { return open == c })
	output := strings.TrimSpace(capture.LastBytes(t.env.Mask(c.output.String()), tools.MaxOutput))
	result := agent.ToolResult{ID: c.id, Tool: c.tool(), Output: output, Failed: failed}
	if failed && output != "" {
		result.Cause = cut(output[strings.LastIndexByte(output, '\n')+1:], maxLabel)
	}
	t.env.Journal.Emit(result)
	_ = t.env.Journal.Settle() // so that results do not pile up; the next checkpoint reports a failure
	select {
	case t.resulted <- struct{}{}:
	default:
	}
}

// fileKinds are the protocol's words for the tools that work on a file.
var fileKinds = []string{"read", "edit", "delete", "move"}

// tool returns terminal for a command, as Berth's own agent has it, and otherwise the protocol's word.
func (c *call) tool() string {
	if c.kind == "execute" {
		return "terminal"
	}
	if slices.Contains(fileKinds, c.kind) || slices.Contains([]string{"search", "think", "fetch"}, c.kind) {
		return c.kind
	}
	return "other"
}

// arguments returns the agent's own arguments, with a command's line, or another call's title and file.
func (c *call) arguments() json.RawMessage {
	arguments := map[string]any{}
	for name, value := range gjson.Parse(c.input).Map() {
		arguments[name] = json.RawMessage(value.Raw)
	}
	if c.kind != "execute" {
		arguments["title"] = c.title
	} else if gjson.Get(c.input, "command").Type != gjson.String {
		arguments["command"] = c.title
	}
	if c.path != "" && slices.Contains(fileKinds, c.kind) { // the agents' titles for these often lack the file
		arguments["path"] = c.path
	}
	encoded, _ := model.Marshal(arguments) // its parts were read as JSON
	return encoded
}

// awaitResults gives the results of the last step a moment to arrive, so that its checkpoint follows them. It reports whether no call is open.
func (t *transcript) awaitResults() bool {
	late := time.After(resultLag)
	for {
		t.mu.Lock()
		open, due := len(t.calls), slices.ContainsFunc(t.calls, func(c *call) bool { return !c.outlasts })
		t.mu.Unlock()
		if !due {
			return open == 0
		}
		select {
		case <-t.resulted:
		case <-late:
			return false
		}
	}
}

// checkpoint stores all events so far and the sandbox's files, before a request to the model or a check.
func (t *transcript) checkpoint() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.textSize, t.callCount = 0, 0
	for _, c := range t.calls {
		c.outlasts = true
	}
	return takeCheckpoint(t.env)
}

func takeCheckpoint(env *drive.Env) error {
	err := env.Journal.Settle()
	if err == nil {
		err = env.Box.Checkpoint(worktree.Work)
	}
	if err != nil {
		return loop.SandboxFailure{Err: err}
	}
	return nil
}
