package git

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/berth/berth/backends/change"
)

// SparseFile has the patterns of a sparse checkout, in its git directory.
const SparseFile = "info/sparse-checkout"

// A Cone is the set of paths that a sparse checkout has. Its exported fields may be stored with gob.
type Cone struct {
	// Patterns is the text of SparseFile. ConeMode says that the patterns name only folders.
	Patterns             string
	ConeMode, IgnoreCase bool

	parse  sync.Once
	parsed change.Patterns
}

// Cone returns that of the checkout, or nil if the checkout is not sparse.
func (r *Repo) Cone() *Cone {
	if r.Top == "" {
		return nil
	}
	patterns, err := os.ReadFile(filepath.Join(r.GitDir, SparseFile))
	if err != nil || !r.Enabled("core.sparsecheckout") { // without the file, git checks out everything
		return nil
	}
	return &Cone{Patterns: string(patterns), ConeMode: r.Enabled("core.sparsecheckoutcone"), IgnoreCase: r.IgnoresCase()}
}

// Has reports whether the file at a path is in the cone. A nil cone has every file.
func (c *Cone) Has(path string) bool { return c == nil || c.has(path, false) }

func (c *Cone) has(path string, isDir bool) bool {
	if path == "" {
		return false
	}
	if inside, decided := c.Match(path, isDir); decided {
		return inside
	}
	dir, _ := change.Split(path)
	return c.has(dir, true)
}

// Match reports what the patterns say of a path itself. Where they have not decided, the folder above the path counts.
func (c *Cone) Match(path string, isDir bool) (inside, decided bool) {
	c.parse.Do(func() { c.parsed = change.ParsePatterns(c.Patterns, c.IgnoreCase) })
	return c.parsed.Match(path, isDir)
}

// notSparse returns git such that it takes no notice of the checkout's cone.
func (g Runner) notSparse() Runner { return g.WithConfig("core.sparseCheckout=false") }

// Skip marks paths of the index as left out of the working tree.
func (g Runner) Skip(ctx context.Context, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	return g.notSparse().WithInput(JoinNUL(paths)).Run(ctx, "update-index", "--skip-worktree", "-z", "--stdin")
}

// Skipped returns those of some paths that the index marks as left out of the working tree.
func (g Runner) Skipped(ctx context.Context, paths []string) (map[string]bool, error) {
	listing, err := g.Output(ctx, "ls-files", "-z", "-t")
	all, skipped := ParseSkipped(listing), map[string]bool{}
	for _, path := range paths {
		skipped[path] = all[path]
	}
	return skipped, err
}

// ParseSkipped returns the paths that the output of `git ls-files -z -t` marks as left out of the working tree.
func ParseSkipped(listing string) map[string]bool {
	skipped := map[string]bool{}
	for _, item := range SplitNUL(listing) {
		if path, found := strings.CutPrefix(item, "S "); found {
			skipped[path] = true
		}
	}
	return skipped
}

// hiddenIgnoreRules returns the rules of the ignore files that a sparse checkout leaves out of folders
// that it has, rewritten to count from the top. Git reads those from the index. In cone mode there are none.
func (r *Repo) hiddenIgnoreRules() (rules []byte) {
	const longest = 1 << 20
	if cone := r.Cone(); cone == nil || cone.ConeMode {
		return nil
	}
	// An index that git cannot read has no rules for git either.
	items, _ := r.Git.List(context.Background(), "ls-files", "-z", "-t", "--stage", "--", ":(glob)**/"+change.IgnoreFile)
	files := Files{}
	for _, item := range items {
		entry, path, _ := strings.Cut(item, "\t")
		dir, _ := change.Split(path)
		if _, err := os.Lstat(filepath.Join(r.Top, dir)); err == nil && strings.HasPrefix(entry, "S 100") {
			files[path] = Entry{ModeRegular, strings.Fields(entry)[2]}
		}
	}
	files, _ = r.Objects.Downloaded(files)
	// The rules of an inner folder win, so they come later.
	paths := files.Paths()
	slices.SortStableFunc(paths, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	for _, path := range paths {
		text, _ := r.Objects.ReadStart(files[path].ID, longest)
		dir, _ := change.Split(path)
		for line := range strings.SplitSeq(text, "\n") {
			rules = append(rules, ruleFromTop(dir, line)+"\n"...)
		}
	}
	return rules
}

// ruleFromTop returns a line of the ignore file in dir as the ignore file at the top would have it.
func ruleFromTop(dir, line string) string {
	pattern, negated := strings.CutPrefix(line, "!")
	bare := strings.TrimRight(pattern, " \r/")
	if dir == "" || bare == "" || strings.HasPrefix(line, "#") {
		return line
	}
	if !strings.Contains(bare, "/") { // it matches at any depth
		pattern = "**/" + pattern
	}
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "\n", "?")
	rule := "/" + escape.Replace(dir) + "/" + strings.TrimPrefix(pattern, "/")
	if negated {
		return "!" + rule
	}
	return rule
}
