package worktree

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/internal/notice"
)

// Unfiltered says why files would be merged without the filter that is meant
// for them, such as one that encrypts. It has at most one reason for each path.
func (r *Review) Unfiltered(ctx context.Context, versions []Version) (map[string]string, error) {
	reasons := map[string]string{}
	if r.options.InPlace { // the user's own `git add` stores those files
		return reasons, nil
	}
	versions = slices.DeleteFunc(slices.Clone(versions), func(v Version) bool { return v.Blob == "" || v.Blob == v.Before })
	if len(versions) == 0 {
		return reasons, nil
	}
	rules, err := r.filterRules(ctx, versions)
	if err != nil {
		return nil, err
	}
	for _, v := range versions { // the result comes before the history
		reason := r.whyUnfiltered(v, rules)
		switch {
		case reason == "" || reasons[v.Path] != "":
		case v.Commit == "":
			reasons[v.Path] = "is stored unfiltered: " + reason
		default:
			reasons[v.Path] = fmt.Sprintf("is stored unfiltered in commit %.12s: %s; merge --squash leaves it out", v.Commit, reason)
		}
	}
	return reasons, nil
}

// filterRules holds the names of files' filters, by path.
type filterRules struct {
	// own are those in the tree of each commit. The empty commit is the session's result.
	own map[string]map[string]string
	// users are those at the session's base, or else in the checkout.
	users map[string]string
	// contents has the paths of the base's filtered files, by the ids of what a checkout has in them.
	contents map[string]string
}

func (r *Review) filterRules(ctx context.Context, versions []Version) (rules filterRules, err error) {
	all, byCommit := git.Files{}, map[string]git.Files{}
	for _, v := range versions {
		if byCommit[v.Commit] == nil {
			byCommit[v.Commit] = git.Files{}
		}
		all[v.Path] = git.Entry{Mode: git.ModeRegular, ID: v.Blob}
		byCommit[v.Commit][v.Path] = all[v.Path]
	}
	byCommit[""] = all
	rules.contents = map[string]string{}
	for _, path := range slices.Sorted(maps.Keys(r.extras.StandIns)) {
		rules.contents[r.extras.StandIns[path].Content] = path
	}
	empty, _ := r.repo.Hash.Sum(strings.NewReader(""), 0) // reading a string cannot fail
	delete(rules.contents, empty)
	rules.own = map[string]map[string]string{}
	for commit, files := range byCommit {
		tree := r.to
		if commit != "" {
			if tree, err = r.objects.TreeOf(commit); err != nil {
				return rules, err
			}
		}
		if rules.own[commit], err = filtersIn(ctx, r.repo, tree, files); err != nil {
			return rules, err
		}
	}
	if rules.users, err = filtersInCheckout(ctx, r.repo, all); err != nil {
		return rules, err
	}
	atBase, err := filtersIn(ctx, r.repo, r.line.Bases.Work.Tree, all)
	maps.Copy(rules.users, atBase)
	return rules, err
}

// filtersIn returns the filters that a tree gives to files. It starts no program where there can be none.
func filtersIn(ctx context.Context, repo *git.Repo, tree string, files git.Files) (map[string]string, error) {
	rules, err := repo.Objects.AttributeFiles(tree, files.Paths())
	if err != nil || len(rules) == 0 && len(repo.CustomFilters()) == 0 {
		return nil, err
	}
	attrs, err := repo.AttributesIn(ctx, tree, files)
	filters := map[string]string{}
	for path, a := range attrs {
		if a.Has("filter") {
			filters[path] = a["filter"]
		}
	}
	return filters, err
}

// filtersInCheckout returns the user's filters, other than LFS, that the checkout's attribute files give to files.
func filtersInCheckout(ctx context.Context, repo *git.Repo, files git.Files) (map[string]string, error) {
	filters, custom := map[string]string{}, repo.CustomFilters()
	if len(custom) == 0 || repo.Top == "" {
		return filters, nil
	}
	fields, err := repo.Git.WithInput(git.JoinNUL(files.Paths())).List(ctx, "check-attr", "-z", "--stdin", "filter")
	for ; len(fields) >= 3; fields = fields[3:] {
		if slices.Contains(custom, fields[2]) {
			filters[fields[0]] = fields[2]
		}
	}
	return filters, err
}

// whyUnfiltered returns nothing for a version that has passed through its filter, or has none.
func (r *Review) whyUnfiltered(v Version, rules filterRules) string {
	own, last, users := rules.own[v.Commit][v.Path], rules.own[""][v.Path], rules.users[v.Path]
	switch {
	case users != "" && users != "lfs" && own != users:
		return fmt.Sprintf("the session's attributes do not give it your filter %.50q", users)
	case last != "" && last != "lfs" && own != last:
		return fmt.Sprintf("the rule for the filter %.50q came later", last)
	case own != "" && !r.repo.IsFiltered(git.Attributes{"filter": own}):
		return fmt.Sprintf("the filter %.50q is not set up in your git", own)
	case own != "" && r.extras.Unfiltered[v.Blob]:
		return fmt.Sprintf("the filter %.50q failed, or was turned off", own)
	case own == "" && users == "" && rules.contents[v.Blob] != "":
		return "it has the content of " + notice.Path(rules.contents[v.Blob]) + ", without that file's filter"
	}
	return ""
}
