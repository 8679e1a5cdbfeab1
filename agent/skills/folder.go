package skills

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// folderVariable stands for a skill's folder in the text that Berth saves.
const folderVariable = "${HERMES_SKILL_DIR}"

var (
	// variables are what agents put a skill's folder in place of.
	variables = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\$\{(HERMES|CLAUDE)_SKILL_DIR\}|\$(HERMES|CLAUDE)_SKILL_DIR\b|\$?\{baseDir\}/`)
	})
	// installed is a path among an agent's skills, below a home folder.
	installed = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:(?:~|\$HOME|\$\{HOME\})/\.\w+|\$HERMES_HOME|\$\{HERMES_HOME(?::-(?:\$\{HOME\}|[^}\s])*)?\})/skills/([\w./-]*\w)`)
	})
)

// Shown returns the text of a skill's file with dir wherever it names the skill's own folder.
func (s Skill) Shown(file, text, dir string) string {
	if !isProse(file) {
		return text
	}
	return strings.ReplaceAll(s.Portable(file, text, dir), folderVariable, dir)
}

// Portable returns the text of a skill's file with one variable for each way to name the
// skill's own folder, dir among them. A script stays as it is, since nothing would set the variable.
func (s Skill) Portable(file, text, dir string) string {
	if !isProse(file) {
		return text
	}
	text = variables().ReplaceAllStringFunc(text, func(variable string) string {
		switch variable {
		case "${baseDir}/": // a program's own, in an example
			return variable
		case "{baseDir}/":
			return folderVariable + "/"
		}
		return folderVariable
	})
	for _, known := range []string{dir, s.Dir} {
		if known != "" {
			text = strings.ReplaceAll(text, known+"/", folderVariable+"/")
		}
	}
	return installed().ReplaceAllStringFunc(text, s.fromInstalled)
}

// fromInstalled takes the skill to be in any category, since skills are moved and copied.
func (s Skill) fromInstalled(name string) string {
	parts := strings.Split(installed().FindStringSubmatch(name)[1], "/")
	for i, part := range parts {
		if i > 0 && slices.Contains(supporting, part) {
			break
		}
		if part == s.Name || part == filepath.Base(s.Dir) {
			name = path.Join(folderVariable, path.Join(parts[i+1:]...))
		}
	}
	return name
}

func isProse(file string) bool { return file == "" || strings.EqualFold(path.Ext(file), ".md") }
