// Package home names the files in Berth's home folder.
package home

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/berth/berth/internal/store"
)

// Dir is Berth's home folder.
type Dir string

// Path returns the path of a file below the home.
func (d Dir) Path(names ...string) string { return filepath.Join(string(d), filepath.Join(names...)) }

// Session returns the folder with a session's lock, notes and local sandbox. For the empty id, it returns the folder of all those.
func (d Dir) Session(id string) string { return d.Path("sessions", id) }

// Worktree returns the folder of a session's worktree. For the empty id, it returns the folder of all worktrees.
func (d Dir) Worktree(id string) string { return d.Path("worktrees", id) }

// PrivateRepo returns the git directory of a session that began outside any repository.
func (d Dir) PrivateRepo(r store.Session) string {
	return filepath.Join(d.Session(cmp.Or(r.Lender, r.ID)), "repo.git")
}

// Files returns the folder that has a session's files on this machine.
func (d Dir) Files(r store.Session) string {
	if r.Location() == store.InWorktree {
		return d.Worktree(r.ID)
	}
	return r.Checkout
}

// RepoKey returns the folder name for what a repository's sessions share. Without a repository it is empty.
func RepoKey(repo string) string {
	if repo == "" {
		return ""
	}
	name := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' {
			return r
		}
		return '_'
	}, filepath.Base(strings.TrimSuffix(repo, "/.git")))
	return fmt.Sprintf("%.40s-%.6x", name, sha256.Sum256(fmt.Append(nil, repo, os.Getuid())))
}
