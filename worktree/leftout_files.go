package worktree

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/backends/change"
)

// copiedFiles is the folder, among the copies of left-out work, that has files under their own paths.
const copiedFiles = "files"

// inUsersFolder reports whether the sandbox's files are the user's own, so that none can be left out.
func (w *Worktree) inUsersFolder() bool { return w.options.InPlace && w.lent }

// NoteWrite follows [Worktree.Receive] when a file tool has written content to
// a path, which is relative to the workspace. [Worktree.Record] returns any failure.
func (w *Worktree) NoteWrite(ctx context.Context, sandbox Sandbox, name string, content []byte) {
	if w.inUsersFolder() || w.received.err != nil {
		return
	}
	if !w.current(name).isFile() {
		if name = w.resolveWrite(ctx, sandbox, name, content); name == "" {
			return
		}
	}
	w.omitted.noteWrite(name, w.current(name).id)
	if w.current(name).isFile() {
		return
	}
	w.suspects[name] = true
	w.received.err = errors.Join(w.examineSuspects(ctx, sandbox), w.omitted.save())
}

// resolveWrite returns the path at which a write has ended up, through links or
// on a disk that ignores case. It returns nothing for a file that is no part of the workspace.
func (w *Worktree) resolveWrite(ctx context.Context, sandbox Sandbox, name string, content []byte) string {
	output := ask(ctx, sandbox, "pwd -P; realpath ./"+quoteWord(name))
	if top, target, _ := strings.Cut(strings.TrimSuffix(output, "\n"), "\n"); target != "" { // the sandbox may have no realpath
		var inside bool
		if name, inside = strings.CutPrefix(target, top+"/"); !inside {
			return ""
		}
	}
	id, _ := w.repo.Hash.Sum(bytes.NewReader(content), int64(len(content))) // reading memory cannot fail
	for changed, now := range w.received.changes {
		if now.id == id && strings.EqualFold(changed, name) {
			return changed
		}
	}
	if !allowed(change.File{Path: name}) || isForeign(sandbox, name) { // such as a file in .git
		return ""
	}
	return name
}

func quoteWord(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func isForeign(sandbox Sandbox, name string) bool {
	return slices.ContainsFunc(sandbox.Foreign, func(top string) bool { return change.Within(name, top) })
}

// examineSuspects looks at the files that may be left out, and copies those that are, also from where they have moved to.
func (w *Worktree) examineSuspects(ctx context.Context, sandbox Sandbox) error {
	vanished, err := w.copySuspects(ctx, sandbox)
	if err != nil || len(vanished) == 0 {
		return err
	}
	return w.followMoves(ctx, sandbox, vanished)
}

// copySuspects lists and copies the suspects that are left out. It returns the paths of the written files that are gone.
func (w *Worktree) copySuspects(ctx context.Context, sandbox Sandbox) (vanished []string, err error) {
	suspects := w.suspects
	w.suspects = map[string]bool{}
	for name := range suspects {
		if now := w.current(name); now.exists() && now.mode != modeSubmodule && now.mode != modeTree {
			delete(suspects, name)
			w.omitted.noteContent(name, now.id)
			w.clearOmission(name)
		}
	}
	if len(suspects) == 0 || w.inUsersFolder() {
		return nil, nil
	}
	originals := submoduleReader{repo: w.repo, open: map[string]*Repo{}}
	defer originals.close()
	err = sandbox.Workspace.Fetch(ctx, slices.Sorted(maps.Keys(suspects)), func(f change.File, content io.Reader) error {
		if !suspects[f.Path] || !allowed(f) {
			return nil
		}
		item := omission{Kind: ignoredFile, Path: f.Path, ID: f.ID, Reason: "git ignores it"}
		unchanged := f.Mode == change.Gone
		if w.current(f.Path).mode == modeSubmodule {
			item.Kind, item.Reason = submoduleFile, "it is inside a submodule"
			unchanged = f.Mode != change.Unreadable && originals.lookup(ctx, w.last.tree, f.Path) == itemOf(f)
		}
		switch {
		case unchanged && f.Mode == change.Gone && w.omitted.written(f.Path):
			vanished = append(vanished, f.Path)
			return nil
		case unchanged:
			w.forgetFile(f.Path)
			return nil
		case f.Mode == change.Gone:
			item.Reason = "it was deleted inside a submodule"
		case f.Exists():
			item.Copy = path.Join(copiedFiles, f.Path)
			w.omitted.noteContent(f.Path, f.ID)
		}
		return w.keepFile(ctx, item, f, content)
	})
	return vanished, err
}

// forgetFile is for a path at which the sandbox has no work of any kind.
func (w *Worktree) forgetFile(name string) {
	delete(w.omitted.Writes, name)
	w.clearOmission(name)
}

// clearOmission is for a path at which the sandbox has no left-out work any more.
func (w *Worktree) clearOmission(name string) {
	if w.omitted.has(name) {
		w.omitted.drop(w.omitted.Items[name])
	}
}

// keepFile lists a file as left out, with a copy of its content if it has any.
func (w *Worktree) keepFile(ctx context.Context, item omission, f change.File, content io.Reader) error {
	if old := w.omitted.Items[item.key()]; f.Exists() && (old.ID != item.ID || old.Copy == "") {
		copies := change.Open(filepath.Join(w.omitted.dir, copiedFiles), change.Options{Hash: w.repo.Hash})
		if err := copies.Apply(ctx, func(visit change.Visit) error { return visit(f, content) }); err != nil {
			return err
		}
	}
	w.omitted.put(item)
	return nil
}

// addRefused lists the sandbox's files that no checkpoint can take. The user has been told of them as they were met.
func (w *Worktree) addRefused(sandbox Sandbox, refused map[string]string) {
	for name, problem := range refused {
		if !w.inUsersFolder() && !isForeign(sandbox, name) {
			w.omitted.put(omission{Kind: refusedFile, Path: name, Reason: problem, UserKnows: true})
		}
	}
}

// replaceRefused is addRefused after a look at every file.
func (w *Worktree) replaceRefused(ctx context.Context, sandbox Sandbox, refused map[string]string) {
	for _, item := range w.omitted.inSandbox(refusedFile) {
		if refused[item.Path] == "" {
			w.omitted.drop(item)
		}
	}
	// A committed file that is over the limit is refused whether or not the session has touched it.
	maps.DeleteFunc(refused, func(name, _ string) bool { return w.repo.oversized(ctx, w.current(name)) })
	w.addRefused(sandbox, refused)
}

// oversized reports whether a file is over the limit for a checkpoint.
func (r *Repo) oversized(ctx context.Context, file item) bool {
	if !file.isFile() {
		return false
	}
	sizes, _ := r.Sizes(ctx, []string{file.id}) // a blob that cannot be read is not known to be
	return sizes[file.id] > change.MaxFileSize
}

// readFileIDs adds to ids the content that the sandbox has at the paths of some omissions.
func (w *Worktree) readFileIDs(ctx context.Context, sandbox Sandbox, items []omission, ids map[string]string) error {
	var paths []string
	for _, item := range items {
		switch item.Kind {
		case refusedFile: // which filling leaves alone
			ids[item.Path] = item.ID
		case ignoredFile, submoduleFile:
			paths = append(paths, item.Path)
		}
	}
	if len(paths) == 0 {
		return nil
	}
	return sandbox.Workspace.Fetch(ctx, paths, func(f change.File, _ io.Reader) error {
		ids[f.Path] = f.ID
		return nil
	})
}

// submoduleReader finds the files of submodules, in the user's clones of them.
type submoduleReader struct {
	repo *Repo
	// open has the clones by their commits, and nil for one that the user lacks.
	open map[string]*Repo
}

// lookup returns what a tree has at a path, also inside its submodules.
func (r submoduleReader) lookup(ctx context.Context, tree, name string) item {
	for repo := r.repo; ; {
		found, _ := repo.objects.lookup(tree, name) // what cannot be read counts as changed
		if found.mode != modeSubmodule {
			return found.leaf()
		}
		top := name
		for dir, _ := change.Split(top); dir != ""; dir, _ = change.Split(dir) {
			if above, _ := repo.objects.lookup(tree, dir); above == found {
				top = dir
			}
		}
		if _, tried := r.open[found.id]; !tried {
			r.open[found.id] = repo.submodule(ctx, top, found.id)
		}
		if repo = r.open[found.id]; repo == nil || top == name {
			return item{}
		}
		tree, _ = repo.objects.treeOf(found.id)
		name = name[len(top)+1:]
	}
}

func (r submoduleReader) close() {
	for _, repo := range r.open {
		if repo != nil {
			repo.Close()
		}
	}
}
