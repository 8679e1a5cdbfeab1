// Package publish takes a session's work off the machine: to a remote's branch, and into a pull request.
// All that can refuse comes before the push, so that a refusal has published nothing.
package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/internal/forge"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/usage"
	"github.com/berth/berth/session/internal/work"
	"github.com/berth/berth/worktree/push"
)

// A Request says what is to be published.
type Request struct {
	Session *work.Session
	Book    *ledger.Book
	// Getenv finds the variables that hold tokens.
	Getenv func(string) string

	Branch, Version       string
	AllowFlagged, Prompts bool
	// Pull asks for a pull request too, and Draft for that to be a draft.
	Pull, Draft bool
}

// A Result is what has been published.
type Result struct {
	Remote, Branch string
	// Plan is nil if the session has nothing to push.
	Plan *push.Plan
	// Others are the commits that are not the session's, and that have gone out or are in the pull request.
	Others []push.Commit
	// Allowed are the flags that would have refused the push.
	Allowed []store.Flag

	// Pull is the pull request, which goes into the repository Into. Opened says that it is new.
	Pull   *forge.Pull
	Into   string
	Opened bool
	// NoPull says why a pull request that was asked for does not exist.
	NoPull string
}

// Run pushes a session's work, and opens or updates its pull request if the request says so.
func Run(ctx context.Context, request Request) (Result, error) {
	result, err := run(ctx, request)
	if push.IsRefusal(err) {
		err = usage.Wrap(err)
	}
	return result, err
}

func run(ctx context.Context, request Request) (result Result, err error) {
	w, err := request.Session.BeginPush(ctx, request.Branch, request.Version, request.Prompts)
	if err != nil {
		return result, err
	}
	result.Remote = w.Remote.Name
	result.Branch = w.Branch
	if result.Plan, err = w.Plan(ctx); err != nil || result.Plan == nil {
		return result, err
	}
	result.Others = othersAmong(result.Plan.Outgoing)
	var pull *pending
	if request.Pull {
		pull, err = preparePull(ctx, request, w, result.Plan)
		if errors.Is(err, forge.ErrOther) {
			result.NoPull = fmt.Sprintf("%s %v, so open the pull request yourself", w.Remote.Name, err)
		} else if err != nil {
			return result, err
		}
	}
	if result.Allowed, err = request.Session.FlagsAgainstPush(ctx, result.Plan); err != nil {
		return result, fmt.Errorf("cannot search the commits for secrets, so nothing was pushed: %w", err)
	}
	if len(result.Allowed) > 0 && !request.AllowFlagged {
		return result, flaggedError(request.Session.ID(), result.Allowed)
	}
	if err := w.Send(ctx, result.Plan); err != nil || pull == nil {
		return result, err
	}
	result.Others = union(othersAmong(pull.commits), result.Others)
	result.Into = pull.route.Into.String()
	result.Opened = pull.existing == nil
	if result.Pull, err = pull.submit(ctx, request, result); err != nil {
		err = fmt.Errorf("%s is pushed to %s, but its pull request has failed: %w", w.Branch, w.Remote.Name, err)
		return result, hint.For(err).Default("`berth pr %s` tries again", request.Session.ID())
	}
	return result, nil
}

func othersAmong(commits []push.Commit) []push.Commit {
	return slices.DeleteFunc(slices.Clone(commits), func(c push.Commit) bool { return c.Own })
}

// union returns the commits that only more has, and then the first list.
func union(first, more []push.Commit) []push.Commit {
	listed := map[string]bool{}
	for _, commit := range first {
		listed[commit.ID] = true
	}
	return append(slices.DeleteFunc(more, func(c push.Commit) bool { return listed[c.ID] }), first...)
}

func flaggedError(id string, flags []store.Flag) error {
	const most = 40
	list := ""
	for _, flag := range flags[:min(len(flags), most)] {
		// A line break in a file's name would begin a line that reads as Berth's own.
		list += "\n  " + strings.ReplaceAll(flag.Path+": "+flag.Reason, "\n", `\n`)
	}
	if more := len(flags) - most; more > 0 {
		list += fmt.Sprintf("\n  and %d more", more)
	}
	return usage.Errorf("a push would publish a secret or change your CI, so nothing was pushed:%s", list).
		Hint("read `berth diff %s` and any commit named here; --allow-flagged pushes all the same", id)
}
