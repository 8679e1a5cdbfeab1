package git

import (
	"context"
	"regexp"
	"strings"

	"github.com/berth/berth/backends/change"
)

// List returns the entries of a folder in a commit, or none. The top is ".".
func (r *Repo) List(commit, dir string) []TreeEntry {
	tree, err := r.Objects.TreeOf(commit)
	if err == nil && dir != "." {
		var folder Entry
		folder, err = r.Objects.Lookup(tree, dir)
		tree = folder.Subtree()
	}
	if err != nil {
		return nil
	}
	entries, _ := r.Objects.ReadTree(tree) // whoever needs the files reports a damaged repository
	return entries
}

// Ignored returns those of some paths that git ignores in the checkout.
func (r *Repo) Ignored(ctx context.Context, paths []string) ([]string, error) {
	var named []string
	for _, path := range paths {
		named = append(named, change.Join(".", path)) // or a leading colon would be magic
	}
	ignored, err := r.Git.WithInput(JoinNUL(named)).List(ctx, "check-ignore", "-z", "--stdin")
	for i, path := range ignored {
		ignored[i] = strings.TrimPrefix(path, "./")
	}
	if ExitedWithOne(err) {
		return nil, nil
	}
	return ignored, err
}

// Mentions reports whether the changes between two commits add or remove a word.
func (r *Repo) Mentions(ctx context.Context, from, to, word string) bool {
	paths, _ := r.comparing().Query(ctx, "diff-tree", "-r", "--name-only", "--no-textconv", "--pickaxe-regex", "-S"+wholeWord(word), from, to)
	return paths != ""
}

// wholeWord returns a POSIX pattern for a word that is no part of a longer name.
func wholeWord(word string) string {
	return "(^|[^[:alnum:]_-])" + regexp.QuoteMeta(word) + "($|[^[:alnum:]_-])"
}
