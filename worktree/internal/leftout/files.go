package leftout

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
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/shell"
	"github.com/berth/berth/worktree/inside"
)

// copiedFiles is the folder, among the copies of left-out work, that has files under their own paths.
const copiedFiles = "files"

// NoteWrite follows [Tracker.Update] when a file tool has written content to a path, which is relative to the workspace.
func (t *Tracker) NoteWrite(ctx context.Context, sandbox inside.Sandbox, name string, content []byte) error {
	if t.files.InUsersFolder() {
		return nil
	}
	if !t.files.Current(name).IsFile() {
		if name = t.resolveWrite(ctx, sandbox, name, content); name == "" {
			return nil
		}
	}
	t.omissions.noteWrite(name, t.files.Current(name).ID)
	if t.files.Current(name).IsFile() {
		return nil
	}
	t.suspects[name] = true
	return errors.Join(t.examineSuspects(ctx, sandbox), t.omissions.save())
}

// resolveWrite returns the path at which a write has ended up, through links or
// on a disk that ignores case. It returns nothing for a file that is no part of the workspace.
func (t *Tracker) resolveWrite(ctx context.Context, sandbox inside.Sandbox, name string, content []byte) string {
	output := inside.PartialOutput(ctx, sandbox, "pwd -P; realpath ./"+shell.Quote(name))
	if top, target, _ := strings.Cut(strings.TrimSuffix(output, "\n"), "\n"); target != "" { // the sandbox may have no realpath
		var within bool
		if name, within = strings.CutPrefix(target, top+"/"); !within {
			return ""
		}
	}
	id, _ := t.repo.Hash.Sum(bytes.NewReader(content), int64(len(content))) // reading memory cannot fail
	for changed, now := range t.files.Received() {
		if now.ID == id && strings.EqualFold(changed, name) {
			return changed
		}
	}
	if !git.Allowed(change.File{Path: name}) || inside.IsForeign(sandbox, name) { // such as a file in .git
		return ""
	}
	return name
}

// examineSuspects looks at the files that may be left out, and copies those that are, also from where they have moved to.
func (t *Tracker) examineSuspects(ctx context.Context, sandbox inside.Sandbox) error {
	vanished, err := t.copySuspects(ctx, sandbox)
	if err != nil || len(vanished) == 0 {
		return err
	}
	return t.followMoves(ctx, sandbox, vanished)
}

// copySuspects lists and copies the suspects that are left out. It returns the paths of the written files that are gone.
func (t *Tracker) copySuspects(ctx context.Context, sandbox inside.Sandbox) (vanished []string, err error) {
	suspects := t.suspects
	t.suspects = map[string]bool{}
	for name := range suspects {
		if now := t.files.Current(name); now.Exists() && now.Mode != git.ModeSubmodule && now.Mode != git.ModeTree {
			delete(suspects, name)
			t.omissions.noteContent(name, now.ID)
			t.clearOmission(name)
		}
	}
	if len(suspects) == 0 || t.files.InUsersFolder() {
		return nil, nil
	}
	originals := submoduleClones{}
	defer originals.close()
	err = sandbox.Workspace.Fetch(ctx, slices.Sorted(maps.Keys(suspects)), func(f change.File, content io.Reader) error {
		if !suspects[f.Path] || !git.Allowed(f) {
			return nil
		}
		item := omission{Kind: ignoredFile, Path: f.Path, ID: f.ID, Reason: "git ignores it"}
		unchanged := f.Mode == change.Gone
		if t.files.Current(f.Path).Mode == git.ModeSubmodule {
			item.Kind = submoduleFile
			item.Reason = "it is inside a submodule"
			unchanged = f.Mode != change.Unreadable && originals.lookup(ctx, t.repo, t.files.LastTree(), f.Path) == git.EntryOf(f)
		} else if t.files.ReplacesHidden(f.Path) {
			item.Kind = overHiddenFile
			item.Reason = "it would replace a file that the sparse checkout hides"
		}
		switch {
		case unchanged && f.Mode == change.Gone && t.omissions.written(f.Path):
			vanished = append(vanished, f.Path)
			return nil
		case unchanged:
			t.forgetFile(f.Path)
			return nil
		case f.Mode == change.Gone:
			item.Reason = "it was deleted inside a submodule"
		case f.Exists():
			item.Copy = path.Join(copiedFiles, f.Path)
			t.omissions.noteContent(f.Path, f.ID)
		}
		return t.keepFile(ctx, item, f, content)
	})
	return vanished, err
}

// forgetFile is for a path at which the sandbox has no work of any kind.
func (t *Tracker) forgetFile(name string) {
	delete(t.omissions.Writes, name)
	t.clearOmission(name)
}

// clearOmission is for a path at which the sandbox has no left-out work any more.
func (t *Tracker) clearOmission(name string) {
	if t.omissions.has(name) {
		t.omissions.drop(t.omissions.Items[name])
	}
}

// keepFile lists a file as left out, with a copy of its content if it has any.
func (t *Tracker) keepFile(ctx context.Context, item omission, f change.File, content io.Reader) error {
	if old := t.omissions.Items[item.key()]; f.Exists() && (old.ID != item.ID || old.Copy == "") {
		copies := change.Open(filepath.Join(t.omissions.dir, copiedFiles), change.Options{Hash: t.repo.Hash})
		if err := copies.Apply(ctx, func(visit change.Visit) error { return visit(f, content) }); err != nil {
			return err
		}
	}
	t.omissions.put(item)
	return nil
}

// addRefused lists the sandbox's files that no checkpoint can take. The user has been told of them as they were met.
func (t *Tracker) addRefused(sandbox inside.Sandbox, refused map[string]string) {
	for name, problem := range refused {
		if !t.files.InUsersFolder() && !inside.IsForeign(sandbox, name) {
			t.omissions.put(omission{Kind: refusedFile, Path: name, Reason: problem, UserKnows: true})
		}
	}
}

// replaceRefused is addRefused after a look at every file.
func (t *Tracker) replaceRefused(ctx context.Context, sandbox inside.Sandbox, refused map[string]string) {
	for _, item := range t.omissions.inSandbox(refusedFile) {
		if refused[item.Path] == "" {
			t.omissions.drop(item)
		}
	}
	// A committed file that is over the limit is refused whether or not the session has touched it.
	maps.DeleteFunc(refused, func(name, _ string) bool { return oversized(ctx, t.repo, t.files.Current(name)) })
	t.addRefused(sandbox, refused)
}

// oversized reports whether a file is over the limit for a checkpoint.
func oversized(ctx context.Context, repo *git.Repo, file git.Entry) bool {
	if !file.IsFile() {
		return false
	}
	sizes, _ := repo.Sizes(ctx, []string{file.ID}) // a blob that cannot be read is not known to be
	return sizes[file.ID] > change.MaxFileSize
}

// readFileIDs adds to ids the content that the sandbox has at the paths of some omissions.
func (t *Tracker) readFileIDs(ctx context.Context, sandbox inside.Sandbox, items []omission, ids map[string]string) error {
	var paths []string
	for _, item := range items {
		switch item.Kind {
		case refusedFile: // which filling leaves alone
			ids[item.Path] = item.ID
		case ignoredFile, submoduleFile, overHiddenFile:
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
