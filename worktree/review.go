package worktree

import (
	"context"

	"github.com/berth/berth/internal/git"
)

// A Review reads what a merge would bring into the user's repository, so that risky changes can be flagged.
type Review struct {
	*timeline
	// from and to are the trees before and after the work, with the uncommitted changes that a merge would bring along.
	from, to string
}

// Review returns a view of the session's work, up to its last checkpoint.
func (w *Worktree) Review(ctx context.Context) (*Review, error) {
	from, to, err := w.timeline.result(ctx)
	if !w.options.InPlace {
		from = w.line.Bases.LandsAfter().Tree
	}
	return &Review{w.timeline, from, to}, err
}

// Version is a file as a session leaves it, or as one of its commits has it.
type Version struct {
	Path string
	// Blob is its content, and Before that of the path at the base. Either is empty where there is no file,
	// or where a sparse, partial clone has not downloaded the content.
	Blob, Before string
	// Deleted, Link and Submodule are for what is no file.
	Deleted, Link, Submodule bool
	// Moved says that the base has the same content, under a path that has changed.
	Moved bool
	// Commit is set if only the history has this version.
	Commit string
}

// Outgoing is all that a merge would bring into the user's repository.
type Outgoing struct {
	// Versions has the result first, by path, and then the history.
	Versions []Version
	// Messages are those of the commits, by their ids.
	Messages map[string]string
}

// Outgoing lists every version of a file, and every commit message, that a merge would bring.
func (r *Review) Outgoing(ctx context.Context) (out Outgoing, err error) {
	list := versionList{objects: r.objects, base: r.from, seen: map[[2]string]bool{}, old: map[string]bool{}}
	if err := list.add(r.from, r.to, ""); err != nil {
		return out, err
	}
	commits, err := r.ownCommits(ctx)
	if err != nil {
		return out, err
	}
	out.Messages = map[string]string{}
	for _, id := range commits {
		if out.Messages[id], err = list.addCommit(id); err != nil {
			return out, err
		}
	}
	var blobs []string
	if r.view.IsSparse() {
		for _, v := range list.versions {
			blobs = append(blobs, v.Blob, v.Before)
		}
	}
	absent, err := r.objects.NotDownloaded(blobs)
	if err != nil {
		return out, err
	}
	for i, v := range list.versions {
		list.versions[i].Moved = v.Blob != "" && list.old[v.Blob]
		if absent[v.Blob] {
			list.versions[i].Blob = ""
		}
		if absent[v.Before] {
			list.versions[i].Before = ""
		}
	}
	out.Versions = list.versions
	return out, nil
}

func (r *Review) ownCommits(ctx context.Context) ([]string, error) {
	if r.options.InPlace || r.line.Head == r.line.Bases.LandsAfter() {
		return nil, nil
	}
	return r.repo.CommitsBetween(ctx, r.line.Head.Commit, []string{r.line.Bases.LandsAfter().Commit}, "--topo-order")
}

type versionList struct {
	objects  *git.Objects
	base     string
	versions []Version
	// seen has the paths with their blobs, and old the blobs that those paths have at the base.
	seen map[[2]string]bool
	old  map[string]bool
}

func (l *versionList) addCommit(id string) (message string, err error) {
	c, err := l.objects.ReadCommit(id)
	if err != nil {
		return "", err
	}
	parent, err := l.objects.Revision(c.FirstParent())
	if err != nil {
		return "", err
	}
	return c.Message, l.add(parent.Tree, c.Tree, id)
}

func (l *versionList) add(from, to, commit string) error {
	changes, err := l.objects.Diff(from, to)
	if err != nil {
		return err
	}
	before, err := l.objects.LookupAll(l.base, changes.Paths())
	for _, path := range changes.Paths() {
		now := changes[path]
		if l.seen[[2]string{path, now.ID}] || commit != "" && (!now.IsFile() || now == before[path]) {
			continue
		}
		v := Version{Path: path, Deleted: !now.Exists(), Link: now.Mode == git.ModeSymlink, Submodule: now.Mode == git.ModeSubmodule, Commit: commit}
		if now.IsFile() {
			v.Blob = now.ID
		}
		if before[path].IsFile() {
			v.Before = before[path].ID
		}
		l.seen[[2]string{path, now.ID}] = true
		l.old[v.Before] = true
		l.versions = append(l.versions, v)
	}
	return err
}

// Links returns the targets of all symbolic links by their paths, before and after the session's work.
// It leaves out those that a partial clone has not downloaded.
func (r *Review) Links() (before, after map[string]string, err error) {
	before, err = linksIn(r.objects, r.from)
	if err == nil {
		after, err = linksIn(r.objects, r.to)
	}
	return before, after, err
}

func linksIn(objects *git.Objects, tree string) (map[string]string, error) {
	const longestTarget = 4096
	files, err := objects.ListFiles(tree)
	if err != nil {
		return nil, err
	}
	links, err := objects.Downloaded(files.Filter(func(_ string, i git.Entry) bool { return i.Mode == git.ModeSymlink }))
	if err != nil {
		return nil, err
	}
	paths := links.Paths()
	ids, targets := make([]string, len(paths)), map[string]string{}
	for i, path := range paths {
		ids[i] = files[path].ID
	}
	return targets, objects.ReadStarts(ids, longestTarget, func(i int, target string) { targets[paths[i]] = target })
}
