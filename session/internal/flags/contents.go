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

// read returns a file's text at the base, and in a version. A blob that is not readable has no text.
func (c contents) read(v worktree.Version) (before, after string, err error) {
	blobs := slices.DeleteFunc([]string{v.Before, v.Blob}, func(id string) bool { return id == "" || !c.readable[id] })
	texts := map[string]string{}
	err = c.repo.Objects.ReadStarts(blobs, largestReviewed, func(i int, text string) { texts[blobs[i]] = text })
	return texts[v.Before], texts[v.Blob], err
}

// confirm reports whether a finding stands. A finding on a file that is too large to read stands.
func (c contents) confirm(finding review.Finding, v worktree.Version) (bool, error) {
	if !finding.NeedsContent() || !c.readable[v.Blob] || !c.readable[v.Before] {
		return finding.Reason != "", nil
	}
	before, after, err := c.read(v)
	return finding.Holds(before, after), err
}
