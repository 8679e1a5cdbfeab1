package worktree

import (
	"cmp"
	"context"
	"strings"

	"github.com/berth/berth/internal/hint"
)

// signHistory returns the session's head, with its commits made anew and signed if the user signs.
func (w *Worktree) signHistory(ctx context.Context, into *Repo, ours string, earlier Landing) (string, error) {
	if !into.enabled("commit.gpgsign") {
		return w.head.commit, nil
	}
	args := []string{"rev-list", "--reverse", "--topo-order", w.head.commit, "--not", "--exclude=berth/*", "--branches", "--remotes", "--tags"}
	if ours != "" {
		args = append(args, ours)
	}
	signed := map[string]string{}
	if twin := w.signedTwin(ctx, earlier); twin != "" {
		signed[earlier.Head] = twin
		args = append(args, earlier.Head)
	}
	commits, err := into.git.run(ctx, args...)
	if err != nil {
		return "", err
	}
	for id := range strings.FieldsSeq(commits) {
		c, err := w.objects.readCommit(id)
		if err != nil {
			return "", err
		}
		for i, parent := range c.parents {
			c.parents[i] = cmp.Or(signed[parent], parent)
		}
		if signed[id], err = into.signedCommit(ctx, c); err != nil {
			return "", err
		}
	}
	return cmp.Or(signed[w.head.commit], w.head.commit), nil
}

// signedTwin returns the commit that an earlier merge made of the session's
// head, so that its history is not brought in a second time.
func (w *Worktree) signedTwin(ctx context.Context, earlier Landing) string {
	if earlier.Head == "" || !w.repo.descends(ctx, w.head.commit, earlier.Head) {
		return ""
	}
	tree, err := w.objects.treeOf(earlier.Head)
	if err != nil {
		return ""
	}
	// It is the commit that was made or, if that is a merge, its second parent.
	for _, name := range []string{earlier.Into, earlier.Into + "^2"} {
		if twin, err := w.objects.revision(w.repo.commit(ctx, name)); err == nil && twin.tree == tree {
			return twin.commit
		}
	}
	return ""
}

// signedCommit commits in the user's name, with a signature if the user signs.
func (r *Repo) signedCommit(ctx context.Context, c commit) (string, error) {
	committer := r.user("committer")
	c.author = cmp.Or(c.author, r.user("author").now())
	if !r.enabled("commit.gpgsign") {
		c.committer = committer.now()
		c.message = strings.TrimSpace(c.message) + "\n"
		return r.objects.write("commit", c.encode())
	}
	name, rest, _ := strings.Cut(c.author, " <")
	email, date, _ := strings.Cut(rest, "> ")
	g := r.git.input(c.message).with("GIT_AUTHOR_NAME="+name, "GIT_AUTHOR_EMAIL="+email, "GIT_AUTHOR_DATE=@"+date,
		"GIT_COMMITTER_NAME="+committer.name, "GIT_COMMITTER_EMAIL="+committer.email)
	g.terminal = true
	args := []string{"commit-tree", "--gpg-sign", c.tree}
	for _, parent := range c.parents {
		if parent != "" {
			args = append(args, "-p", parent)
		}
	}
	id, err := g.run(ctx, args...)
	if err != nil {
		return "", hint.Errorf("cannot sign the commits, so nothing was changed: %w", err).
			Hint("set up your signing key, turn off commit.gpgSign, or use `berth apply`")
	}
	return id, nil
}
