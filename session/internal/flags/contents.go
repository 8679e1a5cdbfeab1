package flags

import (
	"cmp"
	"context"
	"slices"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/policy/review"
	"github.com/berth/berth/worktree"
)

const (
	// largestReviewed and mostReviewed bound the bytes that are read of one file, and of all.
	largestReviewed = 32 << 20
	mostReviewed    = 256 << 20
)

// contents reads the versions of files, within largestReviewed and mostReviewed.
type contents struct {
	repo *git.Repo
	// readable has the blobs that fit, and the empty name, which stands for no file.
	readable map[string]bool
}

// newContents gives the room to the smallest files.
func newContents(ctx context.Context, repo *git.Repo, versions []worktree.Version) (contents, error) {
	var blobs []string
	for _, v := range versions {
		blobs = append(blobs, v.Blob, v.Before)
	}
	slices.Sort(blobs)
	blobs = slices.DeleteFunc(slices.Compact(blobs), func(id string) bool { return id == "" })
	sizes, err := repo.Sizes(ctx, blobs)
	slices.SortStableFunc(blobs, func(a, b string) int { return cmp.Compare(sizes[a], sizes[b]) })
	c, total := contents{repo, map[string]bool{"": true}}, int64(0)
	for _, id := range blobs {
		total += sizes[id]
		c.readable[id] = sizes[id] <= largestReviewed && total <= mostReviewed
	}
	return c, err
}

// read returns nothing for a blob that is not readable.
func (c contents) read(blob string) (text string, err error) {
	if blob != "" && c.readable[blob] {
		err = c.repo.ReadBlobs([]string{blob}, func(_ int, content string) { text = content })
	}
	return text, err
}

// confirm reports whether a finding stands. A finding on a file that is too large to read stands.
func (c contents) confirm(finding review.Finding, v worktree.Version) (bool, error) {
	if !finding.NeedsContent() || !c.readable[v.Blob] || !c.readable[v.Before] {
		return finding.Reason != "", nil
	}
	before, err := c.read(v.Before)
	if err != nil {
		return false, err
	}
	after, err := c.read(v.Blob)
	return finding.Holds(before, after), err
}
