package tools

import (
	"cmp"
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
	// Renamed maps an argument's name in the schema to the server's name for it, where the two differ.
	Renamed map[string]string
	// Call takes the arguments as a JSON object. The text that it returns is masked and cut afterwards.
	Call func(ctx context.Context, arguments json.RawMessage) (text string, failed bool)
}

// externalArgs are the arguments that often say what a call of an MCP server's tool is about.
type externalArgs struct{ Command, Goal, Query, Pattern, Path, Action, Name string }

func (externalArgs) check() (policy.Request, error) { return policy.Request{}, nil }

func (a externalArgs) summary() string {
	return cmp.Or(a.Command, a.Goal, a.Query, strings.Join(strings.Fields(a.Pattern+" "+a.Path+" "+a.Action+" "+a.Name), " "))
}

// tool makes the tool without [define], since only the server knows which arguments are valid.
func (e External) tool(secrets *secret.Masker) tool {
	prepare := func(text []byte) (Action, error) {
		arguments, err := e.arguments(text)
		external := &policy.External{Alias: e.Alias, Arguments: arguments, ReadOnly: e.ReadOnly}
		return Action{policy.Request{Tool: e.Name, Effect: policy.CallsServer, External: external}, func(ctx context.Context) Result {
			text, failed := e.Call(ctx, json.RawMessage(arguments))
			if failed && !strings.HasPrefix(text, "Error") { // most wire formats have no other way to mark a failure
				text = "Error: " + text
			}
			return Result{Text: beginningOfResult(secrets.Mask(plain([]byte(text)))), Failed: failed}
		}}, err
	}
	skim := func(text []byte) arguments {
		var args externalArgs
		_ = json.Unmarshal(text, &args) // a field that cannot be read stays empty
		return args
	}
	return tool{definition{name: e.Name, toolset: e.Toolset, effect: policy.CallsServer, description: e.Description}, e.Schema, prepare, skim}
}

// arguments decodes the model's JSON and encodes it again. No escape or repeated key can then make the server
// read something other than what a person or a rule has approved.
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
	out, _ := model.Marshal(given) // it has just been decoded
	if placeholder := secret.Placeholder(string(out)); placeholder != "" {
		return "", fmt.Errorf("%s only stands for a secret, and the server would take it literally", placeholder)
	}
	return string(out), nil
}

func beginningOfResult(text string) string {
	if len(text) <= maxBody {
		return text
	}
	kept := strings.ToValidUTF8(text[:maxBody], "")
	return fmt.Sprintf("%s\n[... %d more bytes were cut; ask the tool for less ...]", kept, len(text)-len(kept))
}
