package registry

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/berth/berth/internal/userfile"
)

// settings returns the keys and values in files, of which a later one beats an
// earlier one. A key in a [section] is section.key. That much is common to
// go's, npm's and pip's.
func (u User) settings(files ...string) map[string]string {
	all := map[string]string{}
	for _, file := range files {
		section, last := "", ""
		for line := range strings.Lines(u.text(file)) {
			bare := strings.TrimSpace(line)
			key, value, assigns := strings.Cut(bare, "=")
			if before, after, ok := strings.Cut(key, ": "); ok { // which pip takes too
				key, value, assigns = before, bare[len(key)-len(after):], true
			}
			switch {
			case bare == "" || bare[0] == '#' || bare[0] == ';':
			case bare[0] == '[':
				name, _, _ := strings.Cut(bare[1:], "]")
				section, last = strings.TrimSpace(name)+".", ""
			case last != "" && line[0] != bare[0] && (!assigns || strings.Contains(key, "://")): // indented, it goes on from the line before
				all[last] = strings.TrimSpace(all[last] + " " + bare)
			case assigns && strings.HasSuffix(strings.TrimSpace(key), "[]"): // an item of a list, in npm's
				all[strings.TrimSpace(key)] += unquote(strings.TrimSpace(value)) + "\n"
			case assigns:
				last = strings.ReplaceAll(section+strings.TrimSpace(key), `"`, "")
				all[last] = unquote(strings.TrimSpace(value))
			}
		}
	}
	return all
}

// text returns the text of a file that the user has written, or nothing.
func (u User) text(file string) string {
	const largest = 4 << 20
	if _, err := os.Stat(file); err != nil || !u.trusts(file) { // most are not there, which is quicker to find out
		return ""
	}
	text, _, _ := userfile.ReadText(file, largest) // the tool cannot use it either
	return text
}

// decodeTOML takes what it can of a file. The file's own tool reports mistakes.
func (u User) decodeTOML(file string, into any) {
	if text := u.text(file); text != "" {
		_ = toml.Unmarshal([]byte(text), into)
	}
}

// variableName spells a name as it stands in a variable of cargo's or uv's.
func variableName(name string) string {
	return strings.ToUpper(strings.NewReplacer(".", "_", "-", "_").Replace(name))
}

// unquote also drops a comment.
func unquote(value string) string {
	if value != "" && (value[0] == '"' || value[0] == '\'') {
		value, _, _ = strings.Cut(value[1:], value[:1])
		return value
	}
	value, _, _ = strings.Cut(value, " #")
	value, _, _ = strings.Cut(value, " ;")
	return strings.TrimSpace(value)
}

func (u User) trusts(path string) bool {
	return filepath.IsAbs(path) && !slices.ContainsFunc(u.untrusted, func(dir string) bool {
		return strings.HasPrefix(filepath.Clean(path), dir+"/") || userfile.Within(path, dir)
	})
}

func (u User) inHome(name string) string { return filepath.Join(u.env["HOME"], name) }

func (u User) expandHome(path string) string {
	if name, ok := strings.CutPrefix(path, "~/"); ok {
		return u.inHome(name)
	}
	return path
}

func (u User) configDir() string {
	if runtime.GOOS == "darwin" {
		return u.inHome("Library/Application Support")
	}
	return cmp.Or(u.env["XDG_CONFIG_HOME"], u.inHome(".config"))
}

// program returns the path of the user's own program of that name, or nothing.
func (u User) program(name string) string {
	for _, dir := range filepath.SplitList(u.env["PATH"]) {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 && u.trusts(path) {
			return path
		}
	}
	return ""
}

// installation returns the folder whose bin holds a program, or nothing.
func (u User) installation(name string) string {
	if path := u.program(name); path != "" {
		return filepath.Dir(filepath.Dir(userfile.Resolve(path)))
	}
	return ""
}
