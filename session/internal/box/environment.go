package box

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/policy"
	"github.com/berth/berth/session/internal/prepare"
	"github.com/berth/berth/session/internal/summary"
)

// An Environment is what a repository asks of each sandbox, beside its setup. No session
// stores it: each turn takes it from the user's checkout, so that it may hold a password.
type Environment struct {
	// Variables has NAME=value for each variable of commands.
	Variables []string
	Services  []config.Service
	// Plan says how the sandbox gets its dependencies.
	Plan prepare.Plan
	// Admitted says that all of it has passed the gate of a session above.
	Admitted bool
}

// setUp gives a sandbox that has the session's files its variables, its dependencies, its setup and its services, in that order.
func (b *Box) setUp(ctx context.Context) error {
	// The policy judges the variables, since one such as LD_PRELOAD can make any command run the repository's code.
	if err := b.admit(ctx, asExports(b.options.Environment.Variables)); err != nil {
		return err
	}
	if err := b.export(ctx); err != nil {
		return err
	}
	if err := b.Preparation.run(ctx); err != nil {
		return err
	}
	if err := b.runSetup(ctx); err != nil {
		return err
	}
	return b.services.start(ctx)
}

func (b *Box) export(ctx context.Context) error {
	variables := slices.Concat(b.options.Environment.Variables, b.Preparation.plan.Env())
	if len(variables) == 0 {
		return nil
	}
	return b.current().sandbox.Export(ctx, variables)
}

// asExports returns a shell line that means what the variables do, so that the policy sees the references in their values.
func asExports(variables []string) string {
	if len(variables) == 0 {
		return ""
	}
	special := regexp.MustCompile("\\$\\w+|\\$\\{\\w+\\}|[$\"`\\\\]")
	var exports []string
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		escaped := special.ReplaceAllStringFunc(value, func(text string) string {
			if len(text) > 1 { // a reference
				return text
			}
			return `\` + text
		})
		exports = append(exports, "export "+name+`="`+escaped+`"`)
	}
	return strings.Join(exports, "; ")
}

// admit has the gate decide about a command that stands for a part of the environment.
func (b *Box) admit(ctx context.Context, line string) error {
	if b.options.Environment.Admitted || line == "" {
		return nil
	}
	if d := b.options.Gate.AdmitScript(ctx, line, "."); d.Verdict != policy.Allow {
		return hint.Errorf("%q from .berth.yaml was %w", summary.Title(b.options.Mask.Text(line)), DeniedError(d.Reason)).
			Hint("if you trust it, approve it in a chat or add it to command_allowlist")
	}
	return nil
}
