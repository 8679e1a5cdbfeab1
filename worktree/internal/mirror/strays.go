package mirror

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/internal/git"
)

// strays returns what lies in the worktree beside the last checkpoint's files, such as
// an ignored file. A folder that holds none of the checkpoint's files stands for all that is in it.
func (m *Mirror) strays() (paths []string) {
	if !m.Ready() { // a filling that was cut short has left only Berth's own files
		return nil
	}
	known, _ := m.Repo.Objects.ListFiles(m.trees[0]) // then every file is a stray, and none is deleted unasked
	_ = filepath.WalkDir(m.Dir, func(path string, d fs.DirEntry, err error) error {
		name, below := strings.CutPrefix(path, m.Dir+"/")
		switch {
		case !below || name == ".git":
		case known[name].Mode == git.ModeSubmodule && d.IsDir() && m.Extras.WasLent:
			return fs.SkipDir // a sandbox has filled it
		case d.IsDir() && err == nil, known[name].Exists(), m.Extras.Included[name] && m.Extras.WasLent:
		default:
			name = m.outermostUnknown(name)
			paths = append(paths, name)
			if strings.HasSuffix(name, "/") && filepath.Dir(path) != m.Dir {
				return fs.SkipDir
			}
		}
		return nil
	})
	return slices.Compact(paths)
}

// outermostUnknown returns the first folder on the way to a file that the last checkpoint lacks, with a final slash, or else the file.
func (m *Mirror) outermostUnknown(name string) string {
	for i := range len(name) {
		if name[i] != '/' {
			continue
		}
		if folder, _ := m.Repo.Objects.Lookup(m.trees[0], name[:i]); folder.Mode != git.ModeTree {
			return name[:i+1]
		}
	}
	return name
}

// HoldsStrays reports whether removing the worktree would remove files that no checkpoint has.
func (m *Mirror) HoldsStrays() bool {
	return m.lent && len(m.Extras.MadeByCommands) > 0 || len(m.UsersFiles()) > 0
}

// UsersFiles returns the files and folders in the worktree that the user has put there, and that no checkpoint has.
func (m *Mirror) UsersFiles() []string {
	return slices.DeleteFunc(m.strays(), func(path string) bool { return m.Extras.MadeByCommands[path] })
}

// NoteCommandsOutput is for a sandbox that has worked in the worktree itself. What has appeared there since is not the user's.
func (m *Mirror) NoteCommandsOutput() error {
	if !m.lent {
		return nil
	}
	m.Extras.MadeByCommands = map[string]bool{}
	for _, path := range m.strays() {
		if !slices.Contains(m.usersFiles, path) {
			m.Extras.MadeByCommands[path] = true
		}
	}
	return m.Extras.Save()
}

// Lend notes that a sandbox works in the folder itself from now on.
func (m *Mirror) Lend() {
	m.usersFiles = m.UsersFiles()
	m.lent = true
	m.Extras.WasLent = true
}
