package session

import (
	"context"
	"errors"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/flags"
	"github.com/berth/berth/session/internal/work"
	"github.com/berth/berth/worktree/land"
)

// ErrConflict is wrapped by the error of a merge or an apply that would
// conflict. Nothing was changed.
var ErrConflict = git.ErrConflict

// ErrCheckFailed is wrapped by the error of a merge or an update whose files fail the session's check. The checkout is unchanged.
var ErrCheckFailed = work.ErrCheckFailed

// Landed is a session after its work was brought into the checkout. Its
// ChangedFiles are exactly those that this has changed there, in the branch or on disk.
type Landed struct {
	Info
	// Changed is false if the checkout had all of the work already.
	Changed bool `json:"changed"`
	// Upstream are the commits of the branch's upstream that have come along.
	Upstream []Commit `json:"upstream_commits,omitempty"`
	// LeftBehind are the commits that the session began on, which the branch lacks and has not been given.
	LeftBehind []Commit `json:"left_behind,omitempty"`
	// Unchecked says that the work had passed its check, but on other files than the merge has committed.
	Unchecked bool `json:"-"`
	// Checked says that the merge has run the check on the files that it has committed.
	Checked bool `json:"-"`
	// Empty says that the session has no work to bring in.
	Empty bool `json:"-"`
}

// Commit names one of the user's commits.
type Commit struct {
	ID      string `json:"commit"`
	Subject string `json:"subject"`
}

// Merge brings a session's work into the current branch as commits: by a fast-forward where it can, or with squash as one commit.
// If the session has a check, the merged files must have passed it, or pass it now. It is all or nothing.
func (c *Client) Merge(ctx context.Context, id string, squash bool) (landed Landed, err error) {
	defer c.leave(&err)
	return newMergeQueue(ctx, c, MergeOptions{Squash: squash}).land(ctx, id)
}

// Apply brings what a session added into the working tree, uncommitted. It is all or nothing.
func (c *Client) Apply(ctx context.Context, id string) (landed Landed, err error) {
	defer c.leave(&err)
	s, err := c.take(ctx, id)
	if err != nil {
		return landed, err
	}
	result, err := s.Land(ctx, work.Apply)
	return c.describeLanding(s.Record(), result), errors.Join(err, s.Close())
}

// take returns the session that the user means, for this process alone.
func (c *Client) take(ctx context.Context, id string) (*work.Session, error) {
	record, err := c.find(ctx, id)
	if err != nil {
		return nil, err
	}
	return c.opener.Take(ctx, record)
}

// describeLanding describes a session by what a landing has done.
func (c *Client) describeLanding(r store.Session, result land.Result) Landed {
	if !result.Uncommitted {
		r.Flags = flags.OfOwnWork(r)
		r.BeganWith = nil
	}
	landed := Landed{
		Info: c.describeTree(r), Changed: result.Changed, Empty: len(r.Changed) == 0,
		Upstream: c.describeCommits(result.Upstream), LeftBehind: c.describeCommits(result.LeftBehind),
	}
	landed.setChangedFiles(describeEach(result.Files, func(file land.File) ChangedFile {
		return ChangedFile{
			Path: c.Mask(file.Path), Status: file.Status, Source: string(file.Source), Insertions: file.Insertions, Deletions: file.Deletions,
		}
	}))
	return landed
}

func (c *Client) describeCommits(commits []land.Commit) (described []Commit) {
	for _, commit := range commits {
		described = append(described, Commit{ID: commit.ID, Subject: c.Mask(commit.Subject)})
	}
	return described
}

// Previous stands for the checkpoint before the last.
const Previous = work.Previous

// Undo puts a session's files back as they were at a checkpoint, which is
// itself a checkpoint. The sandbox follows at the next turn.
func (c *Client) Undo(ctx context.Context, id string, to int) (info Info, err error) {
	defer c.leave(&err)
	return c.undo(ctx, id, to)
}

func (c *Client) undo(ctx context.Context, id string, to int) (info Info, err error) {
	s, err := c.take(ctx, id)
	if err != nil {
		return info, err
	}
	err = s.Undo(ctx, to)
	info = c.describeTree(s.Record())
	info.Checkpoints = s.Ledger.Checkpoints()
	return info, errors.Join(err, s.Close())
}
