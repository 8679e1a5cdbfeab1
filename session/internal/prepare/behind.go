package prepare

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/config/secrets"
)

// clutter has the patterns of ignored files that tools make for themselves, and that nobody misses in a sandbox.
var clutter = strings.Fields(`.git .DS_Store Thumbs.db .idea .vscode .claude .berth .berth.yaml .hermes .worktreeinclude .direnv
	__pycache__ .*_cache .cache .turbo .tox .nyc_output coverage .coverage .eslintcache *.egg-info *.tsbuildinfo *.log *.pyc *.o *.swp *~`)

// LeftBehind names some of the checkout's ignored files that no sandbox gets, the likeliest to be missed first.
// To be quick, it looks only at the top, one level below, where commands start, and in the projects' packages.
func (p Plan) LeftBehind(ctx context.Context, included []string) (names []string) {
	const mostFolders, mostCandidates, mostNames = 50, 500, 6
	dirs := []string{".", cmp.Or(p.settings.Dir, ".")}
	for _, project := range p.Projects {
		dirs = append(dirs, project.Packages...)
	}
	_, belowTop := p.files.List(".")
	dirs = append(dirs, belowTop...)
	installed, _ := p.Installed()
	var untracked []string
	for i, dir := range dirs[:min(len(dirs), mostFolders)] {
		if slices.Index(dirs, dir) == i {
			untracked = append(untracked, p.files.untrackedIn(dir)...)
		}
	}
	untracked = slices.DeleteFunc(untracked[:min(len(untracked), mostCandidates)], func(name string) bool {
		return slices.Contains(installed, name) || slices.ContainsFunc(included, func(file string) bool { return change.Within(file, name) })
	})
	if len(untracked) == 0 {
		return nil
	}
	names, _ = p.files.repo.Ignored(ctx, untracked) // the session does without the list
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(secrets.KindOfFile(a), secrets.KindOfFile(b)) })
	if len(names) > mostNames {
		return append(names[:mostNames], fmt.Sprintf("and %d more", len(names)-mostNames))
	}
	return names
}

// untrackedIn returns the paths in a folder of the checkout that the commit lacks, without the clutter.
func (c commitFiles) untrackedIn(dir string) (paths []string) {
	tracked := map[string]bool{}
	for _, entry := range c.repo.List(c.commit, dir) {
		tracked[entry.Name] = true
	}
	entries, _ := os.ReadDir(filepath.Join(c.repo.Top, dir)) // the checkout may be on another commit
	for _, entry := range entries {
		name := entry.Name()
		if !tracked[name] && !slices.ContainsFunc(clutter, func(pattern string) bool { return change.MatchText(pattern, name) }) {
			paths = append(paths, path.Join(dir, name))
		}
	}
	return paths
}
