package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/capture"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/box"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/summary"
	"github.com/berth/berth/worktree"
)

// MaxOutput is how many bytes are kept from the end of the output of a check or a step.
const MaxOutput = 12_000

// withoutSynced opens the output of a check that has failed on files which lack the user's synced changes.
const withoutSynced = "[this ran without the user's uncommitted changes, which a merge leaves out. " +
	"If the work needs them, do not copy them: ask the user to commit them and sync]\n"

// Verify takes in the sandbox's work as the end of the turn would, and runs the session's
// check on that work, in a new sandbox that has only what a merge would commit.
func Verify(ctx context.Context, env *drive.Env) (agent.Verify, error) {
	if env.Kind != drive.Lead {
		if err := Collect(ctx, env); err != nil {
			return agent.Verify{}, err
		}
	}
	fork, err := env.Session.Files.Fork(ctx)
	if err != nil {
		return agent.Verify{}, err
	}
	checked, err := env.Session.Files.WithoutSynced(ctx)
	separated := checked.Commit != ""
	if err == nil && !separated {
		checked, err = env.Session.Repo.Objects.Revision(fork.Base.Commit)
	}
	if err != nil {
		return agent.Verify{}, err
	}
	base := fork.Base
	base.Commit = checked.Commit
	verdict, err := Check(ctx, env, base)
	if err != nil {
		return verdict, err
	}
	if verdict.Passed {
		env.Ledger().Edit(func(r *store.Session) { r.PassedTree = checked.Tree })
	} else if separated && !verdict.Denied {
		verdict.Output = withoutSynced + verdict.Output
	}
	return verdict, nil
}

// Check runs the session's check in a new sandbox that starts from base. It stores nothing.
func Check(ctx context.Context, env *drive.Env, base worktree.Base) (agent.Verify, error) {
	check, err := runChecker(ctx, env, base)
	if check.cutOff && ctx.Err() == nil {
		env.Ledger().Notify(hint.OneLine(err) + "; the check starts afresh in a new one")
		check, err = runChecker(ctx, env, base)
	}
	verdict := check.verdict
	if err != nil {
		return verdict, fmt.Errorf("cannot check the work: %w", err)
	}
	if verdict.Missing != "" {
		r := env.Record()
		verdict.MayBeWorks = verdict.MayBeWorks || env.Session.Repo.Mentions(ctx, cmp.Or(r.WorkBase, r.Base), base.Commit, verdict.Missing)
	}
	verdict.Command = env.Mask(verdict.Command)
	verdict.Output = capture.LastBytes(env.Mask(verdict.Output), MaxOutput)
	return verdict, nil
}

// Collect takes in the work in the sandbox, which stays up.
func Collect(ctx context.Context, env *drive.Env) error {
	sandbox, err := env.Box.Ready(ctx)
	if err != nil {
		return err
	}
	// In a chat, the user may be looking at a server that runs in the background. But the check's services may need the ports.
	if !env.Kind.StaysUp() || len(env.Environment.Services) > 0 && env.Site.Place().SharedLoopback {
		err = env.Box.Quiet(ctx, sandbox)
	}
	if err == nil {
		err = env.Box.Collect(context.WithoutCancel(ctx), sandbox)
	}
	if errors.Is(err, backends.ErrLost) { // the last checkpoint is then the work
		return nil
	}
	return err
}

// VerifyOnce checks work that no model can mend, and stores the verdict. It returns outcome if the check passes.
func VerifyOnce(ctx context.Context, env *drive.Env, outcome agent.Outcome) agent.Outcome {
	verdict, err := Verify(ctx, env)
	verdict.Attempt = 1
	if err == nil && ctx.Err() == nil {
		err = env.Ledger().Save(verdict)
	}
	switch {
	case ctx.Err() != nil:
		outcome.Reason = agent.Interrupted
	case err != nil:
		outcome.Reason = agent.SandboxError
		outcome.Err = err
	case !verdict.Passed:
		outcome.Reason = agent.VerifyFailed
		outcome.Rule = verdict.Failure()
	}
	return outcome
}

// runChecker runs the check in a child that starts from base, and removes that child.
func runChecker(ctx context.Context, env *drive.Env, base worktree.Base) (*checker, error) {
	record, driver := env.Record(), &checker{}
	child, err := env.Children.Spawn(ctx, drive.ChildSpec{Role: store.Checker, Task: "Check " + record.ID, Base: base, Check: record.Check}, driver)
	if err != nil {
		return driver, err
	}
	env.Cleaner.Forget(context.WithoutCancel(ctx), child.Session)
	return driver, child.Err
}

// checker is the driver of a session that runs its parent's check.
type checker struct {
	verdict agent.Verify
	// cutOff says that the link to the container broke, which has left half a check there.
	cutOff bool
}

func (c *checker) Plan() drive.Plan { return drive.Plan{Kind: drive.Script} }

func (c *checker) Drive(ctx context.Context, env *drive.Env, _ string) drive.Result {
	err := c.run(ctx, env)
	for env.Box.StartsAfresh(ctx, err) {
		err = c.run(ctx, env)
	}
	if err == nil {
		return drive.Ended(agent.Completed)
	}
	layout := env.Site.Layout
	c.cutOff = errors.Is(err, backends.ErrLost) && layout.Far && layout.Container && layout.Confined && env.Box.Failure() == nil
	return drive.Failed(err)
}

// run runs the lines of the check until one fails. Its error means that there is no verdict.
func (c *checker) run(ctx context.Context, env *drive.Env) error {
	<-env.Box.Started()
	_, err := env.Box.Ready(ctx)
	// The box's own failure says more than the context that the failure has cancelled.
	err = cmp.Or(env.Box.Failure(), err)
	if failed, ok := errors.AsType[*box.SetupError](err); ok { // the work may have broken what the setup needs
		c.verdict = agent.Verify{Command: failed.Line, Output: failed.Output + "\n[the " + failed.Subject + " has failed, so the check did not run]"}
		c.noteMissing(env, failed.Missing)
		return nil
	}
	if err != nil {
		return err
	}
	if excused := env.Box.Preparation.Excused(); excused != nil {
		env.Family.Parent.Ledger().Notify(fmt.Sprintf("the check runs without what `%s` installs, since that fails on your own commit too", summary.Title(excused[0])))
	}
	script := env.Record().Check
	for _, text := range script.Lines {
		c.verdict = agent.Verify{Command: text}
		env.Box.Busy("checking: " + summary.Title(text))
		result, err := env.Box.RunLine(ctx, box.Line{Script: script, Text: text, Timeout: env.Settings.Terminal.Timeout})
		if denial, ok := errors.AsType[box.DeniedError](err); ok {
			c.verdict.Denied = true
			c.verdict.Output = "was " + denial.Error()
			return nil
		}
		if err != nil {
			return err
		}
		described := Describe(env, result)
		c.verdict.Output = described.Text
		c.verdict.Passed = !described.Failed
		if described.Failed {
			c.noteMissing(env, box.MissingProgram(result))
			break
		}
	}
	return nil
}

// noteMissing has the verdict name the program for lack of which the check has failed, if there is one.
func (c *checker) noteMissing(env *drive.Env, program string) {
	if program != "" {
		c.verdict.Missing = program
		c.verdict.MayBeWorks = env.Box.Preparation.HasOwnInputs()
		c.verdict.Output += fmt.Sprintf("\n[the sandbox has no program %s: %s]", program, env.Box.Preparation.HowToGet(program))
	}
}

// Describe returns the result of a script's line as a model or a user reads it, with a timeout's limit and the refused connections.
func Describe(env *drive.Env, result backends.Result) tools.Result {
	result.Note = box.JoinNotes(result.Note, env.Gate.TakeRefusals())
	if result.TimedOut {
		note := fmt.Sprintf("it timed out after %s (terminal.timeout); %s", env.Settings.Terminal.Timeout, result.Note)
		result.Note = strings.TrimSuffix(note, "; ")
	}
	return box.ToProcess(result).Result()
}
