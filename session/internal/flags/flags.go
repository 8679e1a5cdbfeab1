// Package flags finds the changes of a session that deserve a look before they are merged.
// It reads the files, and leaves the rules to policy/review and policy/secret.
package flags

import (
	"context"
	"maps"
	"slices"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/included"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/policy/review"
	"github.com/berth/berth/policy/secret"
	"github.com/berth/berth/worktree"
)

// Work is what is to be reviewed.
type Work struct {
	Record  store.Session
	Repo    *git.Repo
	Review  *worktree.Review
	Secrets *secret.Masker
	// Included is what is known of the ignored files that the sandbox was given.
	Included included.Found
	// Settings are the checkout's own.
	Settings config.Repo
}

// Find returns the flags: first on secrets, then on files that have missed their filter, then on files that would run,
// and last those that are [Raised].
// A path has at most one flag of each kind.
func Find(ctx context.Context, w Work) ([]store.Flag, error) {
	out, err := w.Review.Outgoing(ctx)
	if err != nil {
		return nil, err
	}
	files, err := newContents(ctx, w.Repo, out.Versions)
	if err != nil {
		return nil, err
	}
	secrets, err := w.secretFlags(out, files)
	if err != nil {
		return nil, err
	}
	unfiltered, err := w.Review.Unfiltered(ctx, out.Versions)
	if err != nil {
		return nil, err
	}
	running, err := w.runningFlags(ctx, out.Versions, files)
	return slices.Concat(secrets, sortedFlags(unfiltered), running, Raised(ctx, w.Repo, w.Record)), err
}

// runningFlags judges the result alone, since no earlier commit is checked out by a merge.
func (w Work) runningFlags(ctx context.Context, versions []worktree.Version, files contents) ([]store.Flag, error) {
	linksBefore, links, err := w.Review.Links()
	if err != nil {
		return nil, err
	}
	programs, err := w.Repo.Programs(ctx)
	if err != nil {
		return nil, err
	}
	repo := review.Repo{Hooks: programs.Hooks, GitPrograms: programs.Others, Checks: w.filesOfCheck(), Links: review.NewLinks(links)}
	// A link that has not changed may lead outside now, through one that has.
	reasons, known := repo.Links.Escaping(), review.NewLinks(linksBefore).Escaping()
	maps.DeleteFunc(reasons, func(path, _ string) bool { return known[path] != "" })
	for _, v := range versions {
		if v.Commit != "" {
			break
		}
		finding := repo.Judge(review.Change{Path: v.Path, Deleted: v.Deleted, Link: v.Link, Submodule: v.Submodule})
		holds, err := files.confirm(finding, v)
		if err != nil {
			return nil, err
		}
		if holds {
			reasons[v.Path] = finding.Reason
		}
	}
	return sortedFlags(reasons), nil
}

func sortedFlags(reasons map[string]string) (flags []store.Flag) {
	for _, path := range slices.Sorted(maps.Keys(reasons)) {
		flags = append(flags, store.Flag{Path: path, Reason: reasons[path]})
	}
	return flags
}

// filesOfCheck returns the files that the session's check runs, as they were before its work. The preparation, the setup and the services run before it.
func (w Work) filesOfCheck() (paths []string) {
	const longest = 1 << 20
	r := w.Record
	if len(r.Check.Lines) == 0 {
		return nil
	}
	read := func(path string) string {
		text, _ := w.Repo.ReadFile(r.WorkBase, path, longest)
		return text
	}
	before := store.Script{Lines: slices.Concat(r.Prepare.Lines, w.Settings.Prepare), AtTop: true}
	for _, service := range w.Settings.Services {
		before.Lines = append(before.Lines, service.Run, service.Ready)
	}
	for _, script := range []store.Script{before, r.Setup, r.Check} {
		dir := r.Dir
		if script.AtTop {
			dir = ""
		}
		paths = append(paths, review.CheckFiles(script.Lines, dir, read)...)
	}
	return paths
}

// OfOwnWork returns a record's flags, without those on files that only the user's uncommitted changes have.
func OfOwnWork(r store.Session) []store.Flag {
	usersOnly := map[string]bool{}
	for _, file := range r.BeganWith {
		usersOnly[file.Path] = true
	}
	for _, file := range r.Changed {
		delete(usersOnly, file.Path)
	}
	return slices.DeleteFunc(slices.Clone(r.Flags), func(flag store.Flag) bool { return usersOnly[flag.Path] })
}
