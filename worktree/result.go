package worktree

import (
	"context"
	"strconv"
	"strings"

	"github.com/berth/berth/internal/git"
)

// result returns the trees before and after the session's work, as git would commit them.
func (t *timeline) result(ctx context.Context) (from, to string, err error) {
	if t.options.InPlace && t.first.Commit != "" {
		return t.first.Tree, t.last.Tree, nil
	}
	if !t.isCleaned() {
		to, err := t.cleanTree(ctx)
		if err != nil {
			return "", "", err
		}
		t.cleaned = cleaning{from: t.last.Tree, to: to, bases: t.line.Bases}
	}
	return t.line.Bases.Work.Tree, t.cleaned.to, nil
}

func (t *timeline) isCleaned() bool {
	return t.cleaned.from == t.last.Tree && t.cleaned.bases == t.line.Bases
}

// cleanTree returns the base with the changes of all checkpoints, as `git add` would store them.
func (t *timeline) cleanTree(ctx context.Context) (string, error) {
	changes, err := t.ownChanges()
	if err != nil {
		return "", err
	}
	// A hidden file that has come with a commit is as git stores it already.
	toClean := changes.Filter(func(path string, i git.Entry) bool { return !t.view.HidesCommitted(t.line.Head.Tree, path, i) })
	attrs, err := t.repo.AttributesIn(ctx, t.last.Tree, toClean)
	if err != nil {
		return "", err
	}
	for path, i := range toClean {
		if !i.IsFile() || i.ID == t.extras.StandIns[path].Blob || t.line.CameWithRebase(path, i) {
			continue
		}
		if changes[path], err = t.converter.Clean(ctx, path, i, attrs[path]); err != nil {
			return "", err
		}
	}
	return t.objects.EditTree(t.line.Start.Tree, t.converter.Precomposed(changes, t.last.Tree))
}

// ownChanges returns the exact bytes that the session has changed since its first checkpoint.
// What a setup has written is among them only if the user has committed the same.
func (t *timeline) ownChanges() (git.Files, error) {
	changes, err := t.objects.Diff(t.first.Tree, t.last.Tree)
	if err != nil {
		return nil, err
	}
	for path, now := range changes {
		if !t.extras.FromSetup(path, now) {
			continue
		}
		committed, err := t.objects.Lookup(t.line.Head.Tree, path)
		if err != nil {
			return nil, err
		}
		if committed.Leaf() == now {
			continue
		}
		first, err := t.objects.Lookup(t.first.Tree, path)
		if err != nil {
			return nil, err
		}
		if changes[path] = t.extras.WithoutSetup(path, now); changes[path] == first.Leaf() {
			delete(changes, path)
		}
	}
	return changes, nil
}

// Touched has a line for each file that the session has changed. It starts no program.
func (w *Worktree) Touched() (lines []string) {
	t := w.timeline
	changes, _ := t.ownChanges() // the next checkpoint reports a failure
	for _, path := range changes.Paths() {
		status := "modified"
		if before, _ := t.objects.Lookup(t.first.Tree, path); !changes[path].Exists() {
			status = "deleted"
		} else if !before.Leaf().Exists() {
			status = "added"
		}
		lines = append(lines, status+" "+strconv.Quote(path))
	}
	return lines
}

// filteredPairs returns the text from which git in the sandbox knows filtered files: a line with the id of each filtered file's content, and that of its blob.
func (t *timeline) filteredPairs(ctx context.Context) string {
	if len(t.repo.CustomFilters()) == 0 {
		return ""
	}
	var pairs strings.Builder
	for _, file := range t.extras.StandIns {
		pairs.WriteString(file.Content + " " + file.Blob + "\n")
	}
	// After a failure, git in the sandbox only shows more files as changed. The end of the turn reports it.
	if _, stored, err := t.result(ctx); err == nil {
		contents, _ := t.objects.Diff(stored, t.last.Tree)
		blobs, _ := t.objects.Diff(t.last.Tree, stored)
		for path, content := range contents {
			pairs.WriteString(content.ID + " " + blobs[path].ID + "\n")
		}
	}
	return pairs.String() + "\n"
}
