// Puppet is a small agent for the tests of hosting. It speaks the Agent Client Protocol through the SDK, asks its model in
// Chat Completions at $URL with $KEY, and runs the model's commands. A command can misbehave for it: descriptor 3 is its output.
//
// It keeps its conversation in ~/.puppet, unless $FORGETFUL is set. With $STUBBORN it repeats a failed request for ever.
// Otherwise it reports the failure as if that were the answer, as some real agents do.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"

	"github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"
)

type object = map[string]any

type puppet struct {
	editor   *acp.Connection
	messages []any
	cancel   atomic.Pointer[context.CancelFunc]
	ready    chan struct{}
}

func main() {
	p := &puppet{ready: make(chan struct{})}
	p.editor = acp.NewConnection(p.handle, os.Stdout, os.Stdin)
	close(p.ready)
	<-p.editor.Done()
}

func stateFile() string { return filepath.Join(os.Getenv("HOME"), ".puppet", "messages.json") }

func (p *puppet) handle(ctx context.Context, method string, params json.RawMessage) (result any, _ *acp.RequestError) {
	<-p.ready
	var err error
	switch method {
	case acp.AgentMethodInitialize:
		result = object{"protocolVersion": 1, "agentCapabilities": object{"loadSession": os.Getenv("FORGETFUL") == ""}}
	case acp.AgentMethodSessionNew:
		result = object{"sessionId": "only"}
	case acp.AgentMethodSessionLoad:
		result, err = object{}, p.load(ctx)
	case acp.AgentMethodSessionPrompt:
		result, err = p.prompt(ctx, gjson.GetBytes(params, "prompt.0.text").Str)
	case acp.AgentMethodSessionCancel:
		if cancel := p.cancel.Load(); cancel != nil {
			(*cancel)()
		}
	}
	if err != nil {
		return nil, acp.NewInternalError(err.Error())
	}
	return result, nil
}

func (p *puppet) load(ctx context.Context) error {
	data, err := os.ReadFile(stateFile())
	if err != nil {
		return err
	}
	p.say(ctx, "This is history.")
	return json.Unmarshal(data, &p.messages)
}

func (p *puppet) add(message any) error {
	p.messages = append(p.messages, message)
	data, err := json.Marshal(p.messages)
	return errors.Join(err, os.MkdirAll(filepath.Dir(stateFile()), 0o755), os.WriteFile(stateFile(), data, 0o644))
}

func (p *puppet) update(ctx context.Context, update object) {
	_ = p.editor.SendNotification(ctx, acp.ClientMethodSessionUpdate, object{"sessionId": "only", "update": update}) // the client may have left
}

func (p *puppet) say(ctx context.Context, text string) {
	p.update(ctx, object{"sessionUpdate": "agent_message_chunk", "content": object{"type": "text", "text": text}})
}

func (p *puppet) prompt(ctx context.Context, text string) (object, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p.cancel.Store(&cancel)
	err := p.add(object{"role": "user", "content": text})
	for err == nil {
		reply, failure := p.ask(ctx)
		switch {
		case ctx.Err() != nil:
			return object{"stopReason": "cancelled"}, nil
		case failure != nil && os.Getenv("STUBBORN") != "":
			continue
		case failure != nil:
			p.say(ctx, failure.Error())
			return object{"stopReason": "end_turn"}, nil
		}
		err = p.add(json.RawMessage(reply.Raw))
		p.say(ctx, reply.Get("content").Str)
		calls := reply.Get("tool_calls").Array()
		if len(calls) == 0 {
			return object{"stopReason": "end_turn"}, err
		}
		for _, call := range calls {
			err = errors.Join(err, p.run(ctx, call.Get("id").Str, gjson.Get(call.Get("function.arguments").Str, "command").Str))
		}
	}
	return nil, err
}

func (p *puppet) ask(ctx context.Context) (gjson.Result, error) {
	tool := object{"type": "function", "function": object{"name": "terminal", "parameters": object{"type": "object"}}}
	body, _ := json.Marshal(object{"model": os.Getenv("MODEL"), "messages": p.messages, "tools": []any{tool}}) // it came from JSON
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, os.Getenv("URL")+"/chat/completions", bytes.NewReader(body))
	if err != nil {
		return gjson.Result{}, err
	}
	request.Header.Set("Authorization", "Bearer "+os.Getenv("KEY"))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return gjson.Result{}, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("status %d: %s", response.StatusCode, reply)
	}
	return gjson.GetBytes(reply, "choices.0.message"), err
}

func (p *puppet) run(ctx context.Context, id, line string) error {
	p.update(ctx, object{"sessionUpdate": "tool_call", "toolCallId": id, "kind": "execute", "title": line, "status": "in_progress"})
	command := exec.CommandContext(ctx, "sh", "-c", line)
	command.ExtraFiles = []*os.File{os.Stdout}
	output, err := command.CombinedOutput()
	status := "completed"
	if err != nil {
		status = "failed"
	}
	p.update(ctx, object{"sessionUpdate": "tool_call_update", "toolCallId": id, "status": status, "rawOutput": string(output)})
	return p.add(object{"role": "tool", "tool_call_id": id, "content": string(output) + "[" + status + "]"})
}
