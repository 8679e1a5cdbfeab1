package cleanup

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/shell"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/worktree"
)

// recovery returns a command that gets a removed session's work back, from the
// current folder. It returns nothing if there was no work, or no command would succeed.
func (c *Cleaner) recovery(ctx context.Context, r store.Session) string {
	switch {
	case r.Rescued != "":
		if Existing(r.Rescued) == "" {
			return ""
		}
		return shell.Quote("cp", "-R", r.Rescued, r.ID)
	case r.Head == r.Base || r.Head == r.WorkBase || r.Location() != store.InWorktree:
		return ""
	case c.Opener.Settings.IsCarried(): // the command would be for a repository that the user does not have
		return ""
	case r.Private:
		if Existing(c.book().Home.PrivateRepo(r)) == "" {
			return ""
		}
		return fmt.Sprintf("git --git-dir=%s archive %s | tar x", shell.Quote(c.book().Home.PrivateRepo(r)), r.Head)
	}
	repo, err := git.Find(ctx, r.Repo)
	if err != nil {
		return ""
	}
	defer repo.Close()
	if !repo.HasCommit(r.Head) {
		return ""
	}
	program := shell.Quote("git", "-C", cmp.Or(Existing(r.Checkout), r.Repo))
	if here, err := git.Find(ctx, "."); err == nil {
		defer here.Close()
		if here.Common == r.Repo {
			program = "git"
		}
	}
	return fmt.Sprintf("%s branch %s %s", program, freeBranch(repo, r.ID), r.Head)
}

// Existing returns the path if there is something there, and else nothing.
func Existing(path string) string {
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	return path
}

// freeBranch returns a name for a session's work that no branch has.
func freeBranch(repo *git.Repo, id string) string {
	if name := worktree.BranchName(id); !repo.HasBranch(name) && !repo.HasBranch("berth") {
		return name
	}
	name := id
	for n := 2; repo.HasBranch(name); n++ {
		name = fmt.Sprintf("%s-%d", id, n)
	}
	return name
}
