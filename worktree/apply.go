package worktree

import (
	"cmp"
	"context"
)

// Apply brings the session's own work into the checkout's files, uncommitted, all or nothing.
func (w *Worktree) Apply(ctx context.Context, into *Repo) (Landed, error) {
	c, err := into.lockCheckout(ctx)
	if err != nil {
		return Landed{}, err
	}
	defer c.release()
	defer c.passOnNotices(w.notify)
	since, err := w.objects.revision(cmp.Or(into.commit(ctx, w.ref("landed")), w.bases.work.commit))
	if err != nil {
		return Landed{}, err
	}
	current, err := w.checkoutTree(ctx, c, since.tree, w.head.tree)
	if err != nil {
		return Landed{}, err
	}
	if since != w.bases.work && !w.stillHeld(ctx, current, since) {
		since = w.bases.work
	}
	merged, err := into.mergeFrom(ctx, since.commit, current, w.head.tree)
	if err != nil || merged == current {
		return Landed{}, err
	}
	changed, err := into.changed(ctx, current, merged)
	if err != nil {
		return Landed{}, err
	}
	// With no commit to hold them, files that a sparse checkout leaves out would be lost.
	c.index.git = c.index.set("core.sparseCheckout=false")
	if err := c.writeFiles(ctx, current, merged); err != nil {
		return Landed{}, err
	}
	w.noteLanded()
	landed := Landed{Changed: true}
	for _, file := range changed {
		landed.Files = append(landed.Files, LandedFile{Changed: file})
	}
	return landed, nil
}

// stillHeld reports whether a tree has the work of an earlier landing, which was made on today's base.
func (w *Worktree) stillHeld(ctx context.Context, tree string, landed revision) bool {
	return w.contains(ctx, landed.commit, w.bases.work) && w.holds(ctx, tree, landed)
}

// checkoutTree returns the checkout's tracked files as they are on disk, with
// any others at the paths where the trees differ from the base.
func (w *Worktree) checkoutTree(ctx context.Context, c *checkout, trees ...string) (string, error) {
	touched := items{}
	for _, tree := range trees {
		if err := w.objects.diffInto(touched, "", w.bases.work.tree, tree); err != nil {
			return "", err
		}
	}
	if err := c.index.do(ctx, "add", "--update"); err != nil && c.head.commit != "" {
		return "", err
	}
	return c.readFiles(ctx, touched.paths())
}
