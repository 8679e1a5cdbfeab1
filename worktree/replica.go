package worktree

import (
	"context"
	"io"
	"path/filepath"
	"strings"

	"github.com/berth/berth/worktree/inside"
	"github.com/berth/berth/worktree/internal/extras"
	"github.com/berth/berth/worktree/internal/lineage"
	"github.com/berth/berth/worktree/internal/transfer"
)

// Refs returns the refs that another machine needs for the session, each with its object: the user's, and the session's own.
func (w *Worktree) Refs(ctx context.Context) (map[string]string, error) {
	users, err := lineage.UsersRefs(ctx, w.repo)
	if err != nil {
		return nil, err
	}
	refs := map[string]string{}
	for _, ref := range users {
		refs[ref.Name] = ref.ID
	}
	own, err := w.repo.Git.Output(ctx, "for-each-ref", "--format=%(refname) %(objectname)", w.line.Ref(""), w.line.BranchRef())
	for line := range strings.Lines(own) {
		name, id, _ := strings.Cut(strings.TrimSpace(line), " ")
		refs[name] = id
	}
	return refs, err
}

// PortableNotes returns the files that another machine needs in its [Options.StateDir], by name.
func (w *Worktree) PortableNotes() (map[string][]byte, error) {
	data, err := w.extras.Portable()
	return map[string][]byte{extras.File: data}, err
}

// A Replica takes in the work that another machine has done in a session. It trusts that machine no more than a sandbox.
type Replica struct {
	w     *Worktree
	there inside.Sandbox
}

// Replica returns the session as a copy. The shell runs a line on the other machine, beside the repository's git directory.
func (w *Worktree) Replica(shell func(ctx context.Context, line string, stdout io.Writer) error) Replica {
	return Replica{w, inside.Sandbox{Shell: shell}}
}

// ErrMalformed says that git refuses an object of the other machine's, such as a tree with .git in it.
var ErrMalformed = transfer.ErrMalformed

// FetchCheckpoints gets the objects of the other machine's checkpoints after known, up to last.
func (r Replica) FetchCheckpoints(ctx context.Context, known, last string) error {
	return transfer.ReceiveCheckpoints(ctx, r.w.repo, filepath.Join(r.w.options.StateDir, CheckpointsFolder), r.there, known, last)
}

// AddCheckpoint makes a checkpoint with the changes between two commits of the other machine's, even if it refuses them all.
func (r Replica) AddCheckpoint(ctx context.Context, previous, commit string, reason Reason) (err error) {
	t := r.w.timeline
	before, isFirst := t.last.Tree, t.first.Commit == ""
	if isFirst {
		if err := t.line.Save(ctx, t.line.Head); err != nil {
			return err
		}
		if before, err = t.startingTree(ctx, nil); err != nil {
			return err
		}
		t.last = t.line.Start
	}
	tree, err := r.withChanges(before, previous, commit)
	if err != nil {
		return err
	}
	if reason == Setup {
		if err := t.extras.NoteSetup(t.objects, before, tree); err != nil {
			return err
		}
	}
	if !isFirst && tree != before {
		return t.moveTo(ctx, tree, reason)
	}
	if err := t.add(tree, reason, ""); err != nil {
		return err
	}
	if isFirst {
		t.first = t.last
	}
	return nil
}

// withChanges returns a tree with those of the changes between two commits that a checkpoint may have.
func (r Replica) withChanges(tree, previous, commit string) (string, error) {
	objects := r.w.objects
	from, err := objects.TreeOf(previous)
	if err != nil {
		return "", err
	}
	to, err := objects.TreeOf(commit)
	if err != nil {
		return "", err
	}
	changes, err := objects.Diff(from, to)
	if err != nil {
		return "", err
	}
	if changes, err = r.w.reader.Sift(changes); err != nil {
		return "", err
	}
	return objects.EditTree(tree, changes)
}

// AdmitCommit brings a commit of the other machine's into the repository, and returns it as it may go on a branch.
func (r Replica) AdmitCommit(ctx context.Context, commit string) (string, error) {
	w := r.w
	inbound := transfer.Inbound{Converter: w.converter, Line: w.line, Notices: w.notices, Restore: w.timeline.restorer.restoreFiles}
	return inbound.Admit(ctx, r.there, commit)
}

// FollowHead makes the other machine's head the session's, until [Worktree.Publish] stores that.
func (r Replica) FollowHead(ctx context.Context, head string) error {
	if head == r.w.line.Head.Commit {
		return nil
	}
	vetted, err := r.AdmitCommit(ctx, head)
	if err != nil {
		return err
	}
	return r.w.line.FollowAgent(ctx, vetted)
}
