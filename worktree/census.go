package worktree

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/internal/lineage"
)

// checkoutsFreshFor is for how many sessions one list of the branches that are checked out is relied on: a few seconds' worth.
const checkoutsFreshFor = 100

// A Census answers the questions about a repository that removing a session
// raises. Each answer costs time in proportion to all its sessions, so many sessions share one census.
type Census struct {
	// refs has the refs of each session, by its id.
	refs map[string][]string
	// tips are those of the user's branches.
	tips []string
	// onBranches says of some commits whether one of the user's branches has them.
	onBranches map[string]bool

	// checkouts are the branches that are checked out, and checkoutsLeft says how often that list may still be used.
	checkouts     []string
	checkoutsLeft int
	// recovered says that the checkouts have been searched for killed merges.
	recovered bool
}

// TakeCensus looks at the repository's refs, and at once finds out which of some commits are on the user's branches.
func TakeCensus(ctx context.Context, repo *git.Repo, commits ...string) (*Census, error) {
	c, err := censusOf(ctx, repo, "refs/heads", lineage.RefPrefix)
	if err != nil {
		return nil, err
	}
	return c, c.locate(ctx, repo, commits)
}

// censusOf looks only at the refs that begin with one of the prefixes.
func censusOf(ctx context.Context, repo *git.Repo, prefixes ...string) (*Census, error) {
	c := &Census{refs: map[string][]string{}, onBranches: map[string]bool{}}
	lines, err := repo.Git.Output(ctx, append([]string{"for-each-ref", "--format=%(objectname) %(refname)"}, prefixes...)...)
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(lines) {
		commit, ref, _ := strings.Cut(strings.TrimSpace(line), " ")
		if rest, isSessions := strings.CutPrefix(ref, lineage.RefPrefix); isSessions {
			id, _, _ := strings.Cut(rest, "/")
			c.refs[id] = append(c.refs[id], ref)
		} else if lineage.IsUsersBranch(ref) {
			c.tips = append(c.tips, commit)
		}
	}
	return c, nil
}

// locate fills in onBranches for commits.
func (c *Census) locate(ctx context.Context, repo *git.Repo, commits []string) error {
	commits = slices.DeleteFunc(slices.Clone(commits), func(id string) bool { return id == "" || !repo.Objects.Has(id) })
	if len(commits) == 0 {
		return nil
	}
	revisions := strings.Join(commits, "\n") + "\n"
	for _, tip := range c.tips {
		revisions += "^" + tip + "\n"
	}
	elsewhere, err := repo.Git.WithInput(revisions).Output(ctx, "rev-list", "--stdin")
	if err != nil {
		return err
	}
	for _, id := range commits {
		c.onBranches[id] = true
	}
	for id := range strings.FieldsSeq(elsewhere) {
		c.onBranches[id] = false
	}
	return nil
}

// isOnBranch reports whether one of the user's branches has a commit.
func (c *Census) isOnBranch(ctx context.Context, repo *git.Repo, commit string) bool {
	if _, known := c.onBranches[commit]; !known {
		_ = c.locate(ctx, repo, []string{commit}) // then the commit counts as not merged
	}
	return c.onBranches[commit]
}

// mayBeCheckedOut reports whether a worktree is on a branch, or that cannot be told.
func (c *Census) mayBeCheckedOut(ctx context.Context, repo *git.Repo, ref string) bool {
	if c.checkoutsLeft == 0 {
		checkouts, err := repo.CheckedOutBranches(ctx)
		if err != nil {
			return true
		}
		c.checkouts = checkouts
		c.checkoutsLeft = checkoutsFreshFor
	}
	c.checkoutsLeft--
	return slices.Contains(c.checkouts, ref)
}

// Sessions returns the ids of the sessions that have refs in the repository.
func (c *Census) Sessions() []string { return slices.Collect(maps.Keys(c.refs)) }
