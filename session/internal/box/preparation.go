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
	// built is the result in the sandbox of a [store.Preparer].
	built prepare.Built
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
func (p *Preparation) run(ctx context.Context) error {
	b, identity := p.box, p.plan.Identity()
	if identity == "" {
		return nil
	}
	if b.ledger.Record().Role == store.Preparer {
		return p.build(ctx)
	}
	sandbox := b.current().sandbox
	has := sandbox.Marked(ctx, backends.MarkEnvironment)
	if has != "" && sandbox.Marked(ctx, markPrepared) == identity {
		return nil
	}
	failure, err := p.choice.Failure, error(nil)
	if isComplete := p.choice.Complete && has == p.choice.Key; failure == nil && !isComplete {
		failure, err = p.installHere(ctx)
	}
	if err != nil {
		return err
	}
	scriptFailure, err := p.runScripts(ctx)
	if err == nil {
		err = p.report(cmp.Or(failure, scriptFailure))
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

// installHere installs in the session's own sandbox. A failure is that of a command, and an error is Berth's.
func (p *Preparation) installHere(ctx context.Context) (failure, err error) {
	in := installer{box: p.box, plan: p.plan, stale: p.choice.Stale}
	if p.plan.CachesOnly { // the setup fills the caches as it goes
		in.plan.Projects = nil
	}
	failure, err = in.install(ctx)
	if failure != nil && p.choice.Remember != nil && !isDenial(failure) {
		p.choice.Remember(failure)
	}
	return failure, err
}

func isDenial(err error) bool { return errors.As(err, new(DeniedError)) }

// runScripts runs what builds from the sandbox's own files. What they write is no work.
func (p *Preparation) runScripts(ctx context.Context) (failure, err error) {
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
			failure = cmp.Or(failure, failed)
		}
		return nil
	})
	return failure, err
}

// runLine runs one command of a preparation, which the user knows as shown. A failure is the command's, and an error is Berth's.
func (p *Preparation) runLine(ctx context.Context, script store.Script, text, shown string) (failure, err error) {
	b := p.box
	b.Busy("preparing: " + summary.Title(shown))
	script.AtTop = true
	timeout := b.options.Settings.Terminal.SetupTimeout
	result, err := b.RunLine(ctx, Line{Script: script, Text: text, Gist: shown, Timeout: timeout})
	switch {
	case isDenial(err):
		return hint.Errorf("preparation failed: %q was %w", shown, err).Hint("if you trust it, give it yourself with --prepare"), nil
	case err != nil || ctx.Err() != nil:
		return nil, fmt.Errorf("preparation failed: %q: %w", shown, cmp.Or(err, ctx.Err()))
	case result.Code == 0 && !result.Stopped && !result.TimedOut:
		return nil, nil
	}
	failed := &SetupError{Subject: "preparation", Line: shown, Output: b.options.Mask.Text(b.lastLines(result)), Missing: MissingProgram(result)}
	cure := "`berth prepare` tries again; prepare in .berth.yaml takes another command, or none"
	if p.plan.Required {
		cure = "mend it in .berth.yaml or --prepare; `berth exec --prepare none -- COMMAND` tries one in the same kind of sandbox"
	}
	return p.explain(failed, result, cure), nil
}

// report returns a failure that is to end the turn, and tells of any other.
func (p *Preparation) report(failure error) error {
	if failure == nil {
		return nil
	}
	b := p.box
	r := b.ledger.Record()
	onUsersFiles := p.choice.Failure != nil || r.Head == r.UsersBase
	switch excused := onUsersFiles || r.Unprepared || p.choice.Excused || isDenial(failure); {
	case p.plan.Required:
		return failure
	case r.Role == store.Checker && !excused: // a fresh clone of the work could not be installed
		return failure
	case r.Role == store.Checker:
		return nil
	case onUsersFiles:
		b.options.OnUnprepared()
	}
	if r.Parent == "" || !r.Unprepared { // otherwise the user has heard of it from the parent
		b.ledger.Notify("the session goes on, though its " + failure.Error())
	}
	news := "Dependencies may be missing from this sandbox, and from that of any check, since its " + hint.Cause(failure)
	b.change(func(s *state) { s.news = news })
	return nil
}

// build installs what is to be kept. Only the failure of a required plan ends the turn.
func (p *Preparation) build(ctx context.Context) error {
	failure, err := installer{box: p.box, plan: p.plan, keeps: true}.install(ctx)
	p.built = prepare.Built{Failure: failure, Denied: isDenial(failure)}
	return err
}

// Keep makes an environment of a preparer's sandbox, which has come up. The sandbox ends.
func (p *Preparation) Keep(ctx context.Context, key string) prepare.Built {
	b, built := p.box, p.built
	if built.Denied || built.Failure != nil && p.plan.Required {
		return built
	}
	b.Busy("keeping the environment")
	strip := backends.Strip{Key: key}
	if len(p.plan.Script.Lines) == 0 {
		strip.Only = p.plan.Ignored()
	}
	if strip.Drop, built.Err = b.files.Included(ctx); built.Err != nil {
		return built
	}
	sandbox := b.current().sandbox
	built.Err = sandbox.Strip(ctx, strip)
	b.Drop()
	if built.Err == nil {
		built.Err = b.options.Site.Backend.(backends.Environments).Keep(ctx, key)
	}
	return built
}
