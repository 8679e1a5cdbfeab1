package tools

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/policy"
)

// A definition is what a tool's file declares about the tool.
type definition struct {
	name, toolset string
	// effect tells the policy how to judge a call. The policy denies a tool that declares none.
	effect policy.Effect
	// onlyReads says that calls change nothing, and are safe beside each other. [policy.ReadsPath] implies that.
	onlyReads bool
	// alike names another tool whose approval rules must hold for this tool too.
	alike string
	// missing says that something which the tool needs is not set up, so the tool is not offered.
	missing bool
	// description and parameters go to the model with every request.
	description string
	parameters  []parameter
}

// arguments is the struct into which a tool's JSON arguments are decoded.
type arguments interface {
	// check returns the command, path or text that the policy must see, or what is wrong with the values.
	check() (policy.Request, error)
	// summary describes the call to a person in one line. The values may be incomplete or invalid.
	summary() string
}

// capped is implemented by the arguments of a tool whose calls count against a cap of the guardrails.
type capped interface{ usage() Usage }

// Usage is what one call counts against the caps of a turn.
type Usage struct{ Searches, Subagents int }

// A tool is a definition in the form that the rest of the package uses.
type tool struct {
	definition
	schema json.RawMessage
	// prepare decodes and checks a call's arguments.
	prepare func(text []byte) (Action, error)
	// skim decodes as much of a call's arguments as it can, and checks nothing.
	skim func(text []byte) arguments
}

// define makes a tool from its definition and the function that carries out a call.
func define[A arguments](d definition, run func(context.Context, A) (Result, error)) tool {
	prepare := func(text []byte) (Action, error) {
		var args A
		if err := decode(text, d.parameters, &args); err != nil {
			return Action{}, err
		}
		request, err := args.check()
		request.Tool, request.Effect, request.Alike = d.name, d.effect, d.alike
		return Action{request, func(ctx context.Context) Result {
			result, err := run(ctx, args)
			if err != nil {
				return Failure(err)
			}
			result.Text += noteOnUnknown(text, d.parameters)
			result.Wrote = d.effect == policy.WritesPath
			return result
		}}, err
	}
	skim := func(text []byte) arguments {
		var args A
		if decode(text, d.parameters, &args) != nil {
			_ = json.Unmarshal(text, &args) // a field that cannot be read stays empty
		}
		return args
	}
	return tool{d, schema(d.parameters), prepare, skim}
}

// catalogue has the built-in tools without any options, for questions that run no tool.
var catalogue = sync.OnceValue(func() []tool { return allTools(Options{}) })

// lookUp returns the built-in tool with the given name. Any other name is taken for an external tool's.
func lookUp(name string) tool {
	for _, t := range catalogue() {
		if t.name == name {
			return t
		}
	}
	return External{}.tool(nil)
}

// Names returns the names of the built-in tools.
func Names() (names []string) {
	for _, t := range catalogue() {
		names = append(names, t.name)
	}
	return names
}

// Toolsets returns the names of the built-in toolsets.
func Toolsets() (names []string) {
	for _, t := range catalogue() {
		if !slices.Contains(names, t.toolset) {
			names = append(names, t.toolset)
		}
	}
	return names
}

// EffectOf returns the effect that the named tool declares.
func EffectOf(name string) policy.Effect { return lookUp(name).effect }

// Summary returns the words that a front end shows after a tool's name, such as a command or a path.
// The arguments need not be valid. They are the model's text, so the caller must make them safe to print.
func Summary(name string, arguments []byte) string {
	return strings.TrimSpace(lookUp(name).skim(arguments).summary())
}

// UsageOf returns what a call counts against the caps of a turn, even if its arguments are not valid.
func UsageOf(call model.Call) Usage {
	if args, ok := lookUp(call.Name).skim([]byte(call.Arguments)).(capped); ok {
		return args.usage()
	}
	return Usage{}
}
