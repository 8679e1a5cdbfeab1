package worktree

import (
	"context"
	"fmt"
	"strings"
)

// advice tells a model how to get work of each kind into the result.
var advice = map[omissionKind]string{
	ignoredFile:   "If it belongs in the result, add it with `git add --force`, or change the ignore rule.",
	submoduleFile: "Only changes outside submodules come back.",
	refusedFile:   "If it belongs in the result, mend that.",
	sideBranch:    "If they belong in the result, merge them or switch back before you finish.",
	stash:         "If it belongs in the result, apply it before you finish.",
}

// LeftOut returns the session's work that its branch does not have.
func (w *Worktree) LeftOut() []LeftOut { return w.omitted.list() }

// LeftOutNews tells a model of the work that has been left out since it last heard, if any.
func (w *Worktree) LeftOutNews() string {
	const most = 10
	news := w.omitted.sorted(func(item omission) bool { return !item.ModelKnows })
	var lines []string
	for i, item := range news {
		if i < most {
			lines = append(lines, fmt.Sprintf("%s will not reach the user's branch: %s. %s", shortPath(item.Path), item.Reason, advice[item.Kind]))
		}
		item.ModelKnows = true
		w.omitted.put(item)
	}
	if len(news) > most {
		lines = append(lines, fmt.Sprintf("Nor will %d more.", len(news)-most))
	}
	return strings.Join(lines, "\n")
}

// surveyLeftOut brings the list up to date with a sandbox whose files have all
// just been looked at, copies the work to this machine, and tells the user of what is new.
func (w *Worktree) surveyLeftOut(ctx context.Context, sandbox Sandbox, refused map[string]string) error {
	w.replaceRefused(ctx, sandbox, refused)
	for path := range w.omitted.Writes {
		w.suspects[path] = true
	}
	for _, item := range w.omitted.sorted(func(item omission) bool { return item.Kind == ignoredFile || item.Kind == submoduleFile }) {
		if !item.Detached {
			w.suspects[item.Path] = true
		} else if now, _ := w.objects.lookup(w.last.tree, item.Path); now.id == item.ID {
			w.omitted.drop(item) // the user has put the copy back
		}
	}
	if err := w.examineSuspects(ctx, sandbox); err != nil {
		return err
	}
	if err := w.NoteSideWork(ctx, sandbox); err != nil {
		return err
	}
	w.bundleSideWork(ctx, sandbox)
	for _, item := range w.omitted.sorted(func(item omission) bool { return !item.UserKnows }) {
		w.notifyLeftOut(item.Path, item.Reason)
		item.UserKnows = true
		w.omitted.put(item)
	}
	w.omitted.dirty = w.omitted.dirty || w.omitted.grown
	return w.omitted.save()
}

func (w *Worktree) notifyLeftOut(path, reason string) {
	w.notifyOfFile(fmt.Sprintf("%s is left out of the session's work: %s", shortPath(path), reason))
}

// detachLeftOut is for a sandbox that has just been filled. Left-out work that
// it no longer has was not deleted by the agent, so the copies of that work stay.
func (w *Worktree) detachLeftOut(ctx context.Context, sandbox Sandbox, fresh bool) error {
	items := w.omitted.inSandbox(ignoredFile, submoduleFile, refusedFile, sideBranch, stash)
	if len(items) == 0 {
		return nil
	}
	present := map[string]string{}
	if !fresh {
		if err := w.readFileIDs(ctx, sandbox, items, present); err != nil {
			return err
		}
		found, _ := w.sideWork(ctx, sandbox) // what cannot be found keeps its copy
		for _, item := range found {
			present[item.key()] = item.ID
		}
	}
	for _, item := range items {
		if id, found := present[item.key()]; found && id == item.ID {
			continue
		}
		delete(w.omitted.Writes, item.Path)
		if item.Copy == "" {
			w.omitted.drop(item)
			w.notifyOfFile(shortPath(item.Path) + " was left out of the session's work, and has been lost with the last sandbox")
			continue
		}
		item.Detached = true
		w.omitted.put(item)
	}
	return w.omitted.save()
}
