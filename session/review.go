package session

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/policy/review"
	"github.com/berth/berth/worktree"
)

// review returns those of the session's changes that deserve a look before they
// are merged: first the secrets, then what has missed its filter, then what would run.
// A path has at most one of each.
func (s *session) review(ctx context.Context) ([]store.Flag, error) {
	if len(s.record.Changed) == 0 && (s.record.InPlace || s.record.Head == s.record.Base) {
		return nil, nil
	}
	flags, err := s.findFlags(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot review the changes: %w", err)
	}
	for i := range flags {
		flags[i].Path = s.client.mask.text(flags[i].Path)
	}
	return flags, nil
}

func (s *session) findFlags(ctx context.Context) ([]store.Flag, error) {
	out, err := s.files.Outgoing(ctx)
	if err != nil {
		return nil, err
	}
	files, err := newContents(ctx, s.repo, out.Versions)
	if err != nil {
		return nil, err
	}
	copied, err := s.loadIncluded()
	if err != nil {
		return nil, err
	}
	secrets, err := secretFlags(out, files, secretFinder{s.client.mask.secrets(), copied}, s.record.Flags)
	if err != nil {
		return nil, err
	}
	unfiltered, err := s.files.Unfiltered(ctx, out.Versions)
	if err != nil {
		return nil, err
	}
	running, err := s.runningFlags(ctx, out.Versions, files)
	return slices.Concat(secrets, sortedFlags(unfiltered), running), err
}

// runningFlags judges the result alone, since no earlier commit is checked out by a merge.
func (s *session) runningFlags(ctx context.Context, versions []worktree.Version, files contents) ([]store.Flag, error) {
	linksBefore, links, err := s.files.Links(ctx)
	if err != nil {
		return nil, err
	}
	programs, err := s.repo.Programs(ctx)
	if err != nil {
		return nil, err
	}
	repo := review.Repo{Hooks: programs.Hooks, GitPrograms: programs.Others, Checks: s.filesOfCheck(), Links: review.NewLinks(links)}
	// A link that has not changed may lead outside now, through one that has.
	reasons, known := repo.Links.Escaping(), review.NewLinks(linksBefore).Escaping()
	maps.DeleteFunc(reasons, func(path, _ string) bool { return known[path] != "" })
	for _, v := range versions {
		if v.Commit != "" {
			break
		}
		finding := repo.Judge(review.Change{Path: v.Path, Deleted: v.Deleted, Link: v.Link, Submodule: v.Submodule})
		holds, err := files.bearOut(finding, v)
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
