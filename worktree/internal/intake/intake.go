// Package intake reads a folder's files into git objects. It checks every path,
// and names content by its own hash, since the folder may be a sandbox's.
package intake

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/internal/extras"
	"github.com/berth/berth/worktree/internal/notice"
	"github.com/berth/berth/worktree/internal/twins"
)

// A Reader reads the folders of one session.
type Reader struct {
	Objects *git.Objects
	Extras  *extras.Extras
	Notices *notice.Notices
	// InSubmodule hears of each changed file that lies in a submodule, which no checkpoint takes.
	InSubmodule func(path string)

	refused map[string]string
}

// TakeRefused returns the paths that no checkpoint could take since the last call, each with the reason.
func (r *Reader) TakeRefused() map[string]string {
	refused := r.refused
	r.refused = nil
	return refused
}

// Inspect returns how a folder's files differ from the tree like, and stores the content
// of those that do. The tracked files count in spite of ignore rules.
func (r *Reader) Inspect(ctx context.Context, folder change.Files, like string, tracked []string) (git.Files, error) {
	want, err := r.Objects.ListFiles(like)
	if err != nil {
		return nil, err
	}
	listing, err := r.List(ctx, folder, tracked, want)
	if err != nil {
		return nil, err
	}
	return r.Fetch(ctx, folder, like, git.Compare(want, listing.Have))
}

// Fetch stores the content of changes to tree, and returns them as they are by then.
func (r *Reader) Fetch(ctx context.Context, folder change.Files, tree string, changes git.Files) (git.Files, error) {
	var wanted []string
	for path, i := range changes {
		if i.Exists() {
			wanted = append(wanted, path)
			delete(changes, path)
		}
	}
	if len(wanted) == 0 {
		return changes, nil
	}
	slices.Sort(wanted)
	return changes, folder.Fetch(ctx, wanted, r.StoreInto(changes, tree))
}

// List returns a folder's files as a tree would hold them. What the folder
// cannot speak for, such as a submodule or an unreadable file, is as in want.
func (r *Reader) List(ctx context.Context, folder change.Files, tracked []string, want git.Files) (twins.Listing, error) {
	files, err := listLike(ctx, folder, tracked, want)
	if err != nil {
		return twins.Listing{}, err
	}
	have, kept := make(git.Files, len(files)), map[string]bool{}
	for path := range want.Filter(git.IsSubmodule) {
		kept[path] = true
	}
	for _, f := range files {
		switch {
		case len(kept) > 0 && under(f.Path, kept):
		case r.accept(f):
			have[f.Path] = r.Extras.EntryOf(f)
		default:
			kept[f.Path] = true
		}
	}
	for path, i := range want {
		if len(kept) > 0 && under(path, kept) {
			have[path] = i
		}
	}
	maps.DeleteFunc(have, func(_ string, i git.Entry) bool { return !i.Exists() })
	found := twins.Listing{Folder: folder, Have: have, Want: want}
	err = found.Respell(ctx)
	return found, err
}

// listLike tells a folder at the other end of a stream what it is expected to hold, which it then need not send.
func listLike(ctx context.Context, folder change.Files, tracked []string, want git.Files) ([]change.File, error) {
	far, ok := folder.(interface {
		ListLike(ctx context.Context, tracked []string, like []change.File) ([]change.File, error)
	})
	if !ok {
		return folder.List(ctx, tracked)
	}
	like := make([]change.File, 0, len(want))
	for path, i := range want {
		like = append(like, i.File(path))
	}
	return far.ListLike(ctx, tracked, like)
}

// under reports whether path or a folder above it is in the set.
func under(path string, set map[string]bool) bool {
	for ; path != ""; path, _ = change.Split(path) {
		if set[path] {
			return true
		}
	}
	return false
}

// accept reports whether a file may go into a checkpoint.
func (r *Reader) accept(f change.File) bool {
	problem := f.Problem
	if err := f.Check(); err != nil {
		problem = err.Error()
	} else if f.Mode != change.Unreadable {
		return !r.Extras.Included[f.Path]
	}
	if f.Mode != change.Gone {
		problem = fmt.Sprintf("%.200s", problem)
		if r.refused == nil {
			r.refused = map[string]string{}
		}
		r.refused[f.Path] = problem
		r.Notices.LeftOut(f.Path, problem)
	}
	return false
}

// StoreInto stores the files that it is given as changes to tree. The content's
// own hash names it, whatever the sender says.
func (r *Reader) StoreInto(changes git.Files, tree string) change.Visit {
	return func(f change.File, content io.Reader) error {
		if !r.accept(f) {
			return nil
		}
		old, err := r.Objects.Lookup(tree, f.Path)
		if err != nil {
			return err
		}
		now := r.Extras.EntryOf(f)
		switch {
		case old.Mode == git.ModeSubmodule:
			r.InSubmodule(f.Path)
			return nil
		case now == old.Leaf():
			return nil
		case now.Exists() && now.ID == f.ID: // and not a stand-in
			now.ID, err = r.storeContent(f, content)
		}
		if now.ID != "" || !f.Exists() {
			changes[f.Path] = now
		}
		return err
	}
}

// storeContent returns no id for a link that no file system could hold.
func (r *Reader) storeContent(f change.File, content io.Reader) (string, error) {
	if f.Mode != change.Symlink {
		return r.Objects.WriteBlob(content)
	}
	target, err := io.ReadAll(io.LimitReader(content, longestTarget+1))
	if err != nil || !isTarget(string(target)) {
		return "", err
	}
	return r.Objects.WriteBlob(bytes.NewReader(target))
}

const longestTarget = 4000

// isTarget reports whether a file system could hold a link to a target.
func isTarget(target string) bool {
	return target != "" && len(target) <= longestTarget && !strings.Contains(target, "\x00")
}

// Sift returns those of some changes that a checkpoint may have. Their content is stored already.
func (r *Reader) Sift(changes git.Files) (git.Files, error) {
	kept := git.Files{}
	for path, entry := range changes {
		f := entry.File(path)
		if git.IsSubmodule(path, entry) {
			f.Mode = change.Regular // only its path is checked
		} else {
			entry = git.EntryOf(f)
		}
		if f.Mode == change.Symlink {
			if target, err := r.Objects.ReadStart(f.ID, longestTarget+1); err != nil {
				return nil, err
			} else if !isTarget(target) {
				continue
			}
		}
		if r.accept(f) {
			kept[path] = entry
		}
	}
	return kept, nil
}
