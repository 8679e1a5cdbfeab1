package standing

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strconv"
	"strings"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/worktree"
)

// maxConflicts bounds the paths that a comparison names.
const maxConflicts = 100

// A Comparison is how a session's commits stand to the user's current branch.
type Comparison struct {
	// Behind counts the branch's commits that the session's base lacks.
	Behind int `json:"behind,omitempty"`
	// Conflicts are the paths at which a merge would conflict.
	Conflicts []string `json:"conflicts,omitempty"`
	// Landed says that the branch has all of the session's commits, as after a merge with git.
	Landed bool `json:"landed,omitempty"`
	// LacksFailure says that the branch lacks the commit on which the session's merge has failed its check.
	LacksFailure bool `json:"lacks_failure,omitempty"`
}

func isOnUsersBranch(ctx context.Context, repo *git.Repo) bool {
	ref, _ := repo.Git.Query(ctx, "symbolic-ref", "--quiet", "HEAD") // it fails for a detached HEAD
	return ref != "" && !strings.HasPrefix(ref, "refs/heads/"+worktree.BranchName(""))
}

// compare returns the zero value if git fails. A merge reports that failure.
func (r *Reader) compare(ctx context.Context, c *checkout, record store.Session) Comparison {
	if c.tip == cmp.Or(record.WorkBase, record.Base) && !record.MergeHasFailed() {
		return Comparison{}
	}
	cache := r.cacheOf(record)
	key := digest(c.tip, record.State == store.Finished, record.Unpublished, record.Head, record.WorkBase, record.CommittedBase, record.MergedInto, record.FailedMerge.Into)
	if known := cache.Comparisons[record.ID]; known.Key == key {
		return known.Value
	}
	found, err := c.compare(ctx, record)
	if err != nil || ctx.Err() != nil {
		return Comparison{}
	}
	for i, path := range found.Conflicts {
		found.Conflicts[i] = r.opener.Book.Mask.Text(path)
	}
	cache.Comparisons[record.ID] = finding[Comparison]{key, found}
	cache.changed = true
	return found
}

func (c *checkout) compare(ctx context.Context, record store.Session) (found Comparison, err error) {
	if found.Behind, err = c.countBeyond(ctx, cmp.Or(record.CommittedBase, record.Base)); err != nil {
		return found, err
	}
	if record.State != store.Finished { // its head lacks the work of its last turn
		return found, nil
	}
	if found.Behind > 0 && !record.Unpublished && c.repo.Descends(ctx, c.tip, record.Head) {
		return Comparison{Landed: true}, nil
	}
	if into := record.FailedMerge.Into; into != "" {
		found.LacksFailure = !c.repo.Descends(ctx, c.tip, into)
	}
	err = c.tryMerge(ctx, record)
	if conflict, ok := errors.AsType[*git.ConflictError](err); ok {
		found.Conflicts = conflict.Paths[:min(len(conflict.Paths), maxConflicts)]
		return found, nil
	}
	return found, err
}

func (c *checkout) countBeyond(ctx context.Context, base string) (int, error) {
	if count, known := c.behind[base]; known {
		return count, nil
	}
	text, err := c.repo.Git.Query(ctx, "rev-list", "--count", c.tip, "^"+base, "--")
	if err != nil {
		return 0, err
	}
	count, err := strconv.Atoi(text)
	if err == nil {
		c.behind[base] = count
	}
	return count, err
}

// tryMerge merges the session's head with the tip, in an object store that is then thrown away. It downloads nothing.
func (c *checkout) tryMerge(ctx context.Context, record store.Session) error {
	scratch, err := os.MkdirTemp("", "berth-merge-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	repo := c.repo.Borrow()
	repo.DisableDrivers()
	repo.Git = repo.Git.WithEnv("GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none")
	if err := repo.UseStore(scratch); err != nil {
		return err
	}
	ours, err := repo.Objects.Revision(c.tip)
	if err != nil {
		return err
	}
	theirs, err := repo.Objects.Revision(record.Head)
	if err != nil {
		return err
	}
	landed := landedPart(ctx, repo, ours, record)
	_, err = repo.MergeSharing(ctx, ours, theirs, landed, cmp.Or(record.WorkBase, record.Base))
	if errors.Is(err, git.ErrConflict) && len(record.BeganWith) > 0 { // the work may fit once the uncommitted changes come along
		_, err = repo.MergeSharing(ctx, ours, theirs, landed, record.CommittedBase)
	}
	return err
}

// landedPart returns the newest of the session's commits whose changes ours has from an earlier merge or apply, if any.
func landedPart(ctx context.Context, repo *git.Repo, ours git.Revision, record store.Session) string {
	base := cmp.Or(record.WorkBase, record.Base)
	if held := worktree.HeldLanding(ctx, repo, record.ID, base, ours.Tree); held != "" {
		return held
	}
	if record.MergedHead != "" && repo.Descends(ctx, ours.Commit, record.MergedInto) && !repo.Descends(ctx, base, record.MergedInto) {
		return record.MergedHead
	}
	return ""
}
