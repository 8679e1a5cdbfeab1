// Package leftout finds the work in a sandbox that does not reach the session's branch, lists it, and keeps copies of it.
package leftout

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/inside"
	"github.com/berth/berth/worktree/internal/extras"
	"github.com/berth/berth/worktree/internal/lineage"
	"github.com/berth/berth/worktree/internal/notice"
)

// Files is what a tracker must know of a session's files.
type Files interface {
	// Current returns what the next checkpoint will show at a path, or the submodule that the path lies in.
	Current(path string) git.Entry
	// ReplacesHidden reports whether a file at a path would take the place of one that the sparse checkout hides.
	ReplacesHidden(path string) bool
	// Received returns the changes that the sandbox has reported since the last checkpoint.
	Received() git.Files
	// LastTree returns the last checkpoint's tree.
	LastTree() string
	// InUsersFolder reports whether the sandbox's files are the user's own, so that none can be left out.
	InUsersFolder() bool
}

// A Tracker keeps the list of one session's left-out work.
type Tracker struct {
	repo      *git.Repo
	line      *lineage.Line
	files     Files
	extras    *extras.Extras
	notices   *notice.Notices
	omissions *omissionList
	// suspects are the paths that may have left-out work, and are still to be looked at.
	suspects map[string]bool
}

// Open reads the list from a session's folder.
func Open(stateDir string, line *lineage.Line, files Files, extras *extras.Extras, notices *notice.Notices) (*Tracker, error) {
	omissions, err := loadOmissions(stateDir)
	return &Tracker{repo: line.Repo, line: line, files: files, extras: extras, notices: notices, omissions: omissions, suspects: map[string]bool{}}, err
}

// Suspect has a path looked at with the next changes.
func (t *Tracker) Suspect(path string) { t.suspects[path] = true }

// ForgetSuspects is for changes that are no work, such as a setup's.
func (t *Tracker) ForgetSuspects() { clear(t.suspects) }

// NoteChange is told of each file that the sandbox reports as changed.
func (t *Tracker) NoteChange(f change.File) {
	if f.Exists() {
		t.omissions.noteContent(f.Path, f.ID)
	} else if f.Mode == change.Gone && t.omissions.written(f.Path) && !t.omissions.has(f.Path) {
		t.suspects[f.Path] = true // it may only have moved, or come under an ignore rule
	}
}

// Update brings the list up to date after a report of changes. Refused has the paths that no checkpoint can take, each with the reason.
func (t *Tracker) Update(ctx context.Context, sandbox inside.Sandbox, refused map[string]string) error {
	t.addRefused(sandbox, refused)
	for _, item := range t.omissions.inSandbox(ignoredFile, overHiddenFile) { // of which no report tells
		t.suspects[item.Path] = true
	}
	if err := t.examineSuspects(ctx, sandbox); err != nil {
		return err
	}
	return t.omissions.save()
}

// advice tells a model how to get work of each kind into the result.
var advice = map[omissionKind]string{
	ignoredFile:   "If it belongs in the result, add it with `git add --force`, or change the ignore rule.",
	submoduleFile: "Only changes outside submodules come back.",
	refusedFile:   "If it belongs in the result, mend that.",
	overHiddenFile: "Choose another name. To change the hidden file, remove yours and run `git sparse-checkout add` on its folder; " +
		"to replace it unseen, run `git update-index --no-skip-worktree` on it.",
	sideBranch: "If they belong in the result, merge them or switch back before you finish.",
	stash:      "If it belongs in the result, apply it before you finish.",
}

// List returns the session's work that its branch does not have.
func (t *Tracker) List() (list []Item) {
	for _, item := range t.omissions.sorted(func(omission) bool { return true }) {
		out := Item{Path: item.Path, Reason: item.Reason}
		if item.Copy != "" {
			out.Copy = filepath.Join(t.omissions.dir, item.Copy)
		}
		list = append(list, out)
	}
	return list
}

// News tells a model of the work that has been left out since it last heard, if any.
func (t *Tracker) News() string {
	const most = 10
	news := t.omissions.sorted(func(item omission) bool { return !item.ModelKnows })
	var lines []string
	for i, item := range news {
		if i < most {
			lines = append(lines, fmt.Sprintf("%s will not reach the user's branch: %s. %s", notice.Path(item.Path), item.Reason, advice[item.Kind]))
		}
		item.ModelKnows = true
		t.omissions.put(item)
	}
	if len(news) > most {
		lines = append(lines, fmt.Sprintf("Nor will %d more.", len(news)-most))
	}
	return strings.Join(lines, "\n")
}

// Survey brings the list up to date with a sandbox whose files have all
// just been looked at, copies the work to this machine, and tells the user of what is new.
func (t *Tracker) Survey(ctx context.Context, sandbox inside.Sandbox, refused map[string]string) error {
	t.replaceRefused(ctx, sandbox, refused)
	for path := range t.omissions.Writes {
		t.suspects[path] = true
	}
	for _, item := range t.omissions.sorted(func(item omission) bool { return slices.Contains(copiedKinds, item.Kind) }) {
		if !item.Detached {
			t.suspects[item.Path] = true
		} else if now, _ := t.repo.Objects.Lookup(t.files.LastTree(), item.Path); now.ID == item.ID {
			t.omissions.drop(item) // the user has put the copy back
		}
	}
	if err := t.examineSuspects(ctx, sandbox); err != nil {
		return err
	}
	if err := t.NoteSideWork(ctx, sandbox); err != nil {
		return err
	}
	t.bundleSideWork(ctx, sandbox)
	for _, item := range t.omissions.sorted(func(item omission) bool { return !item.UserKnows }) {
		t.notices.LeftOut(item.Path, item.Reason)
		item.UserKnows = true
		t.omissions.put(item)
	}
	t.omissions.dirty = t.omissions.dirty || t.omissions.grown
	return t.omissions.save()
}

// Detach is for a sandbox that has just been filled. Left-out work that
// it no longer has was not deleted by the agent, so the copies of that work stay.
func (t *Tracker) Detach(ctx context.Context, sandbox inside.Sandbox, fresh bool) error {
	items := t.omissions.inSandbox(ignoredFile, submoduleFile, overHiddenFile, refusedFile, sideBranch, stash)
	if len(items) == 0 {
		return nil
	}
	present := map[string]string{}
	if !fresh {
		if err := t.readFileIDs(ctx, sandbox, items, present); err != nil {
			return err
		}
		found, _ := t.sideWork(ctx, sandbox) // what cannot be found keeps its copy
		for _, item := range found {
			present[item.key()] = item.ID
		}
	}
	for _, item := range items {
		if id, found := present[item.key()]; found && id == item.ID {
			continue
		}
		delete(t.omissions.Writes, item.Path)
		if item.Copy == "" {
			t.omissions.drop(item)
			t.notices.AboutFile(notice.Path(item.Path) + " was left out of the session's work, and has been lost with the last sandbox")
			continue
		}
		item.Detached = true
		t.omissions.put(item)
	}
	return t.omissions.save()
}
