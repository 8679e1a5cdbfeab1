package land

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/internal/git"
)

// Recover puts right what killed merges and applies have left in any
// of the repository's checkouts. It tells the user what it has done, or could not do.
func Recover(ctx context.Context, repo *git.Repo, notify func(string)) {
	var gitDirs []string
	for _, pattern := range []string{turnFile, journalPrefix + "*", "worktrees/*/" + turnFile, "worktrees/*/" + journalPrefix + "*"} {
		names, _ := fs.Glob(os.DirFS(repo.Common), pattern) // the pattern is sound
		for _, name := range names {
			gitDirs = append(gitDirs, filepath.Join(repo.Common, filepath.Dir(name)))
		}
	}
	slices.Sort(gitDirs)
	for _, gitDir := range slices.Compact(gitDirs) {
		if err := recoverCheckout(ctx, repo, gitDir, notify); err != nil {
			notify("a merge or apply may have been interrupted in " + gitDir + ", and is left to the next one: " + err.Error())
		}
	}
}

func recoverCheckout(ctx context.Context, repo *git.Repo, gitDir string, notify func(string)) error {
	repo, err := checkoutOf(ctx, repo, gitDir)
	if err != nil {
		return err
	}
	defer repo.Close()
	c, err := lockCheckout(ctx, repo, notify)
	if err != nil {
		return err
	}
	c.release()
	return nil
}

// checkoutOf returns the repository as seen from the checkout that has a git directory. The caller closes it.
func checkoutOf(ctx context.Context, repo *git.Repo, gitDir string) (*git.Repo, error) {
	// A submodule's git directory names its checkout in its configuration, and a linked worktree's in a file.
	folders := []string{repo.Git.Dir, filepath.Dir(gitDir), gitDir}
	if link, err := os.ReadFile(filepath.Join(gitDir, "gitdir")); err == nil {
		folder := filepath.Dir(strings.TrimSuffix(string(link), "\n"))
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(gitDir, folder)
		}
		folders = []string{folder}
	}
	if found := git.FindAmong(ctx, folders, func(r *git.Repo) bool { return r.GitDir == gitDir && r.Top != "" }); found != nil {
		return found, nil
	}
	return nil, errors.New("its checkout cannot be found")
}
