package children

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/dialogue"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/native"
)

// A Brief tells a model whose changes conflict.
type Brief struct {
	// Ours and Theirs each complete the words "OURS is" or "THEIRS is".
	Ours, Theirs string
	// Background, if set, says what the work was for.
	Background string
	// NeedsTheirs refuses a resolution that keeps nothing of THEIRS.
	NeedsTheirs bool
	// NewBase is the commit that an update puts the work on.
	NewBase string
}

// resolveTask takes the number of files, each side's description and commit, git's messages, and the background.
const resolveTask = `Resolve the conflicts of a merge in %d of the files

The workspace has the result of merging two sides, as uncommitted changes:
- OURS is %s: commit %.12s.
- THEIRS is %s: commit %.12s.

Git could not merge these by itself:
%s

In a text file, each conflict runs from a line of < to a line of >. It has OURS, then after a line of | what both began with, then after a line of = THEIRS. Replace each with lines that keep the intent of both sides, and leave no marker.

Other conflicts have no markers, and you must decide each of them:
- A binary file, a link or a submodule is as OURS has it. "git checkout %.12[5]s -- PATH" takes THEIRS. Regenerate a generated file if you can.
- A file that one side has deleted and the other has changed or renamed is still there. Delete it or keep it, and carry the change to where it now belongs.
- A file that the sides have renamed differently is there under both names. Keep one.
- A file whose path a folder has taken has ~ and an id after its name. Move it or delete it.

Every other file is merged already. Change those only where the two sides do not work together. Git in the sandbox is not in the middle of a merge: do not merge, rebase, reset or commit. Edit the files, and then answer with what you have decided.%[7]s`

const (
	markersLeft = "[Berth] These files still have conflict markers, or the name that git gave them: %s. Resolve them."
	sideDropped = "[Berth] These files may have lost one side's change. Each has a conflict without markers and is as git left it, " +
		"or had no conflict and is now as only one side has it: %s. Mend any that you have overlooked, and answer why the others are right."
)

// task returns the message that poses a conflict.
func (b Brief) task(conflict *git.Conflict) string {
	const most = 200
	messages := "- " + strings.Join(conflict.Messages[:min(len(conflict.Messages), most)], "\n- ")
	if more := len(conflict.Messages) - most; more > 0 {
		messages += fmt.Sprintf("\n- and %d more; search the files for markers", more)
	}
	return strings.TrimSpace(fmt.Sprintf(resolveTask, len(conflict.Paths()), b.Ours, conflict.Ours.Commit, b.Theirs, conflict.Theirs.Commit, messages, "\n\n"+b.Background))
}

// NamePaths lists the first few paths and counts the others, for a sentence.
func NamePaths(paths []string) string {
	const most = 20
	text := strings.Join(paths[:min(len(paths), most)], ", ")
	if len(paths) > most {
		text += fmt.Sprintf(" and %d more", len(paths)-most)
	}
	return text
}

// Resolve has the model resolve a conflict in a child, and returns the tree of the result, which has no marker.
// The spec may choose the child's backend and tools. Whatever happens, only the child's record stays.
func (a Agent) Resolve(ctx context.Context, env *drive.Env, conflict *git.Conflict, brief Brief, spec drive.ChildSpec) (tree string, err error) {
	if spec.Base, err = env.Session.Files.Resolving(conflict).Base(); err != nil {
		return "", err
	}
	spec.Role = store.Resolver
	spec.Task = env.Mask(brief.task(conflict))
	if spec.Toolsets == nil {
		spec.Toolsets = []string{"terminal", "file"}
	}
	driver := resolver{a.Driver(drive.Task), conflict}
	driver.Unchecked = true
	if a.Profile == nil { // the model may not delegate, since a subagent's branch would have the markers
		driver.Agent = native.Agent{Servers: a.roster.servers}
	}
	child, err := env.Children.Spawn(ctx, spec, driver)
	if err != nil {
		return "", err
	}
	ctx = context.WithoutCancel(ctx)
	resolution, err := resolutionOf(ctx, child, conflict)
	if err == nil && brief.NeedsTheirs && resolution.Tree == conflict.Ours.Tree {
		err = errors.New("the model has kept none of the work")
	}
	finished := finishedEvent(child.Record(), err == nil)
	finished.Files = 0
	if err != nil {
		env.Cleaner.RemoveHelper(ctx, child.Session)
		return "", errors.Join(hint.For(err).Default("`berth log %s` shows what the model did", child.ID()), env.Ledger().Save(finished))
	}
	child.Ledger.Edit(func(r *store.Session) { r.LeftOut = nil }) // only the files count
	env.Cleaner.Release(ctx, child.Session, true)
	if err := env.Ledger().Save(finished); err != nil {
		return "", err
	}
	if len(resolution.OneSided) == 0 {
		return resolution.Tree, nil
	}
	env.Ledger().Notify(fmt.Sprintf("the model has kept only one side of %s; `berth log %s` has its reasons", NamePaths(resolution.OneSided), child.ID()))
	return resolution.Tree, env.Ledger().Update(func(r *store.Session) {
		for _, path := range resolution.OneSided {
			r.OneSided = append(slices.Clip(r.OneSided), store.OneSided{Path: env.Mask(path), Resolver: child.ID(), Base: brief.NewBase})
		}
	})
}

// resolutionOf judges the files of a resolver that has ended. A background command may have changed them after the model's answer.
func resolutionOf(ctx context.Context, child *drive.Child, conflict *git.Conflict) (git.Resolution, error) {
	switch r := child.Record(); {
	case child.Err != nil:
		return git.Resolution{}, child.Err
	case r.StopReason != string(agent.Completed) && r.StopReason != string(agent.VerifyFailed):
		return git.Resolution{}, fmt.Errorf("the model has stopped: %s", strings.TrimSpace(r.StopReason+" "+r.StopDetail))
	}
	resolution, err := child.Files.Resolving(conflict).Judge(ctx)
	if err == nil && len(resolution.Unresolved) > 0 {
		err = fmt.Errorf("the model has left conflict markers in %s", NamePaths(resolution.Unresolved))
	}
	return resolution, err
}

// resolver is the driver of a child in which a model resolves a conflict.
type resolver struct {
	*dialogue.Driver
	conflict *git.Conflict
}

func (r resolver) Drive(ctx context.Context, env *drive.Env, _ string) drive.Result {
	sandbox, err := env.Box.Ready(ctx)
	if err == nil {
		err = env.Session.Files.Resolving(r.conflict).Pose(ctx, sandbox.Workspace())
	}
	if ctx.Err() != nil { // the end of the turn reports a sandbox that has failed
		return drive.Ended(agent.Interrupted)
	} else if err != nil {
		return drive.Failed(err)
	}
	conversation, err := r.Open(ctx, env)
	defer conversation.Worker.Close() //nolint:staticcheck // Open returns a worker even beside an error
	if err != nil {
		return drive.Failed(err)
	}
	return r.work(ctx, env, conversation)
}

// work sends the model back while markers are left, within verify.max_attempts, and once for a side that it may have dropped unseen.
func (r resolver) work(ctx context.Context, env *drive.Env, conversation *dialogue.Conversation) drive.Result {
	failures, reminded := 0, false
	for {
		result := conversation.Work(ctx)
		if result.Reason != agent.Completed {
			return result
		}
		resolution, err := env.Session.Files.Resolving(r.conflict).Judge(ctx)
		var message string
		switch {
		case err != nil:
			return drive.Failed(err)
		case len(resolution.Unresolved) > 0:
			failures++
			if failures >= env.Settings.Verify.MaxAttempts {
				result.Reason = agent.VerifyFailed
				result.Rule = "conflict markers are left"
				return result
			}
			message = fmt.Sprintf(markersLeft, NamePaths(resolution.Unresolved))
		case len(resolution.Doubtful) > 0 && !reminded:
			reminded = true
			message = fmt.Sprintf(sideDropped, NamePaths(resolution.Doubtful))
		default:
			return result
		}
		known := len(env.Ledger().Checkpoints())
		env.Ledger().Edit(func(record *store.Session) {
			record.Pending = message
			record.Known = known
		})
	}
}
