package box

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/prepare"
	"github.com/berth/berth/session/internal/summary"
)

// markPrepared is the identity of the plan that a sandbox has followed to its end.
const markPrepared = "prepared"

// A Preparation gives a box's sandbox the repository's dependencies: from an environment that is kept, or by installing them.
type Preparation struct {
	box    *Box
	plan   prepare.Plan
	choice prepare.Choice
	// built has the failures in the sandbox of a [store.Preparer].
	built prepare.Failures
	// excused are the failures that a check has gone on after.
	excused prepare.Failures
}

// choose comes before the turn's first sandbox.
func (p *Preparation) choose(ctx context.Context) (err error) {
	b := p.box
	if b.options.Choose == nil || len(p.plan.Lines()) == 0 || b.layout.Borrowed {
		return nil
	}
	if err := b.prepareFiles(ctx, true); err != nil { // the wait may be long, and the session is to be whole meanwhile
		return err
	}
	p.choice, err = b.options.Choose(ctx)
	if p.choice.NotKept != nil {
		b.options.Owner.Notify("the environment cannot be kept, so this sandbox prepares its own: " + hint.OneLine(p.choice.NotKept))
	}
	b.Busy("starting the sandbox")
	return err
}

// run follows the plan in a sandbox that has the session's files, unless that sandbox has done so before.
func (p *Preparation) run(ctx context.Context) (err error) {
	b, identity := p.box, p.plan.Identity()
	if p.plan.IsEmpty() {
		return nil
	}
	if b.ledger.Record().Role == store.Preparer {
		p.built, err = installer{box: b, plan: p.plan, keeps: true}.install(ctx)
		return err
	}
	sandbox := b.current().sandbox
	has := sandbox.Marked(ctx, backends.MarkEnvironment)
	if has != "" && sandbox.Marked(ctx, markPrepared) == identity {
		return nil
	}
	installing, err := p.install(ctx, has)
	if err != nil {
		return err
	}
	building, err := p.runScripts(ctx)
	if err == nil {
		err = p.report(installing, building)
	}
	if err != nil {
		return err
	}
	sandbox = b.current().sandbox
	return errors.Join(
		sandbox.Mark(ctx, markSetup, ""), // the setup builds on the preparation
		sandbox.Mark(ctx, backends.MarkEnvironment, cmp.Or(has, "its own")),
		sandbox.Mark(ctx, markPrepared, identity),
	)
}

// install does what is left to install in a sandbox that has started from the environment with a key, or from none.
func (p *Preparation) install(ctx context.Context, key string) (prepare.Failures, error) {
	choice := p.choice
	in := installer{box: p.box, plan: p.plan, stale: choice.Stale}
	switch isInstalled := choice.Tried && key == choice.Key; {
	case isInstalled && (!choice.Repeats || p.plan.Required || len(p.plan.Script.Lines) == 0 || choice.Failures != nil):
		return choice.Failures, nil
	case isInstalled || p.plan.CachesOnly: // a setup fills the caches as it goes
		in.plan.Projects = nil
	}
	failures, err := in.install(ctx)
	if failures != nil && choice.Remember != nil && !failures.HasDenial() {
		choice.Remember(failures)
	}
	return failures, err
}

// runScripts runs what builds from the sandbox's own files. What they write is no work.
func (p *Preparation) runScripts(ctx context.Context) (failures prepare.Failures, err error) {
	lines := slices.Concat(p.plan.Scripts(), p.plan.DevSetup.Lines)
	if len(lines) == 0 {
		return nil, nil
	}
	err = p.box.asSetup(ctx, func() error {
		for _, text := range lines {
			failed, err := p.runLine(ctx, store.Script{}, text, text)
			if err != nil {
				return err
			}
			failures = append(failures, failed...)
		}
		return nil
	})
	return failures, err
}

// runLine runs one command of a preparation, which the user knows as shown. It returns the command's failure, if any. An error is Berth's own.
func (p *Preparation) runLine(ctx context.Context, script store.Script, text, shown string) (prepare.Failures, error) {
	b := p.box
	b.Busy("preparing: " + summary.Title(shown))
	script.AtTop = true
	result, err := b.RunLine(ctx, Line{Script: script, Text: text, Gist: shown, Timeout: b.options.Settings.Terminal.SetupTimeout})
	switch {
	case errors.As(err, new(DeniedError)):
		return prepare.Failures{{Line: shown, Output: "it was " + err.Error(), Denied: true, Cure: "if you trust it, give it yourself with --prepare"}}, nil
	case err != nil || ctx.Err() != nil:
		return nil, fmt.Errorf("preparation failed: %q: %w", shown, cmp.Or(err, ctx.Err()))
	case result.Code == 0 && !result.Stopped && !result.TimedOut:
		return nil, nil
	}
	cure := p.cureFor(shown, result)
	if p.plan.Required {
		cure = cmp.Or(cure, "mend it in .berth.yaml or --prepare; `berth exec --prepare none -- COMMAND` tries one in the same kind of sandbox")
	} else {
		cure = cmp.Or(cure, "prepare in .berth.yaml takes another command, or none") + ". `berth prepare` tries again"
	}
	return prepare.Failures{{Line: shown, Output: b.options.Mask.Text(b.lastLines(result)), Missing: MissingProgram(result), Cure: cure}}, nil
}

// report returns a failure that is to end the turn, and tells of any other.
func (p *Preparation) report(installing, building prepare.Failures) error {
	b, failures := p.box, slices.Concat(installing, building)
	r := b.ledger.Record()
	switch {
	case len(failures) == 0:
		return nil
	case p.plan.Required:
		return asSetupError(failures[0])
	case r.Role == store.Checker:
		return p.judge(installing, building)
	case r.Head == r.FirstBase:
		b.options.OnUnprepared(failures.Lines())
	}
	if toldByParent := r.Parent != "" && slices.Contains(r.Unprepared, failures[0].Line); !toldByParent {
		b.ledger.Notify("the session goes on, though its " + failures.Err().Error())
	}
	warning := "Dependencies may be missing from this sandbox, and from that of any check. This is not about your call. " +
		"Work with what is there, and say so if it limits your checks. The sandbox's " + hint.Cause(failures.Err())
	b.change(func(s *state) { s.warning = warning })
	return nil
}

// judge fails a check whose work could not be installed in a fresh clone. It excuses a command that fails on the user's own files too.
func (p *Preparation) judge(installing, building prepare.Failures) error {
	r := p.box.ledger.Record()
	known := slices.Concat(r.Unprepared, p.choice.Excused, p.choice.Failures.Lines())
	if len(installing) > 0 { // without the dependencies, the project's scripts prove nothing
		known = append(known, building.Lines()...)
	}
	for _, failure := range slices.Concat(installing, building) {
		if !failure.Denied && r.Head != r.FirstBase && !slices.Contains(known, failure.Line) {
			return asSetupError(failure)
		}
		p.excused = append(p.excused, failure)
	}
	return nil
}

func asSetupError(failure prepare.Failure) error {
	if failure.Denied { // no change to the files can mend that
		return prepare.Failures{failure}.Err()
	}
	return hint.For(&SetupError{Subject: "preparation", Line: failure.Line, Output: failure.Output, Missing: failure.Missing}).Hint("%s", failure.Cure)
}

// Excused returns the commands that have failed before a check, through no fault of the work.
func (p *Preparation) Excused() []string { return p.excused.Lines() }

// HasOwnInputs reports whether the sandbox's files ask for other dependencies than the user's commit does.
func (p *Preparation) HasOwnInputs() bool { return p.choice.OwnInputs }

// Keep makes an environment of a preparer's sandbox, which has come up. The sandbox ends.
func (p *Preparation) Keep(ctx context.Context, order prepare.Order) (built prepare.Built) {
	b := p.box
	if built.Failures = p.built; p.built.HasDenial() || p.built != nil && order.Whole {
		return built
	}
	b.Busy("keeping the environment")
	strip := backends.Strip{Key: order.Key, AllIgnored: p.plan.Required, Only: p.plan.Ignored()}
	if strip.Drop, built.Err = b.files.Included(ctx); built.Err != nil {
		return built
	}
	built.Repeats, built.Err = b.current().sandbox.Strip(ctx, strip)
	b.Drop()
	if built.Err == nil {
		built.Err = b.options.Site.Backend.(backends.Environments).Keep(ctx, order.Key)
	}
	built.Kept = built.Err == nil
	return built
}
