// Package transfer gives git in a sandbox the history that it needs, and brings the agent's commits back.
package transfer

import (
	"context"
	"strings"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/inside"
	"github.com/berth/berth/worktree/internal/extras"
	"github.com/berth/berth/worktree/internal/lineage"
	"github.com/berth/berth/worktree/internal/restore"
	"github.com/berth/berth/worktree/internal/sparse"
)

// Outbound sends one session's history to its sandbox.
type Outbound struct {
	Repo   *git.Repo
	Line   *lineage.Line
	Extras *extras.Extras
	Writer *restore.Writer
	// StateDir is the session's folder, in which packs are made.
	StateDir string
	// Tree has those of the last checkpoint's files that View shows.
	Tree string
	View *sparse.View
	// InPlace says that the work goes to the user's own folder. Lent says that the sandbox works in the session's folder, and not on a copy.
	InPlace, Lent bool
	// UsersBase says that the session's base is no snapshot, and no work of its parent.
	UsersBase bool

	// submodule is set if Repo is the user's clone of a submodule, and Line its recorded commit.
	submodule *submodule
}

// Offer gives git in the sandbox a child's branch to look at. It needs no git there.
func (o *Outbound) Offer(ctx context.Context, sandbox inside.Sandbox, child *lineage.Line) error {
	// The sandbox was filled from the head that was last published, or from the base.
	had := map[string]bool{o.Line.Start.Commit: true, o.Line.Saved().Commit: true}
	if sandbox.PackDir != "" {
		have, err := readNotes(ctx, sandbox.Packs.Changes)
		if err != nil {
			return err
		}
		had = have.roots()
	}
	sandbox.PackDir = "" // these packs go through the stream, into the git directory
	p, err := newPacker(o.Repo, o.StateDir, sandbox)
	if err != nil {
		return err
	}
	defer p.remove()
	if err := p.list(ctx, withHistory([]string{child.Head.Commit}, had)); err != nil {
		return err
	}
	packs, err := p.pack(ctx)
	if err != nil {
		return err
	}
	branch := textFile(child.BranchRef(), child.Head.Commit+"\n")
	return apply(ctx, sandbox.GitDir, append(p.files(packs, "objects/", nil), branch)...)
}

// apply writes and removes files in a folder of the sandbox, in order and in one call.
func apply(ctx context.Context, folder change.Files, files ...change.Source) error {
	return folder.Apply(ctx, func(visit change.Visit) error {
		for _, file := range files {
			if err := file(visit); err != nil {
				return err
			}
		}
		return nil
	})
}

func textFile(path, text string) change.Source {
	return func(visit change.Visit) error {
		return visit(change.File{Path: path, Mode: change.Regular}, strings.NewReader(text))
	}
}

func removal(path string) change.Source {
	return func(visit change.Visit) error { return visit(change.File{Path: path}, strings.NewReader("")) }
}
