package git

import (
	"io"
	"os"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// UseStore has all new files, trees and checkpoints written to an object store of
// Berth's own at dir, which it makes if need be. They reach the repository only
// with a commit from [Repo.Publish]. Reading sees the objects of both.
func (r *Repo) UseStore(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	r.Git = r.Git.WithEnv("GIT_ALTERNATE_OBJECT_DIRECTORIES=" + QuotePath(dir))
	r.Objects = newObjects(r.Git, r.Objects.reader, r.Objects.Dir(), r.Hash)
	r.Objects.partial = r.IsPartial
	r.Objects.own = &looseStore{dir: dir}
	return nil
}

// WritingTo returns git such that it writes new objects to dir, and still reads all others.
func (o *Objects) WritingTo(dir string) Runner { return o.redirect(o.git, dir) }

// writing returns git such that it writes new objects where [Objects.WriteBlob] does.
func (o *Objects) writing(g Runner) Runner {
	if o.own == nil {
		return g
	}
	return o.redirect(g, o.own.dir)
}

func (o *Objects) redirect(g Runner, dir string) Runner {
	others := QuotePath(o.shared.dir)
	if o.own != nil && o.own.dir != dir {
		others += ":" + QuotePath(o.own.dir)
	}
	return g.WithEnv("GIT_OBJECT_DIRECTORY="+dir, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+others)
}

// QuotePath makes a path one item of a list that git splits at colons.
func QuotePath(path string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(path) + `"`
}

// Import copies into Berth's own store what a tree has beyond the tree like. The objects
// come from another session or from the repository, either of which may later drop them.
// What a partial clone has not downloaded is left with its remote.
func (o *Objects) Import(from *Objects, tree, like string) error {
	absent, err := from.notDownloadedBeyond(tree, like)
	if err != nil {
		return err
	}
	return from.copyBeyond(o.target(), tree, like, func(id string) bool { return !o.target().has(id) && !absent[id] })
}

// export copies into the repository what a tree has beyond the tree like, which the repository has.
func (o *Objects) export(tree, like string) error {
	if o.own == nil {
		return nil
	}
	absent, err := o.notDownloadedBeyond(tree, like)
	if err != nil {
		return err
	}
	// An object that neither has is asked for too, so that the copy fails before a tree leads to it.
	return o.copyBeyond(o.shared, tree, like, func(id string) bool { return o.own.has(id) || !absent[id] && !o.Has(id) })
}

// copyBeyond copies the wanted objects of tree that differ from those at the same paths
// of like. A tree is copied after its contents, so that no tree leads to a missing object.
func (o *Objects) copyBeyond(to *looseStore, tree, like string, wanted func(id string) bool) error {
	if tree == like {
		return nil
	}
	entries, err := o.ReadTree(tree)
	if err != nil {
		return err
	}
	before, err := o.byName(like)
	if err != nil {
		return err
	}
	var blobs []string
	for _, entry := range entries {
		switch old := before[entry.Name]; {
		case entry.Mode == ModeTree:
			if err := o.copyBeyond(to, entry.ID, old.Subtree(), wanted); err != nil {
				return err
			}
		case entry.Mode != ModeSubmodule && entry.ID != old.ID && wanted(entry.ID):
			blobs = append(blobs, entry.ID)
		}
	}
	if err := o.copyTo(to, plumbing.BlobObject, blobs...); err != nil || !wanted(tree) {
		return err
	}
	return o.copyTo(to, plumbing.TreeObject, tree)
}

func (o *Objects) copyTo(to *looseStore, kind plumbing.ObjectType, ids ...string) error {
	return o.ReadEach(ids, func(i int, content io.Reader, size int64) error { return to.write(ids[i], kind, content, size) })
}
