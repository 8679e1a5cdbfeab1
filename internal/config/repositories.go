package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/berth/berth/internal/config/file"
	"github.com/berth/berth/internal/config/setting"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/userfile"
)

// repositoriesKey is the part of a settings file that has a section of settings for each of some folders.
const repositoriesKey = "repositories"

// A repositorySection has the settings that hold only in a folder and below it.
type repositorySection struct {
	// dir has no links in it.
	dir   string
	layer *layer
}

// takeSections reads the sections for single repositories, and takes them out of a file's root.
// It reads those of all repositories, so that a mistake shows at once.
func (c *Config) takeSections(f file.Text, root *yaml.Node) error {
	const example = "write a folder's absolute path or ~/PATH below repositories:, and indent its settings below that"
	key, sections := file.Member(root, repositoriesKey)
	if key == nil {
		return nil
	}
	at := slices.Index(root.Content, key)
	root.Content = slices.Delete(root.Content, at, at+2)
	if !isSection(sections) {
		return hint.Errorf("%s: repositories is a section and cannot hold a value", f.At(key.Line)).Hint(example)
	}
	for path, settings := range file.Pairs(sections) {
		dir := c.env.expandHome(path.Value)
		if !filepath.IsAbs(dir) || !isSection(settings) {
			return hint.Errorf("%s: repositories: %.200q is not a folder with settings", f.At(path.Line), path.Value).Hint(example)
		}
		if userfile.HasEscaped(dir) {
			return explain(userfile.ErrNotUTF8, f.At(path.Line), "a path in repositories", nil)
		}
		l := newLayer(c.env, setting.RepositorySection)
		l.at = f.At
		if err := l.read(schema(), nil, path.Line, settings); err != nil {
			return err
		}
		c.sections = append(c.sections, repositorySection{userfile.Resolve(filepath.Clean(dir)), l})
	}
	return nil
}

// sectionsFor returns the sections that hold in a folder, the outermost first.
func (c *Config) sectionsFor(dir string) []repositorySection {
	if len(c.sections) == 0 {
		return nil
	}
	dir, _ = c.env.absolute(dir) // without a working folder, no command gets far
	gitDir := linkedGitDir(userfile.Resolve(dir))
	found := slices.DeleteFunc(slices.Clone(c.sections), func(s repositorySection) bool {
		return !userfile.Within(dir, s.dir) && (gitDir == "" || !userfile.Within(gitDir, s.dir))
	})
	slices.SortStableFunc(found, func(a, b repositorySection) int { return len(a.dir) - len(b.dir) })
	return found
}

// linkedGitDir returns the git directory of the linked worktree that a folder lies in, which is inside its
// repository's. It returns nothing for any other folder, and for a worktree that the repository does not know.
func linkedGitDir(dir string) string {
	target := func(name, prefix string) string {
		text, _ := userfile.ReadFile(name, 8<<10) // a folder, or no file, leads nowhere
		path, found := strings.CutPrefix(strings.TrimSpace(string(text)), prefix)
		if !found || path == "" || filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(filepath.Dir(name), path)
	}
	for ; dir != "/"; dir = filepath.Dir(dir) {
		link := filepath.Join(dir, ".git")
		if _, err := os.Lstat(link); err != nil {
			continue
		}
		gitDir := target(link, "gitdir: ")
		if filepath.IsAbs(gitDir) && userfile.Resolve(target(filepath.Join(gitDir, "gitdir"), "")) == link {
			return gitDir
		}
		break
	}
	return ""
}

// HoldFor reports whether these are also the settings of another folder, which a section under repositories may make otherwise.
func (c *Config) HoldFor(dir string) bool {
	return slices.Equal(c.sectionsFor(c.sources.Dir), c.sectionsFor(dir))
}

// splitSectionKey splits a dotted key such as repositories.~/app.terminal.backend into its section
// and the key in there. Any other key has no section. A path may hold dots, so the first split that fits counts.
func splitSectionKey(key string) (section []string, rest string) {
	path, found := strings.CutPrefix(key, repositoriesKey+".")
	if !found || !strings.HasPrefix(path, "/") && !strings.HasPrefix(path, "~/") {
		return nil, key
	}
	for i, r := range path {
		if r != '.' {
			continue
		}
		if _, b := schema().find(path[i+1:], "."); b != nil {
			return []string{repositoriesKey, path[:i]}, path[i+1:]
		}
	}
	return nil, key
}

// withoutSection returns the path that a key of a file has within its repository's section, if it lies in one.
func withoutSection(path []string) []string {
	if len(path) > 0 && path[0] == repositoriesKey {
		return path[min(len(path), 2):]
	}
	return path
}
