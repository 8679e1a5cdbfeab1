package mcptools

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/userfile"
)

// serverFolders keep a server's program from running a repository's code, which
// launchers such as npx and python -m look for in their folder and above it.
type serverFolders struct {
	// start is the program's working folder.
	start string
	// untrusted is the user's checkout. It is empty if the server's cwd is in the checkout.
	untrusted string
}

// chooseFolders takes the folder that Berth works in, Berth's home, and the server's cwd, which may be empty.
func chooseFolders(ctx context.Context, dir, berthHome, cwd string) (serverFolders, error) {
	checkout := dir
	if repo, err := git.Find(ctx, dir); err == nil {
		checkout = cmp.Or(repo.Top, dir)
		repo.Close()
	}
	folders := serverFolders{start: filepath.Join(berthHome, "mcp"), untrusted: checkout}
	if home, err := os.UserHomeDir(); err == nil && userfile.Within(home, checkout) {
		folders.untrusted = "" // the user's own programs, such as those in ~/.local/bin, are in it
	}
	switch {
	case cwd == "" && userfile.Within(folders.start, checkout):
		folders.start = "/"
		return folders, nil
	case cwd == "":
		return folders, os.MkdirAll(folders.start, 0o700)
	case filepath.IsAbs(cwd):
		folders.start = cwd
	default:
		folders.start = filepath.Join(dir, cwd)
	}
	if userfile.Within(folders.start, checkout) {
		folders.untrusted = ""
	}
	if _, err := os.Stat(folders.start + "/."); err != nil {
		return folders, fmt.Errorf("cannot start it in its folder: %w", err)
	}
	return folders, nil
}
