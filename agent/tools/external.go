package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/policy"
	"github.com/berth/berth/policy/secret"
)

// External is a tool of an MCP server. It acts outside the sandbox.
type External struct {
	model.Tool
	Toolset string
	// Alias and ReadOnly are as in [policy.External].
	Alias    string
	ReadOnly bool
	// Renamed has the server's names of the arguments that the schema calls something else.
	Renamed map[string]string
	// Call takes a JSON object. Its text need be neither masked nor short.
	Call func(ctx context.Context, arguments json.RawMessage) (text string, failed bool)
}

func externalTools(o Options) (tools []tool) {
	for _, e := range o.External {
		tools = append(tools, tool{toolset: e.Toolset, Tool: e.Tool, prepare: func(text []byte) (Action, error) {
			arguments, err := e.arguments(text)
			if err != nil {
				return Action{}, fmt.Errorf("%s was not run: %w", e.Name, err)
			}
			request := policy.Request{Tool: e.Name, External: &policy.External{Alias: e.Alias, Arguments: arguments, ReadOnly: e.ReadOnly}}
			return Action{request, func(ctx context.Context) Result {
				text, failed := e.Call(ctx, json.RawMessage(arguments))
				if failed && !strings.HasPrefix(text, "Error") { // most wire formats have no other mark
					text = "Error: " + text
				}
				return Result{Text: beginningOfResult(o.Secrets.Mask(plain([]byte(text)))), Failed: failed}
			}}, nil
		}})
	}
	return tools
}

// arguments writes a model's JSON anew, so that no escape or repeated key can
// make the server read something else than a person or a rule has.
func (e External) arguments(text []byte) (string, error) {
	value, err := parse(text)
	if err != nil {
		return "", fmt.Errorf("its arguments are not valid JSON (%w)", err)
	}
	given, ok := value.(map[string]any)
	if !ok && value != nil {
		return "", errors.New("expected a JSON object")
	}
	for ours, theirs := range e.Renamed {
		if value, ok := given[ours]; ok {
			given[theirs] = value
			delete(given, ours)
		}
	}
	if len(given) == 0 {
		return "{}", nil
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(given) // it has just been decoded
	if placeholder := secret.Placeholder(out.String()); placeholder != "" {
		return "", fmt.Errorf("%s only stands for a secret, and the server would take it literally", placeholder)
	}
	return strings.TrimSpace(out.String()), nil
}

func beginningOfResult(text string) string {
	if len(text) <= maxBody {
		return text
	}
	kept := strings.ToValidUTF8(text[:maxBody], "")
	return fmt.Sprintf("%s\n[... %d more bytes were cut; ask the tool for less ...]", kept, len(text)-len(kept))
}
