package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/worktree"
)

// ErrConflict is wrapped by the error of a merge or an apply that would
// conflict. Nothing was changed.
var ErrConflict = worktree.ErrConflict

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
	// Empty says that the session has no work to bring in.
	Empty bool `json:"-"`
}

// Commit names one of the user's commits.
type Commit struct {
	ID      string `json:"commit"`
	Subject string `json:"subject"`
}

// bringing is one way to bring a session's work into a checkout.
type bringing func(s *session, into *worktree.Repo) (worktree.Landed, error)

// Merge brings a session's work into the current branch as commits: by a
// fast-forward where it can, or with squash as one. It is all or nothing.
func (c *Client) Merge(ctx context.Context, id string, squash bool) (Landed, error) {
	return c.land(ctx, id, merging(ctx, squash))
}

func merging(ctx context.Context, squash bool) bringing {
	return func(s *session, into *worktree.Repo) (worktree.Landed, error) {
		r := &s.record
		landed, err := s.files.Merge(ctx, into, worktree.MergeOptions{
			Squash: squash, Message: commitMessage(s.id, r.Title, r.Answer),
			Earlier: landing(*r),
		})
		// On its own branch, which the user has checked out, the work has not landed anywhere.
		if err != nil || into.OnBranch(ctx, worktree.BranchName(s.id)) {
			return landed, err
		}
		r.State, r.MergedHead, r.MergedInto = string(Merged), landed.Head, landed.Into
		return landed, s.save()
	}
}

func landing(r store.Session) worktree.Landing {
	return worktree.Landing{Head: r.MergedHead, Into: r.MergedInto}
}

// Apply brings what a session added into the working tree, uncommitted. It is all or nothing.
func (c *Client) Apply(ctx context.Context, id string) (Landed, error) {
	return c.land(ctx, id, func(s *session, into *worktree.Repo) (worktree.Landed, error) { return s.files.Apply(ctx, into) })
}

func (c *Client) land(ctx context.Context, id string, bring bringing) (landed Landed, err error) {
	s, err := c.take(ctx, id)
	if err != nil {
		return landed, err
	}
	landed, err = s.land(ctx, bring)
	return landed, errors.Join(err, s.close())
}

func (s *session) land(ctx context.Context, bring bringing) (landed Landed, err error) {
	into, err := s.destination(ctx)
	if err != nil {
		return landed, err
	}
	defer into.Close()
	if err := s.catchUp(ctx); err != nil {
		return landed, err
	}
	// The flags depend on the checkout's filters and hooks, which may have changed since the last turn.
	if err := s.takeAccount(ctx); err != nil {
		return landed, err
	}
	var result worktree.Landed
	if s.files.HasCommits() {
		result, err = bring(s, into)
	}
	if conflict, ok := errors.AsType[*worktree.ConflictError](err); ok {
		err = fmt.Errorf("%w\nhint: %s", err, cureForConflict(conflict, s.record))
	}
	return s.client.describeLanding(ctx, s.record, result), err
}

func cureForConflict(conflict *worktree.ConflictError, r store.Session) string {
	work := cmp.Or(r.Branch, r.Head)
	switch {
	case conflict.Uncommitted:
		return "commit, stash or move those files, and try again"
	case conflict.Since != "":
		return fmt.Sprintf("the session began on %.12s, which this branch lacks. Merge that first, "+
			"or resolve the conflicts by hand with `git cherry-pick %.12[1]s..%s`", conflict.Since, work)
	}
	return fmt.Sprintf("with your own changes committed, `git merge %s` lets you resolve them by hand", work)
}

// describeLanding describes a session by what a landing has done with it.
func (c *Client) describeLanding(ctx context.Context, r store.Session, result worktree.Landed) Landed {
	empty := len(r.Changed) == 0
	if !result.Uncommitted {
		r.Flags = flagsOfOwnWork(r)
		r.BeganWith = nil
	}
	landed := Landed{Info: c.describeTree(ctx, r), Changed: result.Changed, Empty: empty}
	files := make([]ChangedFile, len(result.Files))
	for i, file := range result.Files {
		files[i] = ChangedFile{
			Path: c.mask.text(file.Path), Status: file.Status, Source: string(file.Source), Insertions: file.Insertions, Deletions: file.Deletions,
		}
	}
	landed.setChangedFiles(files)
	for _, commit := range result.Upstream {
		landed.Upstream = append(landed.Upstream, Commit{commit.ID, c.mask.text(commit.Subject)})
	}
	for _, commit := range result.LeftBehind {
		landed.LeftBehind = append(landed.LeftBehind, Commit{commit.ID, c.mask.text(commit.Subject)})
	}
	return landed
}

// destination returns the checkout that the client is in, if the session's work can go there.
func (s *session) destination(ctx context.Context) (*worktree.Repo, error) {
	r := s.record
	switch {
	case r.Project != "":
		return nil, requireCheckpoints(r)
	case r.Role == store.Contest:
		return nil, requireOwnWork(r)
	case r.InPlace:
		return nil, usage("the session %s worked in %s itself, so its changes are there already\nhint: `berth diff %[1]s` shows them, and `berth undo %[1]s` takes them back", s.id, r.Checkout)
	case r.Private:
		return nil, usage("the session %s began outside a git repository\nhint: copy its files from %s", s.id, cmp.Or(r.Worktree, "its worktree, once it has any"))
	}
	into, err := worktree.Find(ctx, s.client.dir)
	if err != nil && !errors.Is(err, worktree.ErrNoRepository) {
		return nil, err
	}
	if err != nil || into.Common != r.Repo || into.Top == "" || s.client.isWorktree(into.Top) {
		return nil, usage("this is not your checkout of the repository of the session %s\nhint: run the command there, or add -C %s", s.id, r.Checkout)
	}
	return into, nil
}

// Previous stands for the checkpoint before the last.
const Previous = -1

// Undo puts a session's files back as they were at a checkpoint, which is
// itself a checkpoint. The sandbox follows at the next turn.
func (c *Client) Undo(ctx context.Context, id string, to int) (info Info, err error) {
	s, err := c.take(ctx, id)
	if err != nil {
		return info, err
	}
	defer func() { err = errors.Join(err, s.close()) }()
	if to, err = s.undoTarget(ctx, to); err != nil {
		return info, err
	}
	if err := s.files.Undo(ctx, s.checkpoints[to].Commit); err != nil {
		return info, err
	}
	err = errors.Join(s.publish(ctx, fmt.Sprintf("Go back to checkpoint %d", to), ""), s.save(), c.store.Sync())
	info = c.describeTree(ctx, s.record)
	info.Checkpoints = s.checkpoints
	return info, err
}

// undoTarget returns the number of the checkpoint to go back to.
func (s *session) undoTarget(ctx context.Context, to int) (int, error) {
	if err := requireCheckpoints(s.record); err != nil {
		return 0, err
	}
	if State(s.record.State) == Crashed {
		if err := s.files.Salvage(ctx); err != nil {
			return 0, err
		}
	}
	switch count := len(s.checkpoints); {
	case to == Previous && count < 2:
		return 0, usage("the session %s has changed nothing, so there is nothing to undo", s.id)
	case to == Previous:
		return count - 2, nil
	case to < 0 || to >= count:
		return 0, usage("the session %s has no checkpoint %d\nhint: `berth show %[1]s` lists them, from 0 to %[3]d", s.id, to, max(0, count-1))
	}
	if !s.repo.HasCommit(s.checkpoints[to].Commit) {
		return 0, usage("checkpoint %d of the session %s was lost with its repository\nhint: those from %d on are there", to, s.id, s.record.StartsAt)
	}
	// A checkpoint that is asked for by number comes back exactly, so edits by hand get their own first.
	return to, s.catchUp(ctx)
}
