package work

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/store"
)

// Paths returns the paths of a session's files at its last checkpoint, and the folder in which its commands start.
func (o *Opener) Paths(ctx context.Context, record store.Session) (paths []string, dir string, err error) {
	if !record.Location().HasCheckpoints() {
		return nil, "", nil
	}
	s, err := o.Peek(ctx, record)
	if err != nil {
		return nil, "", err
	}
	paths, err = s.Files.Paths()
	return paths, record.Dir, errors.Join(err, s.Close())
}

// PathsAt is [Opener.Paths] for a session that has yet to begin.
func (o *Opener) PathsAt(ctx context.Context, origin Origin) (paths []string, dir string, err error) {
	var planned store.Session
	o.Locate(&planned)
	repo, err := git.Find(ctx, o.Dir)
	inPlace := planned.Location() == store.InCheckout
	if errors.Is(err, git.ErrNoRepository) && inPlace {
		return pathsBelow(o.Dir), "", nil
	}
	if err != nil {
		return nil, "", err
	}
	defer repo.Close()
	switch {
	case !planned.Location().HasCheckpoints():
		return nil, "", nil
	case inPlace || origin.Dirty:
		paths, err = repo.Git.List(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	default:
		paths, err = repo.Git.List(ctx, "ls-tree", "-r", "-z", "--name-only", repo.Resolve(cmp.Or(origin.From, "HEAD")))
	}
	return paths, repo.Prefix, err
}

// pathsBelow returns the first of the files in a folder, which may be as large as a disk.
func pathsBelow(dir string) (paths []string) {
	const most = 100_000
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, _ error) error { // what cannot be read is left out
		if entry != nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		if len(paths) == most {
			return fs.SkipAll
		}
		return nil
	})
	return paths
}
