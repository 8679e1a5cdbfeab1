// Package worktree keeps a session's files: its checkpoints, its worktree and its branch.
//
// The host never runs git with the agent's files as its working tree. Files
// arrive as bytes, are checked, and are written as objects to a store in the
// session's own folder. The user's repository gets only what the branch holds.
// Filters run only in the user's checkout, as the user has set them up.
package worktree

import (
	"errors"
	"path/filepath"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/internal/convert"
	"github.com/berth/berth/worktree/internal/extras"
	"github.com/berth/berth/worktree/internal/intake"
	"github.com/berth/berth/worktree/internal/leftout"
	"github.com/berth/berth/worktree/internal/lineage"
	"github.com/berth/berth/worktree/internal/mirror"
	"github.com/berth/berth/worktree/internal/notice"
	"github.com/berth/berth/worktree/internal/restore"
	"github.com/berth/berth/worktree/internal/sparse"
	"github.com/berth/berth/worktree/internal/twins"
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
	// Sync is the user's own commits and edits, which the session's work has been put on top of.
	Sync Reason = "sync"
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
	// Branchless keeps the work off any branch, since it may hold conflict markers.
	Branchless bool
	// Secret are paths that are no part of the user's folder, wherever they lie.
	Secret []string
	// StateDir is an existing folder for the package's own notes on the session.
	StateDir string

	Base Base
	// First and Last are the commits of the checkpoints that Save was given, if any.
	First, Last string

	// IsSnapshot reports whether a subject is that of a commit which Berth has made of the user's uncommitted changes.
	// Without it, a rebase does not bring along the work that a fork has inherited.
	IsSnapshot func(subject string) bool
	// Save records a checkpoint. Nothing is overwritten before it has returned.
	Save func(Checkpoint) error
	// Notify tells the user of something that was left out or left alone.
	Notify func(string)
	// Secrets is needed only for [Worktree.RestorePlaceholders].
	Secrets Secrets
}

// The folders in [Options.StateDir] that may be large.
const (
	// CheckpointsFolder is the object store that has the checkpoints.
	CheckpointsFolder = "objects"
	// LeftOutFolder has the copies of left-out work.
	LeftOutFolder = leftout.Folder
)

// Worktree is one session's files and history. It serves one goroutine at a time.
type Worktree struct {
	*kit
	timeline *timeline
	branch   *branch
	reports  *reports

	// seeded is the head that Fill has given the sandbox's git directory. Once it is set, the sandbox reports its changes.
	seeded string
}

// A kit has the parts that a worktree's timeline, branch and reports all work with.
type kit struct {
	options Options
	repo    *git.Repo
	objects *git.Objects
	line    *lineage.Line
	extras  *extras.Extras
	view    *sparse.View
	notices *notice.Notices

	scratch   *git.Scratch
	twins     *twins.Finder
	converter *convert.Converter
	reader    *intake.Reader
	writer    *restore.Writer
	mirror    *mirror.Mirror // nil when the session works in place
}

// ErrCheckpointsLost is returned by Open for a session whose object store has been deleted. [Worktree.Rebuild] mends such a session.
var ErrCheckpointsLost = errors.New("its checkpoints have been deleted")

// Open returns a session's worktree, and changes nothing in the repository. From then on
// repo reads and writes the session's object store, so no other session may use it. The caller closes the worktree.
func Open(repo *git.Repo, options Options) (*Worktree, error) {
	k, err := newKit(repo, options)
	if err != nil {
		return nil, err
	}
	t := &timeline{kit: k}
	t.restorer = &restorer{timeline: t, secrets: options.Secrets}
	if t.first, err = k.objects.Revision(options.First); err == nil {
		t.last, err = k.objects.Revision(options.Last)
	}
	if err == nil && t.last != t.first {
		err = k.line.FinishMove(t.last.Commit)
	}
	if errors.Is(err, git.ErrMissing) {
		return nil, ErrCheckpointsLost
	} else if err != nil {
		return nil, err
	}
	r := &reports{timeline: t}
	if r.leftOut, err = leftout.Open(options.StateDir, k.line, r, k.extras, k.notices); err != nil {
		return nil, err
	}
	k.reader.InSubmodule = r.leftOut.Suspect
	k.view.Refused = r.leftOut.Suspect
	return &Worktree{kit: k, timeline: t, branch: &branch{t}, reports: r}, nil
}

func newKit(repo *git.Repo, options Options) (k *kit, err error) {
	if err := repo.UseStore(filepath.Join(options.StateDir, CheckpointsFolder)); err != nil {
		return nil, err
	}
	k = &kit{options: options, repo: repo, objects: repo.Objects, notices: notice.New(options.ID, options.Notify)}
	start, err := k.objects.Revision(options.Base.Commit)
	if err != nil {
		return nil, err
	}
	k.line = &lineage.Line{Repo: repo, ID: options.ID, Start: start, Snapshot: options.Base.Snapshot, StartBranch: options.Base.Branch}
	if err := k.line.Load(); err != nil {
		return nil, err
	}
	if k.extras, err = extras.Load(options.StateDir); err != nil {
		return nil, err
	}
	if k.view, err = sparse.Load(options.StateDir, k.objects); err != nil {
		return nil, err
	}
	k.scratch = &git.Scratch{Parent: options.StateDir}
	k.twins = &twins.Finder{Objects: k.objects}
	k.converter = &convert.Converter{Repo: repo, Extras: k.extras, View: k.view, Scratch: k.scratch, Base: start.Tree}
	k.reader = &intake.Reader{Objects: k.objects, Extras: k.extras, Notices: k.notices}
	k.writer = &restore.Writer{Repo: repo, Extras: k.extras, Scratch: k.scratch, Twins: k.twins, Notices: k.notices, Base: start.Tree}
	if !options.InPlace {
		k.mirror = mirror.Open(mirror.Options{
			Repo: repo, Dir: options.Dir, StateDir: options.StateDir, Base: start.Commit, Reader: k.reader, Writer: k.writer,
			Extras: k.extras, View: k.view,
		})
	}
	return k, nil
}

// BranchName returns the name of a session's branch.
func BranchName(id string) string { return lineage.BranchName(id) }

// HasSession reports whether a repository has the ref that pins a session's base.
func HasSession(repo *git.Repo, id string) bool { return lineage.IsPinned(repo, id) }

// Close stops what runs in the background, and removes temporary files.
func (w *Worktree) Close() error {
	return errors.Join(w.mirror.Close(), w.scratch.Remove())
}

// Head returns the newest commit of the session's result.
// In place, where there is no branch, that is the last checkpoint.
func (w *Worktree) Head() string {
	if w.options.InPlace && w.timeline.last.Tree != w.timeline.first.Tree {
		return w.timeline.last.Commit
	}
	return w.line.Head.Commit
}

// Path returns the worktree's folder, or nothing if there is none.
func (w *Worktree) Path() string {
	if w.mirror == nil || !w.mirror.Exists() {
		return ""
	}
	return w.options.Dir
}
