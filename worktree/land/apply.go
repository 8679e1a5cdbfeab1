package land

import (
	"cmp"
	"context"
	"maps"

	"github.com/berth/berth/internal/git"
)

// Apply brings the session's own work into the checkout's files, uncommitted, all or nothing.
func (w *Work) Apply(ctx context.Context, into *git.Repo) (Result, error) {
	c, err := lockCheckout(ctx, into, w.Notify)
	if err != nil {
		return Result{}, err
	}
	defer c.release()
	since, err := w.Line.Landed()
	if err != nil {
		return Result{}, err
	}
	since = cmp.Or(since, w.Line.Bases.Work)
	current, err := w.checkoutTree(ctx, c, since.Tree, w.Line.Head.Tree)
	if err != nil {
		return Result{}, err
	}
	if since != w.Line.Bases.Work && !w.Line.StillHeld(ctx, current, since) {
		since = w.Line.Bases.Work
	}
	merged, err := into.MergeFrom(ctx, since.Commit, current, w.Line.Head.Tree)
	if err != nil || merged == current {
		return Result{}, err
	}
	changed, err := into.ChangedFiles(ctx, current, merged)
	if err != nil {
		return Result{}, err
	}
	// With no commit to hold them, files that a sparse checkout leaves out would be lost.
	c.index.Runner = c.index.WithConfig("core.sparseCheckout=false")
	if err := c.writeFiles(ctx, current, merged); err != nil {
		return Result{}, err
	}
	w.Line.NoteLanded(ctx)
	landed := Result{Changed: true}
	for _, file := range changed {
		landed.Files = append(landed.Files, File{Changed: file})
	}
	return landed, nil
}

// checkoutTree returns the checkout's tracked files as they are on disk, with
// any others at the paths where the trees differ from the base.
func (w *Work) checkoutTree(ctx context.Context, c *checkout, trees ...string) (string, error) {
	touched := git.Files{}
	for _, tree := range trees {
		changes, err := w.Line.Repo.Objects.Diff(w.Line.Bases.Work.Tree, tree)
		if err != nil {
			return "", err
		}
		maps.Copy(touched, changes)
	}
	return c.readTracked(ctx, touched.Paths())
}
