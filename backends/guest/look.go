package guest

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/berth/berth/backends/internal/wire"
)

// look says what the workspace has at each path.
func (g *guest) look(paths []string) (found []wire.Found, err error) {
	workspace, err := os.OpenRoot(g.options.Workspace)
	if err != nil {
		return nil, err
	}
	defer workspace.Close()
	for _, path := range paths {
		found = append(found, lookAt(workspace, path))
	}
	return found, nil
}

func lookAt(workspace *os.Root, path string) wire.Found {
	info, err := workspace.Stat(path)
	var errno syscall.Errno
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR), errors.Is(err, syscall.ENAMETOOLONG):
		return wire.Found{}
	case errors.As(err, &errno):
		return wire.Found{Problem: errno.Error()}
	case err != nil: // the only error that is the root's own
		return wire.Found{Problem: "a link leads out of the workspace"}
	case !info.IsDir():
		return wire.Found{File: true}
	}
	entries, err := fs.ReadDir(workspace.FS(), path)
	if err != nil {
		return wire.Found{Problem: "the folder cannot be read"}
	}
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == ".git" })
	var names strings.Builder
	for _, entry := range entries[:min(len(entries), wire.MaxNames)] {
		names.WriteString(entry.Name())
		if entry.IsDir() {
			names.WriteByte('/')
		}
		names.WriteByte('\n')
	}
	return wire.Found{Folder: true, Names: names.String(), More: max(0, len(entries)-wire.MaxNames)}
}
