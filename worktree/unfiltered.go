package worktree

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Unfiltered says why files would be merged without the filter that is meant
// for them, such as one that encrypts. It has at most one reason for each path.
func (w *Worktree) Unfiltered(ctx context.Context, versions []Version) (map[string]string, error) {
	reasons := map[string]string{}
	if w.options.InPlace { // the user's own `git add` stores those files
		return reasons, nil
	}
	versions = slices.DeleteFunc(slices.Clone(versions), func(v Version) bool { return v.Blob == "" || v.Blob == v.Before })
	if len(versions) == 0 {
		return reasons, nil
	}
	rules, err := w.filterRules(ctx, versions)
	if err != nil {
		return nil, err
	}
	for _, v := range versions { // the result comes before the history
		reason := w.whyUnfiltered(v, rules)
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

func (w *Worktree) filterRules(ctx context.Context, versions []Version) (rules filterRules, err error) {
	all, byCommit := items{}, map[string]items{}
	for _, v := range versions {
		if byCommit[v.Commit] == nil {
			byCommit[v.Commit] = items{}
		}
		all[v.Path] = item{modeRegular, v.Blob}
		byCommit[v.Commit][v.Path] = all[v.Path]
	}
	byCommit[""] = all
	rules.contents = map[string]string{}
	for _, path := range slices.Sorted(maps.Keys(w.extras.StandIns)) {
		rules.contents[w.extras.StandIns[path].Content] = path
	}
	empty, _ := w.repo.Hash.Sum(strings.NewReader(""), 0) // reading a string cannot fail
	delete(rules.contents, empty)
	from, to, err := w.result(ctx)
	if err != nil {
		return rules, err
	}
	rules.own = map[string]map[string]string{}
	for commit, files := range byCommit {
		tree := to
		if commit != "" {
			if tree, err = w.objects.treeOf(commit); err != nil {
				return rules, err
			}
		}
		if rules.own[commit], err = w.repo.filtersIn(ctx, tree, files); err != nil {
			return rules, err
		}
	}
	if rules.users, err = w.repo.filtersInCheckout(ctx, all); err != nil {
		return rules, err
	}
	atBase, err := w.repo.filtersIn(ctx, from, all)
	maps.Copy(rules.users, atBase)
	return rules, err
}

// filtersIn returns the filters that a tree gives to files. It starts no program where there can be none.
func (r *Repo) filtersIn(ctx context.Context, tree string, files items) (map[string]string, error) {
	rules, err := r.objects.attributeFiles(tree, files.paths())
	if err != nil || len(rules) == 0 && len(r.customFilters()) == 0 {
		return nil, err
	}
	attrs, err := r.attributesIn(ctx, tree, files)
	filters := map[string]string{}
	for path, a := range attrs {
		if a.has("filter") {
			filters[path] = a["filter"]
		}
	}
	return filters, err
}

// filtersInCheckout returns those of customFilters that the checkout's attribute files give to files.
func (r *Repo) filtersInCheckout(ctx context.Context, files items) (map[string]string, error) {
	filters, custom := map[string]string{}, r.customFilters()
	if len(custom) == 0 || r.Top == "" {
		return filters, nil
	}
	fields, err := r.git.input(joinNUL(files.paths())).list(ctx, "check-attr", "-z", "--stdin", "filter")
	for ; len(fields) >= 3; fields = fields[3:] {
		if slices.Contains(custom, fields[2]) {
			filters[fields[0]] = fields[2]
		}
	}
	return filters, err
}

// whyUnfiltered returns nothing for a version that has passed through its filter, or has none.
func (w *Worktree) whyUnfiltered(v Version, rules filterRules) string {
	own, last, users := rules.own[v.Commit][v.Path], rules.own[""][v.Path], rules.users[v.Path]
	switch {
	case users != "" && users != "lfs" && own != users:
		return fmt.Sprintf("the session's attributes do not give it your filter %.50q", users)
	case last != "" && last != "lfs" && own != last:
		return fmt.Sprintf("the rule for the filter %.50q came later", last)
	case own != "" && !w.repo.filtered(attributes{"filter": own}):
		return fmt.Sprintf("the filter %.50q is not set up in your git", own)
	case own != "" && w.extras.Unfiltered[v.Blob]:
		return fmt.Sprintf("the filter %.50q failed, or was turned off", own)
	case own == "" && users == "" && rules.contents[v.Blob] != "":
		return "it has the content of " + shortPath(rules.contents[v.Blob]) + ", without that file's filter"
	}
	return ""
}
