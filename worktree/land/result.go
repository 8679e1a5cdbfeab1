package land

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/internal/git"
)

// Result is what a merge or an apply has done to the checkout.
type Result struct {
	Landing
	// Changed is false if the checkout had all of the work already.
	Changed bool
	// Tree is the tree of the commit that a merge has moved the branch to.
	Tree string
	// Files are all that have changed, in the branch or on disk, in order of path.
	Files []File
	// Upstream are the commits of the branch's upstream that have come along, oldest first.
	Upstream []Commit
	// Uncommitted says that the changes which the session began with have been committed.
	Uncommitted bool
	// LeftBehind are the commits below the session's own that the branch lacks, and has not been given.
	LeftBehind []Commit
}

// Source says whose change to a file has come along with a session's work.
type Source string

// The sources of changes other than the session.
const (
	FromUncommitted Source = "uncommitted"
	FromUpstream    Source = "upstream"
)

// File is a file that a landing has changed.
type File struct {
	git.Changed
	// Source is empty for a file that the session has changed.
	Source Source
}

// Commit names a commit for a person.
type Commit struct{ ID, Subject string }

// describe says what moving the branch to merged does. It compares the very trees, so nothing can land unlisted.
func (m *merge) describe(ctx context.Context, merged git.Revision) (landed Result, err error) {
	w := m.work
	landed = Result{Landing: Landing{w.Line.Head.Commit, merged.Commit}, Changed: true, Tree: merged.Tree, Uncommitted: m.bringsUncommitted()}
	var upstream git.Files
	switch m.route {
	case withUpstream:
		if landed.Upstream, err = m.lackedCommits(ctx); err != nil {
			return landed, err
		}
		upstream, err = w.Line.Repo.Objects.Diff(m.ours.Tree, m.since.Tree)
	case replayed:
		landed.LeftBehind, err = m.lackedCommits(ctx)
	}
	if err != nil {
		return landed, err
	}
	own, err := w.Line.Repo.Objects.Diff(w.Line.Bases.Work.Tree, w.Line.Head.Tree)
	if err != nil {
		return landed, err
	}
	uncommitted, err := w.Line.Repo.Objects.Diff(m.since.Tree, w.Line.Bases.Work.Tree)
	if err != nil {
		return landed, err
	}
	changed, err := m.into.ChangedFiles(ctx, m.ours.Tree, merged.Tree)
	for _, c := range changed {
		file := File{Changed: c}
		switch {
		case own.Has(c.Path):
		case uncommitted.Has(c.Path):
			file.Source = FromUncommitted
		case upstream.Has(c.Path):
			file.Source = FromUpstream
		}
		landed.Files = append(landed.Files, file)
	}
	return landed, err
}

// lackedCommits returns the user's commits below the session's work that the branch does not have.
func (m *merge) lackedCommits(ctx context.Context) (commits []Commit, err error) {
	tip := m.work.Line.Bases.Committed.Commit
	if tip == "" {
		return nil, nil
	}
	args := []string{"rev-list", "--reverse", "--no-commit-header", "--format=%H %s", tip}
	if m.ours.Commit != "" {
		args = append(args, "^"+m.ours.Commit)
	}
	lines, err := m.into.Git.Output(ctx, args...)
	for line := range strings.Lines(lines) {
		id, subject, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		commits = append(commits, Commit{id, subject})
	}
	return commits, err
}

// statFiles returns the state of each path below top, which is nil where there is no file.
func statFiles(top string, paths []string) map[string]fs.FileInfo {
	states := map[string]fs.FileInfo{}
	for _, path := range paths {
		states[path] = nil
		if info, err := os.Lstat(filepath.Join(top, path)); err == nil && !info.IsDir() {
			states[path] = info
		}
	}
	return states
}

// addTakenBack lists the files whose uncommitted change the session has taken
// back. The merge has changed those on disk, although no commit differs.
func (l *Result) addTakenBack(before, after map[string]fs.FileInfo) {
	for _, file := range l.Files {
		delete(before, file.Path)
	}
	for path, old := range before {
		file := git.Changed{Path: path}
		switch now := after[path]; {
		case old == nil && now == nil:
		case old == nil:
			file.Status = "added"
		case now == nil:
			file.Status = "deleted"
		case !os.SameFile(old, now) || !old.ModTime().Equal(now.ModTime()) || old.Size() != now.Size() || old.Mode() != now.Mode():
			file.Status = "modified"
		}
		if file.Status != "" {
			l.Files = append(l.Files, File{Changed: file})
		}
	}
	slices.SortFunc(l.Files, func(a, b File) int { return cmp.Compare(a.Path, b.Path) })
}
