package hooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/capture"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/shell"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/box"
	"github.com/berth/berth/session/internal/command"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/summary"
	"github.com/berth/berth/worktree"
	"github.com/berth/berth/worktree/inside"
)

// messageFile is where git puts the message for commit-msg, in the git directory.
const messageFile = "COMMIT_EDITMSG"

// A job is the driver of the child in which the hooks run once.
type job struct {
	hooks []hook
	// branch is the session's. Hooks judge its name, or copy it into messages.
	branch string
	// fork has the work, which has changed some files since base.
	fork    worktree.Fork
	base    git.Revision
	changed git.Files
	// messages are those of the model's commits. Word makes the message for the uncommitted paths.
	messages    []worktree.Message
	uncommitted []string
	word        func(paths []string) string
	accepted    map[string]bool

	env     *drive.Env
	sandbox inside.Sandbox

	verdicts []agent.Hook
	// obstacles says, by hook, why the hook cannot run.
	obstacles map[string]string
	// rewritten has the paths that pre-commit has changed, and reworded the messages that commit-msg has changed, by commit.
	rewritten []string
	reworded  map[string]string
}

func (j *job) Plan() drive.Plan { return drive.Plan{Kind: drive.Script} }

func (j *job) Drive(ctx context.Context, env *drive.Env, _ string) drive.Result {
	j.env = env
	obstacle, err := j.stage(ctx)
	for _, hook := range j.hooks {
		switch {
		case err != nil:
		case obstacle != "":
			j.obstacles[hook.name] = obstacle
		case hook.name == preCommit:
			err = j.runPreCommit(ctx, hook)
		default:
			err = j.runCommitMsg(ctx, hook)
		}
	}
	if err != nil {
		return drive.Failed(err)
	}
	return drive.Ended(agent.Completed)
}

// stage waits for the sandbox, and stages the work against the base. It returns what keeps every hook from running, if anything.
func (j *job) stage(ctx context.Context) (obstacle string, err error) {
	env := j.env
	<-env.Box.Started()
	sandbox, err := env.Box.Ready(ctx)
	// The box's own failure says more than the context that the failure has cancelled.
	err = cmp.Or(env.Box.Failure(), err)
	if failed, ok := errors.AsType[*box.SetupError](err); ok {
		return fmt.Sprintf("the %s has failed there: %s", failed.Subject, summary.Title(failed.Line)), nil
	} else if err != nil {
		return "", err
	}
	j.sandbox = env.Box.ForFiles(sandbox)
	if j.sandbox.GitDir == nil || inside.PartialOutput(ctx, j.sandbox, "command -v git") == "" {
		return "the sandbox has no git", nil
	}
	ref := "refs/heads/" + j.branch
	moveHead := inside.Git + shell.Quote("update-ref", ref, j.base.Commit) + " && " + inside.Git + shell.Quote("symbolic-ref", "HEAD", ref)
	if err := j.sandbox.Shell(ctx, moveHead, io.Discard); err != nil {
		return "the sandbox's history lacks the session's base: " + hint.OneLine(err), nil
	}
	return "", nil
}

func (j *job) hasInWork(path string) bool {
	_, changed := j.changed[path]
	return changed || j.env.Session.Repo.Has(j.fork.Base.Commit, path)
}

// runPreCommit runs a hook that has failed and changed files once more, since formatters fail to have their changes staged.
func (j *job) runPreCommit(ctx context.Context, hook hook) error {
	removeFiles, err := hook.send(ctx, j.sandbox, j.hasInWork)
	if err != nil {
		return err
	}
	before := j.fingerprint(ctx)
	outcome, err := j.run(ctx, hook, "")
	if err == nil && outcome.failed && j.fingerprint(ctx) != before && j.sandbox.Shell(ctx, inside.Git+"add --update", io.Discard) == nil {
		outcome, err = j.run(ctx, hook, "")
	}
	if err != nil || outcome.obstacle != "" {
		j.obstacles[hook.name] = outcome.obstacle
		return err
	}
	if err := removeFiles(); err != nil {
		return err
	}
	if err := j.findRewritten(ctx); err != nil {
		return err
	}
	j.verdicts = append(j.verdicts, agent.Hook{Name: hook.name, Passed: !outcome.failed, Output: outcome.output, Changed: j.rewritten})
	return nil
}

// fingerprint returns a text that changes with the index and with the tracked files.
func (j *job) fingerprint(ctx context.Context) string {
	return inside.PartialOutput(ctx, j.sandbox, inside.Git+"write-tree; "+inside.Git+"diff-files --patch | "+inside.Git+"hash-object --stdin")
}

// findRewritten makes a checkpoint of the hook's changes. As in a commit, a new file counts only if the hook has staged it.
func (j *job) findRewritten(ctx context.Context) error {
	_ = j.sandbox.Shell(ctx, inside.Git+"clean --force -d --quiet", io.Discard) // what stays shows in the diff
	if err := j.env.Box.Checkpoint(worktree.Work); err != nil {
		return err
	}
	var err error
	j.rewritten, err = j.env.Session.Files.Messages().Uncommitted(ctx)
	return err
}

// runCommitMsg gives the hook each message that it has not accepted yet. The verdict has the first few failures.
func (j *job) runCommitMsg(ctx context.Context, hook hook) error {
	const mostFailures = 5
	if _, err := hook.send(ctx, j.sandbox, j.hasInWork); err != nil {
		return err
	}
	messages := j.messages
	if paths := slices.Compact(slices.Sorted(slices.Values(slices.Concat(j.uncommitted, j.rewritten)))); len(paths) > 0 {
		messages = append(slices.Clip(messages), worktree.Message{Text: j.word(paths)})
	}
	var failures []string
	for _, message := range messages {
		text := strings.TrimSpace(message.Text)
		if j.accepted[text] || len(failures) == mostFailures {
			continue
		}
		outcome, edited, err := j.runOnMessage(ctx, hook, text)
		switch {
		case err != nil || outcome.obstacle != "":
			j.obstacles[hook.name] = outcome.obstacle
			return err
		case outcome.failed:
			failures = append(failures, describeMessage(message)+"\n"+capture.LastBytes(outcome.output, command.MaxOutput/mostFailures))
		case edited != text:
			j.reworded[message.Commit] = edited
		default:
			j.accepted[text] = true
		}
	}
	j.verdicts = append(j.verdicts, agent.Hook{Name: hook.name, Passed: len(failures) == 0, Output: strings.Join(failures, "\n\n")})
	return nil
}

func describeMessage(message worktree.Message) string {
	if message.Commit == "" {
		return fmt.Sprintf("[for the uncommitted changes, with the subject %q from the answer]", summary.Title(message.Text))
	}
	return fmt.Sprintf("[for the commit %.12s, %q]", message.Commit, summary.Title(message.Text))
}

// runOnMessage also returns the message as the hook has left it.
func (j *job) runOnMessage(ctx context.Context, hook hook, text string) (_ outcome, edited string, err error) {
	const longest = 1 << 16
	if err := j.sandbox.GitDir.Apply(ctx, sourceOf([]file{{path: messageFile, mode: change.Regular, content: text + "\n"}})); err != nil {
		return outcome{}, "", err
	}
	result, err := j.run(ctx, hook, ".git/"+messageFile)
	edited = strings.TrimSpace(inside.PartialOutput(ctx, j.sandbox, "cat .git/"+messageFile))
	if edited == text || edited == "" || len(edited) > len(text)+longest || strings.Contains(edited, "\x00") {
		return result, text, err
	}
	return result, j.env.Mask(edited), err
}

// An outcome is how a hook has ended. A hook with an obstacle has neither passed nor failed.
type outcome struct {
	failed   bool
	output   string
	obstacle string
}

// run runs the commands of a hook as git would, until one fails.
func (j *job) run(ctx context.Context, hook hook, argument string) (outcome, error) {
	env := j.env
	env.Box.Busy("running the " + hook.name + " hook")
	var described outcome
	for _, line := range hook.lines {
		text := "GIT_INDEX_FILE=.git/index GIT_EDITOR=: GIT_PREFIX= " + line + " " + argument
		result, err := env.Box.RunLine(ctx, box.Line{Script: store.Script{Typed: true, AtTop: true}, Text: text, Timeout: env.Settings.Terminal.Timeout})
		if err != nil {
			return outcome{}, err
		}
		shown := command.Describe(env, result)
		described = outcome{failed: shown.Failed, output: capture.LastBytes(env.Mask(shown.Text), command.MaxOutput)}
		if lack, lacks := findLack(result, shown.Text); lacks && !j.isWorksDoing(ctx, lack.name) {
			return outcome{obstacle: lack.line}, nil
		}
		if described.failed {
			break
		}
	}
	return described, nil
}

// isWorksDoing reports whether the work has removed the file or program that a hook lacks, or has begun to ask for it.
func (j *job) isWorksDoing(ctx context.Context, name string) bool {
	if name == "" {
		return false
	}
	for changed := range j.changed {
		if name == changed || strings.HasSuffix(name, "/"+changed) {
			return true
		}
	}
	return j.env.Session.Repo.Mentions(ctx, j.base.Commit, j.fork.Base.Commit, name)
}
