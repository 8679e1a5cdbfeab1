package session

import (
	"context"
	"errors"

	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/publish"
	"github.com/berth/berth/worktree/push"
)

// PushOptions say how a session's work goes to a remote.
type PushOptions struct {
	// Branch is the branch on the remote. The default is that of the session's last push, or else the session's own branch.
	Branch string
	// AllowFlagged pushes in spite of a flag for a secret or a CI file.
	AllowFlagged bool
	// PullRequest also opens or updates a pull request, and Draft makes that a draft.
	PullRequest, Draft bool
	// Version, if set, is the version of the work that is to go out: see [Review.Work].
	Version string
	// Prompts lets git and ssh ask for credentials at the terminal.
	Prompts bool
}

// Pushed is a session after its work has gone to a remote.
type Pushed struct {
	Info
	Remote       string `json:"remote"`
	RemoteBranch string `json:"remote_branch"`
	// Commit is the tip of the remote's branch. It is empty if the session has nothing to push.
	Commit string `json:"commit"`
	// Changed is false if the remote's branch has not moved. Rewritten says that commits of an earlier push have been replaced.
	Changed   bool `json:"changed"`
	Rewritten bool `json:"rewritten"`
	// Others are the commits that are not the session's, and that have gone out or are in the pull request.
	Others []Commit `json:"other_commits"`
	// Allowed are the flags that would have refused the push without [PushOptions.AllowFlagged].
	Allowed []ReviewFlag `json:"allowed_flags"`
	// PullRequest is nil if none was asked for, or if NoPullRequest says why there is none.
	PullRequest   *PullRequest `json:"pull_request"`
	NoPullRequest string       `json:"no_pull_request,omitempty"`
}

// PullRequest is a session's pull request on a forge.
type PullRequest struct {
	Number int    `json:"number"`
	URL    string `json:"url"`
	// Repository and Base are the repository and the branch that it goes into.
	Repository string `json:"repository"`
	Base       string `json:"base"`
	Draft      bool   `json:"draft"`
	// Opened is false if the pull request was open already.
	Opened bool `json:"opened"`
}

// Push sends a session's work to a branch of the repository's remote, with the user's own credentials. It runs no hook.
// The error wraps [ErrConflict] if the branch has commits of somebody else's that the session lacks.
func (c *Client) Push(ctx context.Context, id string, options PushOptions) (pushed Pushed, err error) {
	defer c.leave(&err)
	s, err := c.take(ctx, id)
	if err != nil {
		return pushed, err
	}
	result, err := publish.Run(ctx, publish.Request{
		Session: s, Book: c.book, Getenv: c.settings.Getenv, Version: options.Version,
		Branch: options.Branch, AllowFlagged: options.AllowFlagged, Prompts: options.Prompts, Pull: options.PullRequest, Draft: options.Draft,
	})
	if err == nil {
		pushed = describePush(result, c.Mask)
		pushed.Info = c.describeTree(s.Record())
	}
	return pushed, errors.Join(c.book.Mask.Error(err), s.Close())
}

func describePush(result publish.Result, mask func(string) string) Pushed {
	pushed := Pushed{
		Remote: result.Remote, RemoteBranch: result.Branch, NoPullRequest: mask(result.NoPull),
		Others:  describeEach(result.Others, func(commit push.Commit) Commit { return Commit{ID: commit.ID, Subject: mask(commit.Subject)} }),
		Allowed: describeEach(result.Allowed, func(flag store.Flag) ReviewFlag { return ReviewFlag{Path: flag.Path, Reason: flag.Reason} }),
	}
	if plan := result.Plan; plan != nil {
		pushed.Commit = plan.Tip
		pushed.Changed = plan.Tip != plan.Before
		pushed.Rewritten = plan.Rewrites
	}
	if pull := result.Pull; pull != nil {
		pushed.PullRequest = &PullRequest{
			Number: pull.Number, URL: pull.URL, Repository: result.Into, Base: pull.Base.Branch, Draft: pull.Draft, Opened: result.Opened,
		}
	}
	return pushed
}
