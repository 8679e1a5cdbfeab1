// Package convert turns files as git stores them into files as a checkout has them, and back.
// The two differ by line endings, encodings and the user's filters.
package convert

import (
	"bytes"
	"context"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/internal/extras"
	"github.com/berth/berth/worktree/internal/sparse"
)

// A Converter converts the files of one session.
type Converter struct {
	Repo    *git.Repo
	Extras  *extras.Extras
	View    *sparse.View
	Scratch *git.Scratch
	// Base is the tree of the commit that the session began on.
	Base string
}

// AsCheckedOut returns those of a tree's files that a checkout has with other
// bytes. It stores them, unless standIn takes over a filtered one.
func (c *Converter) AsCheckedOut(ctx context.Context, tree string, files git.Files, standIn func(path, content string)) (git.Files, error) {
	attrs, err := c.Repo.AttributesIn(ctx, tree, files)
	if err != nil {
		return nil, err
	}
	paths := c.Repo.ConvertedPaths(files, attrs)
	dir, err := c.Scratch.CheckOut(ctx, c.Repo, tree, paths)
	changes := git.Files{}
	for i := 0; i < len(paths) && err == nil; i++ {
		path := paths[i]
		err = ReadFrom(dir, path, func(content *os.File, size int64) error {
			id, err := c.Repo.Hash.Sum(content, size)
			switch {
			case err != nil || id == files[path].ID:
			case standIn != nil && c.Repo.IsFiltered(attrs[path]):
				standIn(path, id)
			default:
				id, err = c.Repo.Objects.WriteBlobAt(content, size)
				changes[path] = git.Entry{Mode: files[path].Mode, ID: id}
			}
			return err
		})
	}
	return changes, err
}

// CheckedOutDiff returns the changes between the trees of two commits, as a checkout would write them.
func (c *Converter) CheckedOutDiff(ctx context.Context, from, to string) (git.Files, error) {
	changes, err := c.Repo.Objects.Diff(from, to)
	if err != nil {
		return nil, err
	}
	converted, err := c.AsCheckedOut(ctx, to, c.View.Shown(changes), nil)
	maps.Copy(changes, converted)
	return changes, err
}

// Clean returns a file of exact bytes as `git add` would store it.
func (c *Converter) Clean(ctx context.Context, path string, file git.Entry, a git.Attributes) (git.Entry, error) {
	if !c.Repo.IsRecoded(a) {
		if convert, err := c.normalises(path, file, a); err != nil || !convert {
			return file, err
		}
	}
	store := func(strict bool) (cleaned git.Entry, err error) {
		cleaned.Mode = file.Mode
		err = c.Repo.Objects.ReadEach([]string{file.ID}, func(_ int, content io.Reader, _ int64) (err error) {
			cleaned.ID, err = c.Repo.CleanContent(ctx, path, a, content, strict)
			return err
		})
		return cleaned, err
	}
	cleaned, err := store(true)
	if !c.Repo.IsFiltered(a) || err == nil && c.Repo.Git.Drivers != git.NoDrivers {
		return cleaned, err
	}
	// Unless the filter is required, git stores the file without it.
	if cleaned, err = store(false); err == nil {
		c.Extras.Unfiltered[cleaned.ID] = true
	}
	return cleaned, err
}

// normalises reports whether git might change a file's line endings.
func (c *Converter) normalises(path string, file git.Entry, a git.Attributes) (bool, error) {
	always := a["text"] == "set" || a.Has("crlf") || a["text"] == "" && a.Has("eol")
	guesses := a["text"] == "auto" || c.Repo.Enabled("core.autocrlf") || strings.EqualFold(c.Repo.Config()["core.autocrlf"], "input")
	if a["text"] == "unset" || !always && !guesses {
		return false, nil
	}
	if found, err := holdsCR(c.Repo.Objects, file); err != nil || !found || always {
		return found, err
	}
	// Where git guesses, it leaves a file that was committed with CRLF as it is.
	before, err := c.Repo.Objects.Lookup(c.Base, path)
	if err != nil || !before.IsFile() {
		return true, err
	}
	found, err := holdsCR(c.Repo.Objects, before)
	return !found, err
}

func holdsCR(objects *git.Objects, file git.Entry) (bool, error) {
	var finder crFinder
	err := objects.ReadEach([]string{file.ID}, func(_ int, content io.Reader, _ int64) error {
		_, err := io.Copy(&finder, content)
		return err
	})
	return finder.found, err
}

type crFinder struct{ found bool }

func (f *crFinder) Write(p []byte) (int, error) {
	f.found = f.found || bytes.IndexByte(p, '\r') >= 0
	return len(p), nil
}

// Precomposed returns changes with the new names in the composed form, as git
// on a Mac stores them under core.precomposeUnicode. The changes lead to tree.
func (c *Converter) Precomposed(changes git.Files, tree string) git.Files {
	if !c.Repo.Enabled("core.precomposeunicode") {
		return changes
	}
	has := func(tree, path string) bool {
		i, _ := c.Repo.Objects.Lookup(tree, path) // the edit that follows reports a failure
		return i.Leaf().Exists()
	}
	composed := maps.Clone(changes)
	for path, i := range changes {
		if name := norm.NFC.String(path); name != path && !has(c.Base, path) && !has(tree, name) {
			delete(composed, path)
			composed[name] = i
		}
	}
	return composed
}

// FromDisk yields files from a folder on the host.
func FromDisk(dir string, files git.Files) change.Source {
	return func(visit change.Visit) error {
		for _, path := range files.Paths() {
			err := ReadFrom(dir, path, func(content *os.File, _ int64) error { return visit(files[path].File(path), content) })
			if err != nil {
				return err
			}
		}
		return nil
	}
}

// ReadFrom opens the file at a path below dir, and gives it to use with its size.
func ReadFrom(dir, path string, use func(content *os.File, size int64) error) error {
	file, err := os.Open(filepath.Join(dir, path))
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return use(file, info.Size())
}
