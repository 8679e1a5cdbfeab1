package worktree

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

// strays returns what lies in the worktree beside the last checkpoint's files, such as
// an ignored file. A folder that holds none of the checkpoint's files stands for all that is in it.
func (w *Worktree) strays() (paths []string) {
	if !w.mirror.ready() { // a filling that was cut short has left only Berth's own files
		return nil
	}
	known, _ := w.objects.all(w.mirror.trees[0]) // then every file is a stray, and none is deleted unasked
	_ = filepath.WalkDir(w.options.Dir, func(path string, d fs.DirEntry, err error) error {
		name, below := strings.CutPrefix(path, w.options.Dir+"/")
		switch {
		case !below || name == ".git":
		case known[name].mode == modeSubmodule && d.IsDir() && w.extras.WasLent:
			return fs.SkipDir // a sandbox has filled it
		case d.IsDir() && err == nil, known[name].exists(), w.extras.Included[name] && w.extras.WasLent:
		default:
			name = w.outermostUnknown(name)
			if len(paths) == 0 || paths[len(paths)-1] != name {
				paths = append(paths, name)
			}
			if strings.HasSuffix(name, "/") && filepath.Dir(path) != w.options.Dir {
				return fs.SkipDir
			}
		}
		return nil
	})
	return paths
}

// outermostUnknown returns the first folder on the way to a file that the last checkpoint lacks, with a final slash, or else the file.
func (w *Worktree) outermostUnknown(name string) string {
	for i := range len(name) {
		if name[i] != '/' {
			continue
		}
		if folder, _ := w.objects.lookup(w.mirror.trees[0], name[:i]); folder.mode != modeTree {
			return name[:i+1]
		}
	}
	return name
}

// holdsStrays reports whether removing the worktree would remove files that no checkpoint has.
func (w *Worktree) holdsStrays() bool {
	return w.lent && len(w.extras.MadeByCommands) > 0 || len(w.UsersFiles()) > 0
}

// UsersFiles returns the files and folders in the worktree that the user has put there, and that no checkpoint has.
func (w *Worktree) UsersFiles() []string {
	return slices.DeleteFunc(w.strays(), func(path string) bool { return w.extras.MadeByCommands[path] })
}

// noteCommandsOutput is for a sandbox that has worked in the worktree itself. What has appeared there since is not the user's.
func (w *Worktree) noteCommandsOutput() error {
	if !w.lent || w.mirror == nil {
		return nil
	}
	w.extras.MadeByCommands = map[string]bool{}
	for _, path := range w.strays() {
		if !slices.Contains(w.usersFiles, path) {
			w.extras.MadeByCommands[path] = true
		}
	}
	return w.extras.save(w.options.StateDir)
}
