package worktree

import (
	"context"
	"os"
	"path/filepath"
	"slices"
)

// Hooks returns the paths in the checkout that the user's git runs hooks from:
// core.hooksPath, and whatever the links among the hooks lead to.
func (r *Repo) Hooks(ctx context.Context) (paths []string) {
	if r.Top == "" {
		return nil
	}
	dir := filepath.Join(r.Common, "hooks")
	// Pairs of scope and value, of which the last is Berth's own. A configuration that git cannot read has failed Find.
	fields, _ := r.git.list(ctx, "config", "-z", "--show-scope", "--type=path", "--get-all", "core.hooksPath")
	for i := 0; i+1 < len(fields); i += 2 {
		if value := fields[i+1]; value != os.DevNull && value != "" {
			if dir = value; !filepath.IsAbs(dir) {
				dir = filepath.Join(r.Top, dir)
			}
		}
	}
	candidates := []string{dir}
	entries, _ := os.ReadDir(dir) // the session may be the one to add it
	for _, entry := range entries {
		candidates = append(candidates, filepath.Join(dir, entry.Name()))
	}
	for _, path := range slices.Clone(candidates) {
		if target, err := filepath.EvalSymlinks(path); err == nil && target != path {
			candidates = append(candidates, target)
		}
	}
	for _, path := range candidates {
		if inside, err := filepath.Rel(r.Top, path); err == nil && filepath.IsLocal(inside) {
			paths = append(paths, inside)
		}
	}
	return paths
}
