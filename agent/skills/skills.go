// Package skills finds, reads and writes procedures in the Agent Skills format:
// a folder with a SKILL.md, whose front matter has a name and a description.
package skills

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/internal/userfile"
)

// Main is the file that makes a folder a skill.
const Main = "SKILL.md"

// maxFolders ends a search that has been pointed at a whole disk.
const maxFolders = 20_000

// Library is where skills are. Of two with one name, the first that is found counts.
type Library struct {
	// Local, if set, has the skills of one repository alone. It comes first.
	Local string
	// LocalOnly sends every write to Local. Without it, only the skills that are there are changed there.
	LocalOnly bool
	// Own has the user's skills for all repositories. It comes before the Others, which are never written.
	Own    string
	Others []string
	// Disabled names skills to leave out.
	Disabled []string
	// System is the one that commands run on, as Go names it. Skills for other systems are left out.
	System string
}

// Skill is one procedure.
type Skill struct {
	Name, Description string
	// Dir is its folder, by the path at which it was found.
	Dir string
}

// List returns the skills by name, and what is wrong with those that cannot be used.
func (l Library) List() (skills []Skill, problems []error) {
	s := search{Library: l, seen: map[string]bool{}, found: map[string]Skill{}}
	for _, root := range append([]string{l.Local, l.Own}, l.Others...) {
		if root == "" {
			continue
		}
		if s.visit(root, userfile.Resolve(root)); len(s.seen) > maxFolders {
			s.problems = append(s.problems, fmt.Errorf("%s: the search has stopped after %d folders", root, maxFolders))
			break
		}
	}
	byName := func(a, b Skill) int { return strings.Compare(a.Name, b.Name) }
	return slices.SortedFunc(maps.Values(s.found), byName), s.problems
}

// IsLocal reports whether a skill is one of this repository's alone.
func (l Library) IsLocal(skill Skill) bool {
	return l.Local != "" && userfile.Within(skill.Dir, l.Local)
}

// Find takes a skill's name, or else the end of its folder's path.
func (l Library) Find(name string) (Skill, error) {
	skills, _ := l.List()
	at := slices.IndexFunc(skills, func(s Skill) bool { return s.Name == name })
	if at < 0 {
		at = slices.IndexFunc(skills, func(s Skill) bool { return strings.HasSuffix(s.Dir, "/"+name) })
	}
	if at < 0 {
		return Skill{}, fmt.Errorf("there is no skill %q", name)
	}
	return skills[at], nil
}

type search struct {
	Library
	// seen has the real paths of folders, since links may lead in circles.
	seen     map[string]bool
	found    map[string]Skill
	problems []error
}

// supporting are the folders of a skill whose files are never skills themselves.
var supporting = []string{"scripts", "references", "templates", "assets"}

// skipped reports whether a name is that of a hidden file, which may hold keys, or of installed packages.
func skipped(name string) bool {
	return strings.HasPrefix(name, ".") || slices.Contains([]string{"node_modules", "venv", "__pycache__"}, name)
}

func (s *search) visit(dir, resolved string) {
	if s.seen[resolved] || len(s.seen) > maxFolders {
		return
	}
	s.seen[resolved] = true
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.problems = append(s.problems, err)
	}
	isSkill := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == Main })
	if isSkill {
		s.add(dir)
	}
	for _, entry := range entries {
		switch below := filepath.Join(dir, entry.Name()); {
		case skipped(entry.Name()) || isSkill && slices.Contains(supporting, entry.Name()):
		case entry.IsDir():
			s.visit(below, filepath.Join(resolved, entry.Name()))
		case entry.Type() == fs.ModeSymlink && !isSkill: // a stranger's skill may link to anything
			if info, err := os.Stat(below); err == nil && info.IsDir() {
				s.visit(below, userfile.Resolve(below))
			}
		}
	}
}

func (s *search) add(dir string) {
	file := filepath.Join(dir, Main)
	text, _, err := userfile.ReadText(file, maxText)
	if err != nil {
		s.problems = append(s.problems, err)
		return
	}
	h, err := parseHeader(text, filepath.Base(dir))
	_, taken := s.found[h.Name]
	switch {
	case slices.Contains(s.Disabled, h.Name):
	case err != nil:
		s.problems = append(s.problems, fmt.Errorf("%s: %w", file, err))
	case !taken && h.suits(s.System):
		s.found[h.Name] = Skill{Name: h.Name, Description: h.Description, Dir: dir}
	}
}

// Index returns a line for each skill, with shorter descriptions and then fewer lines to keep to a number of bytes.
func Index(skills []Skill, room int) string {
	const shortest = 80
	var text strings.Builder
	for i, skill := range skills {
		if text.Len() > room {
			fmt.Fprintf(&text, "- and %d more\n", len(skills)-i)
			break
		}
		share := max(shortest, (room-text.Len())/(len(skills)-i)-len(skill.Name))
		fmt.Fprintf(&text, "- %s: %.*s\n", skill.Name, share, skill.Description)
	}
	return text.String()
}
