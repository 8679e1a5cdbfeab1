// Package worktree is all of Berth's git: a session's checkpoints, worktree
// and branch, and bringing its work into the user's checkout.
//
// The host never runs git with the agent's files as its working tree. Files
// arrive as bytes, are checked, and are written to the repository as objects.
// Filters run only in the user's checkout, as the user has set them up.
package worktree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/berth/berth/backends/change"
)

// Reason says what made a checkpoint.
type Reason string

// The reasons for a checkpoint.
const (
	Start Reason = "start"
	Setup Reason = "setup"
	// Work is a change made in the sandbox.
	Work Reason = "work"
	// Child is a subagent's work, merged into the sandbox. Steps is that of a pipeline.
	Child Reason = "child"
	Steps Reason = "steps"
	// Edit is a change that the user made by hand.
	Edit Reason = "edit"
	Undo Reason = "undo"
)

// Checkpoint is the exact bytes of a session's files at one time.
type Checkpoint struct {
	Commit string
	Reason Reason
	// Paths are those that differ from the checkpoint before.
	Paths []string
}

// Options describe one session's files.
type Options struct {
	// ID names the session's branch and refs.
	ID string
	// Dir is the worktree, or with InPlace the user's own folder.
	Dir string
	// InPlace says that the work goes to Dir itself. There is no branch then.
	InPlace bool
	// Hidden puts off writing the worktree until Reveal, since a child's work is mostly merged unseen.
	Hidden bool
	// Secret are paths that are no part of the user's folder, wherever they lie.
	Secret []string
	// StateDir is an existing folder for the package's own notes on the session.
	StateDir string

	Base Base
	// Exact, if set, is the checkpoint of another session that Base was made of. The files start with its very bytes.
	Exact string
	// First and Last are the commits of the checkpoints that Save was given, if any.
	First, Last string

	// Save records a checkpoint. Nothing is overwritten before it has returned.
	Save func(Checkpoint) error
	// Notify tells the user of something that was left out or left alone.
	Notify func(string)
}

// Sandbox is the part of a sandbox that files and commits pass through.
// Nothing that comes from it is trusted.
type Sandbox struct {
	Workspace change.Files
	// GitDir is the private git directory, or nil.
	GitDir change.Files
	// Foreign are paths in the workspace that are no part of it.
	Foreign []string

	// Packs is the object folder that GitDir borrows from, at PacksPath in the sandbox.
	// It may be nil if GitDir is. Shelf is nil if the sandbox shares no packs with others.
	Packs     change.Files
	PacksPath string
	Shelf     Shelf
	// PackDir is the folder behind Packs, for a sandbox on this machine, which gets the whole history.
	PackDir string
	// Any other is sent Depth commits, or all for zero, and Unpack writes a tree
	// from those into the workspace. Far says that bytes cost more than time.
	Unpack func(ctx context.Context, tree string) error
	Depth  int
	Far    bool

	// Shell runs a line at the top of the workspace, and fails if that does.
	Shell func(ctx context.Context, line string, stdout io.Writer) error
}

// Worktree is one session's files and history. It serves one goroutine at a time.
type Worktree struct {
	repo    *Repo
	objects *objects
	options Options
	refs    refWriter
	mirror  *mirror // nil when the session works in place

	base, first, last revision
	// head is the newest commit of the session's result.
	head revision
	// bases are the commits that the work counts from.
	bases bases
	// saved is the head and the bases as the session's refs have them.
	saved struct {
		head  revision
		bases bases
	}
	// cleaned is the last tree of exact bytes that was made into one for a commit.
	cleaned struct{ from, to string }
	// filled says that the sandbox reports its changes since Fill.
	filled bool
	// seeded is the head that the sandbox's git directory was given.
	seeded string
	// lent says that the sandbox works in the session's folder, and not on a copy.
	lent bool

	// usersFiles are the user's own files in the worktree, at the time that it was lent.
	usersFiles []string

	received report
	omitted  *omissions
	// suspects are the paths that may have left-out work, and are still to be looked at.
	suspects map[string]bool
	// refused has the paths that the latest look at a folder could not take, each with the reason.
	refused map[string]string

	extras   extras
	smudged  smudged
	notified map[string]bool
	// fileNotices counts the notices about single files.
	fileNotices int
}

// Open returns a session's worktree, and changes nothing. The caller closes it.
func Open(ctx context.Context, repo *Repo, options Options) (*Worktree, error) {
	w := &Worktree{repo: repo, objects: repo.objects, options: options, refs: refWriter{git: repo.git}, notified: map[string]bool{}}
	w.suspects, w.refused = map[string]bool{}, map[string]string{}
	w.smudged.parent = options.StateDir
	head := options.Base.Commit
	if options.First != "" {
		if saved := repo.commit(ctx, w.ref("head")); saved != "" {
			head = saved
		}
	}
	var errs [7]error
	w.base, errs[0] = w.objects.revision(options.Base.Commit)
	w.first, errs[1] = w.objects.revision(options.First)
	w.last, errs[2] = w.objects.revision(options.Last)
	w.head, errs[3] = w.objects.revision(head)
	w.extras, errs[4] = loadExtras(options.StateDir)
	w.bases, errs[5] = w.loadBases(ctx)
	w.omitted, errs[6] = loadOmissions(options.StateDir)
	w.saved.head = w.head
	w.saved.bases = w.bases
	if !options.InPlace {
		w.mirror = newMirror(w)
	}
	return w, errors.Join(errs[:]...)
}

// Close stops what runs in the background, and removes temporary files.
func (w *Worktree) Close() error {
	w.refs.close()
	return errors.Join(w.mirror.close(), w.smudged.remove())
}

// Head returns the newest commit of the session's result.
// In place, where there is no branch, that is the last checkpoint.
func (w *Worktree) Head() string {
	if w.options.InPlace && w.last.tree != w.first.tree {
		return w.last.commit
	}
	return w.head.commit
}

// Path returns the worktree's folder, or nothing if there is none.
func (w *Worktree) Path() string {
	if w.mirror == nil || !w.mirror.present() {
		return ""
	}
	return w.options.Dir
}

// notify says a thing once.
func (w *Worktree) notify(text string) {
	if !w.notified[text] {
		w.notified[text] = true
		w.options.Notify(text)
	}
}

// notifyOfFile is notify for a notice about a single file. There may be thousands of those, so only the first few are given.
func (w *Worktree) notifyOfFile(text string) {
	const most = 20
	switch {
	case w.notified[text]:
	case w.fileNotices < most:
		w.fileNotices++
		w.notify(text)
	default:
		w.notify(fmt.Sprintf("there are more notices about single files; `berth show --json %s` lists all that is left out", w.options.ID))
	}
}

// replaceFile writes a file of the package's own in one step.
func replaceFile(path string, content []byte) error {
	if err := os.WriteFile(path+".new", content, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
