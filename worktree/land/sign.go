package land

import (
	"cmp"
	"context"
	"strings"

	"github.com/berth/berth/internal/git"
)

// signHistory returns the session's head, with its commits made anew and signed if the user signs.
func (w *Work) signHistory(ctx context.Context, into *git.Repo, ours string, earlier Landing) (string, error) {
	if !into.Enabled("commit.gpgsign") {
		return w.Line.Head.Commit, nil
	}
	args := []string{"rev-list", "--reverse", "--topo-order", w.Line.Head.Commit, "--not", "--exclude=berth/*", "--branches", "--remotes", "--tags"}
	if ours != "" {
		args = append(args, ours)
	}
	signed := map[string]string{}
	if twin := w.signedTwin(ctx, earlier); twin != "" {
		signed[earlier.Head] = twin
		args = append(args, earlier.Head)
	}
	commits, err := into.Git.Output(ctx, args...)
	if err != nil {
		return "", err
	}
	for id := range strings.FieldsSeq(commits) {
		c, err := w.Line.Repo.Objects.ReadCommit(id)
		if err != nil {
			return "", err
		}
		for i, parent := range c.Parents {
			c.Parents[i] = cmp.Or(signed[parent], parent)
		}
		if signed[id], err = into.SignedCommit(ctx, c); err != nil {
			return "", err
		}
	}
	return cmp.Or(signed[w.Line.Head.Commit], w.Line.Head.Commit), nil
}

// signedTwin returns the commit that an earlier merge made of the session's
// head, so that its history is not brought in a second time.
func (w *Work) signedTwin(ctx context.Context, earlier Landing) string {
	if earlier.Head == "" || !w.Line.Repo.Descends(ctx, w.Line.Head.Commit, earlier.Head) {
		return ""
	}
	tree, err := w.Line.Repo.Objects.TreeOf(earlier.Head)
	if err != nil {
		return ""
	}
	// It is the commit that was made or, if that is a merge, its second parent.
	for _, name := range []string{earlier.Into, earlier.Into + "^2"} {
		if twin, err := w.Line.Repo.Objects.Revision(w.Line.Repo.Resolve(name)); err == nil && twin.Tree == tree {
			return twin.Commit
		}
	}
	return ""
}
