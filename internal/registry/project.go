package registry

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/berth/berth/internal/userfile"
)

// FitTo adapts the variables to a project's own settings. It only takes
// variables away and adds stand-ins, so the project adds no host and no credential.
func (f *Found) FitTo(project string) {
	f.yieldToUV(project)
	f.standInForNPMTokens(project)
}

// yieldToUV takes away the indexes that Berth has derived for uv where they would
// rewrite a uv.lock, or where the project names its own: a variable would beat that.
func (f *Found) yieldToUV(project string) {
	for _, v := range f.portable {
		if !v.derived || v.value == "" || v.name != "UV_DEFAULT_INDEX" && v.name != "UV_INDEX" {
			continue
		}
		overrides := v.name == "UV_DEFAULT_INDEX" && hasDefaultUVIndex(project)
		if overrides || f.uvFollowsPip && isLockedElsewhere(project, strings.Fields(v.value)) {
			f.Env = slices.DeleteFunc(f.Env, func(variable string) bool { return variable == v.name+"="+v.value })
		}
	}
}

func hasDefaultUVIndex(project string) bool {
	return slices.ContainsFunc(nearTop(project, "pyproject.toml", "uv.toml"), func(text string) bool {
		var file struct {
			uvSettings
			Tool struct{ UV uvSettings }
		}
		_ = toml.Unmarshal([]byte(text), &file) // uv reports mistakes
		return file.hasDefault() || file.Tool.UV.hasDefault()
	})
}

// isLockedElsewhere reports whether a uv.lock takes packages from registries, and none from these indexes.
func isLockedElsewhere(project string, indexes []string) bool {
	const key = `registry = "`
	return slices.ContainsFunc(nearTop(project, "uv.lock"), func(lock string) bool {
		names := func(index string) bool { return strings.Contains(lock, key+strings.TrimSuffix(index, "/")) }
		return strings.Contains(lock, key) && !slices.ContainsFunc(indexes, names)
	})
}

// nearTop returns the texts of the files of some names, in a project's top folder and the two levels below.
func nearTop(project string, names ...string) (texts []string) {
	const levels, largest = 2, 64 << 20
	_ = fs.WalkDir(os.DirFS(project), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return nil //nolint:nilerr // uv could not read that folder either
		}
		if path != "." && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules") {
			return fs.SkipDir
		}
		for _, name := range names {
			if text, _, err := userfile.ReadText(filepath.Join(project, path, name), largest); err == nil {
				texts = append(texts, text)
			}
		}
		if strings.Count(path, "/") == levels-1 {
			return fs.SkipDir
		}
		return nil
	})
	return texts
}

// standInForNPMTokens sets the variables that a project's .npmrc takes credentials from, without which Yarn 1 does not start.
func (f *Found) standInForNPMTokens(project string) {
	const largest = 1 << 20
	text, _, err := userfile.ReadText(filepath.Join(project, ".npmrc"), largest)
	if err != nil { // most projects have none
		return
	}
	credential := regexp.MustCompile(`(?m)^[^#;=\n]*_(?:authToken|auth|password)\s*=\s*"?\$\{(\w+)\}`)
	for _, match := range credential.FindAllStringSubmatch(text, -1) {
		f.set(match[1], standInToken)
		f.portable = append(f.portable, variable{name: match[1], value: standInToken})
	}
}
