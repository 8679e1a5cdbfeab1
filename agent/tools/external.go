package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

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
	Call func(ctx context.Context, arguments json.RawMessage) (text string, images []model.Image, failed bool)
}

// externalArgs are the arguments that often say what a call of an MCP server's tool, or of a hosted agent's, is about.
type externalArgs struct{ Title, Command, Goal, Query, Pattern, Path, Action, Name string }

func (externalArgs) check() (policy.Request, error) { return policy.Request{}, nil }

func (a externalArgs) summary() string {
	return cmp.Or(a.Command, a.Goal, a.Query, strings.Join(strings.Fields(a.Pattern+" "+a.Path+" "+a.Action+" "+a.Name), " "), a.Title)
}

// tool makes the tool without [define], since only the server knows which arguments are valid.
func (e External) tool(secrets *secret.Masker) tool {
	prepare := func(text []byte) (Action, error) {
		arguments, err := e.arguments(text)
		external := &policy.External{Alias: e.Alias, Arguments: arguments, ReadOnly: e.ReadOnly}
		return Action{policy.Request{Tool: e.Name, Effect: policy.CallsServer, External: external}, func(ctx context.Context) Result {
			text, images, failed := e.Call(ctx, json.RawMessage(arguments))
			if failed && !strings.HasPrefix(text, "Error") { // most wire formats have no other way to mark a failure
				text = "Error: " + text
			}
			return Result{Text: beginningOfResult(secrets.Mask(plain([]byte(text)))), Images: images, Failed: failed}
		}}, err
	}
	skim := func(text []byte) arguments {
		var args externalArgs
		_ = json.Unmarshal(text, &args) // a field that cannot be read stays empty
		return args
	}
	return tool{definition{name: e.Name, toolset: e.Toolset, effect: policy.CallsServer, onlyReads: e.ReadOnly, description: e.Description}, e.Schema, prepare, skim}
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
	toDeclaredTypes(given, gjson.ParseBytes(e.Schema))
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

// toDeclaredTypes returns a value in which each text is read as JSON where the schema wants another type, such as "3" for an integer.
// It changes objects and lists in place, and leaves what does not fit for the server to refuse.
func toDeclaredTypes(value any, schema gjson.Result) any {
	if text, isText := value.(string); isText {
		value = fromText(text, declaredTypes(schema))
	}
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			value[name] = toDeclaredTypes(field, schema.Get("properties."+gjson.Escape(name)))
		}
	case []any:
		for i, item := range value {
			value[i] = toDeclaredTypes(item, schema.Get("items"))
		}
	}
	return value
}

// declaredTypes returns the types that a schema allows. An alternative that names none may be a string.
func declaredTypes(schema gjson.Result) (types []string) {
	for _, name := range schema.Get("type").Array() {
		types = append(types, name.String())
	}
	for _, alternative := range schema.Get("anyOf").Array() {
		types = append(types, declaredTypes(alternative)...)
	}
	if len(types) == 0 {
		return []string{"string"}
	}
	return types
}

func fromText(text string, types []string) any {
	if slices.Contains(types, "string") {
		return text
	}
	value, _ := parse([]byte(text)) // what is not JSON stays text
	fits := false
	switch value.(type) {
	case json.Number:
		fits = slices.Contains(types, "integer") || slices.Contains(types, "number")
	case bool:
		fits = slices.Contains(types, "boolean")
	case []any:
		fits = slices.Contains(types, "array")
	case map[string]any:
		fits = slices.Contains(types, "object")
	}
	if fits {
		return value
	}
	return text
}

func beginningOfResult(text string) string {
	if len(text) <= maxBody {
		return text
	}
	kept := strings.ToValidUTF8(text[:maxBody], "")
	return fmt.Sprintf("%s\n[... %d more bytes were cut; ask the tool for less ...]", kept, len(text)-len(kept))
}
