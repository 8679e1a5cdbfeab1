package worktree

import (
	"context"
	"slices"

	"github.com/berth/berth/internal/git"
)

// Messages reads and changes the messages of a session's own commits.
type Messages struct{ *timeline }

// Messages returns that view of the session.
func (w *Worktree) Messages() Messages { return Messages{w.timeline} }

// A Message is that of one commit.
type Message struct{ Commit, Text string }

// After returns the messages of the session's commits that none of the given commits has, oldest first. It leaves out merges.
func (m Messages) After(ctx context.Context, commits ...string) ([]Message, error) {
	known := slices.DeleteFunc(slices.Clone(commits), func(id string) bool { return id == "" || !m.repo.HasCommit(id) })
	ids, err := m.repo.CommitsBetween(ctx, m.line.Head.Commit, append(known, m.line.Bases.Work.Commit, m.line.Start.Commit), "--no-merges")
	if err != nil {
		return nil, err
	}
	var messages []Message
	for _, id := range ids {
		commit, err := m.objects.ReadCommit(id)
		if err != nil {
			return nil, err
		}
		messages = append(messages, Message{id, commit.Message})
	}
	return messages, nil
}

// Base returns the revision that the session's own commits sit on.
func (m Messages) Base() git.Revision { return m.line.Bases.Work }

// Uncommitted returns the paths in which the last checkpoint differs from the session's head.
func (m Messages) Uncommitted(ctx context.Context) ([]string, error) {
	_, tree, err := m.result(ctx)
	if err != nil {
		return nil, err
	}
	changes, err := m.objects.Diff(m.line.Head.Tree, tree)
	return changes.Paths(), err
}

// Reword gives commits other messages, by id. The message for the empty id commits the uncommitted changes.
// Only the head in memory moves, so a running sandbox must be filled again, and [Worktree.Publish] must follow.
func (m Messages) Reword(ctx context.Context, messages map[string]string) error {
	head := m.line.Head
	ids, err := m.repo.CommitsBetween(ctx, head.Commit, []string{m.line.Bases.Work.Commit}, "--topo-order")
	if err != nil {
		return err
	}
	renewed := map[string]string{}
	for _, id := range ids {
		commit, err := m.objects.ReadCommit(id)
		if err != nil {
			return err
		}
		if commit, changed := reworded(commit, messages[id], renewed); changed {
			if renewed[id], err = m.repo.Recommit(commit); err != nil {
				return err
			}
		}
	}
	if id := renewed[head.Commit]; id != "" {
		head.Commit = id
	}
	if message := messages[""]; message != "" {
		if head, err = m.commitResult(ctx, head, func([]string) string { return message }); err != nil {
			return err
		}
	}
	m.line.Head = head
	return nil
}

// reworded returns a commit with another message, unless that is empty, and on the renewed versions of its parents.
func reworded(commit git.Commit, message string, renewed map[string]string) (_ git.Commit, changed bool) {
	if message != "" {
		commit.Message = message
		changed = true
	}
	commit.Parents = slices.Clone(commit.Parents)
	for i, parent := range commit.Parents {
		if renewed[parent] != "" {
			commit.Parents[i] = renewed[parent]
			changed = true
		}
	}
	return commit, changed
}

// commitResult returns a commit on head with the last checkpoint's files, or head itself if that has them. Word gets the changed paths.
func (t *timeline) commitResult(ctx context.Context, head git.Revision, word func(paths []string) string) (git.Revision, error) {
	_, tree, err := t.result(ctx)
	if err != nil || tree == head.Tree {
		return head, err
	}
	changes, err := t.objects.Diff(head.Tree, tree)
	if err != nil {
		return head, err
	}
	commit, err := t.repo.CommitAsUser(tree, word(changes.Paths()), head.Commit)
	return git.Revision{Commit: commit, Tree: tree}, err
}
