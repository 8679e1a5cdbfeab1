package push

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/berth/berth/internal/git"
)

// A Version is a file as an outgoing commit adds, changes or deletes it.
type Version struct {
	Commit Commit
	Path   string
	// Blob is the file's content, unless it is deleted. Before is the content at that path in the commit's first parent, if any.
	Blob, Before string
	// Moved says that the first parent has the same content, under a path that the commit has changed.
	Moved bool
	// Link says that the file is a symbolic link.
	Link bool
	// LFS and LFSBefore are the files on this machine that those blobs stand for, where they are LFS pointers.
	LFS, LFSBefore string

	pointer bool
}

func (w *Work) findVersions(ctx context.Context, plan *Plan) error {
	for _, commit := range plan.Outgoing {
		versions, err := versionsIn(w.repo.Objects, commit)
		if err != nil {
			return err
		}
		for _, version := range versions {
			if version.Blob == "" {
				plan.Removed = append(plan.Removed, version)
			} else {
				plan.Versions = append(plan.Versions, version)
			}
		}
	}
	return w.findLFS(ctx, plan.Versions)
}

// versionsIn returns the files in which a commit differs from all of its parents.
func versionsIn(objects *git.Objects, commit Commit) (versions []Version, err error) {
	c, err := objects.ReadCommit(commit.ID)
	if err != nil {
		return nil, err
	}
	first, err := objects.Revision(c.FirstParent())
	if err != nil {
		return nil, err
	}
	changes, err := objects.Diff(first.Tree, c.Tree)
	if err != nil {
		return nil, err
	}
	before, err := objects.LookupAll(first.Tree, changes.Paths())
	if err != nil {
		return nil, err
	}
	old := map[string]bool{}
	for _, file := range before {
		old[file.ID] = true
	}
	for _, parent := range c.Parents[min(1, len(c.Parents)):] {
		tree, err := objects.TreeOf(parent)
		if err != nil {
			return nil, err
		}
		merged, err := objects.LookupAll(tree, changes.Paths())
		if err != nil {
			return nil, err
		}
		changes = changes.Filter(func(path string, file git.Entry) bool { return merged[path] != file })
	}
	for _, path := range changes.Paths() {
		file := changes[path]
		if file.ID != "" && !file.IsFile() && file.Mode != git.ModeSymlink {
			continue
		}
		version := Version{Commit: commit, Path: path, Blob: file.ID, Moved: old[file.ID], Link: file.Mode == git.ModeSymlink}
		if before[path].IsFile() {
			version.Before = before[path].ID
		}
		versions = append(versions, version)
	}
	return versions, nil
}

// findLFS notes which versions are LFS pointers, and where their content is.
func (w *Work) findLFS(ctx context.Context, versions []Version) error {
	const longestPointer = 1024
	var blobs []string
	for _, version := range versions {
		if !version.Moved {
			blobs = append(blobs, version.Blob, version.Before)
		}
	}
	slices.Sort(blobs)
	blobs = slices.DeleteFunc(slices.Compact(blobs), func(id string) bool { return id == "" })
	sizes, err := w.repo.Sizes(ctx, blobs)
	if err != nil {
		return err
	}
	blobs = slices.DeleteFunc(blobs, func(id string) bool { return sizes[id] > longestPointer })
	pointer := regexp.MustCompile(`(?s)\Aversion \S+\n.*oid sha256:([0-9a-f]{64})\n`)
	contents := map[string]string{}
	err = w.repo.Objects.ReadStarts(blobs, longestPointer, func(i int, text string) {
		if match := pointer.FindStringSubmatch(text); match != nil {
			contents[blobs[i]] = match[1]
		}
	})
	if err != nil || len(contents) == 0 {
		return err
	}
	store := w.lfsStore(ctx)
	fileOf := func(blob string) string {
		id := contents[blob]
		if id == "" || store == "" {
			return ""
		}
		return filepath.Join(store, id[:2], id[2:4], id)
	}
	for i, version := range versions {
		versions[i].pointer = contents[version.Blob] != ""
		versions[i].LFS = fileOf(version.Blob)
		versions[i].LFSBefore = fileOf(version.Before)
	}
	return nil
}

// lfsStore returns the folder in which git-lfs keeps content, or nothing if git-lfs is not installed.
func (w *Work) lfsStore(ctx context.Context) string {
	settings, _ := w.git.Query(ctx, "lfs", "env")
	_, rest, _ := strings.Cut(settings, "\nLocalMediaDir=")
	store, _, _ := strings.Cut(rest, "\n")
	return store
}

// uploadLFS does the work of the pre-push hook that git-lfs installs.
func (w *Work) uploadLFS(ctx context.Context, plan *Plan) error {
	first := slices.IndexFunc(plan.Versions, func(v Version) bool { return v.pointer })
	if first < 0 {
		return nil
	}
	if plan.Versions[first].LFS == "" {
		w.options.Notify("the commits have LFS pointers, but git-lfs is not installed, so no content was uploaded for them")
		return nil
	}
	// git-lfs names the files that it lacks on its standard output.
	output, err := w.online().WithEnv("GIT_LFS_FORCE_PROGRESS=1").Output(ctx, "lfs", "push", "--", w.Remote.argument, plan.Tip)
	const failure = "cannot upload the LFS content, so nothing was pushed"
	if errors.Is(err, git.ErrStalled) {
		return stallError(err, failure)
	}
	if err != nil {
		return withoutPasswords(fmt.Errorf("%w\n%.2000s", err, git.WithoutProgress(output)), failure).
			Hint("where content is missing, `git lfs fetch --all` gets your own, and squashing %s drops what only the sandbox had", w.line.Branch())
	}
	return nil
}
