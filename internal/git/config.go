package git

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func (r *Repo) readConfig() map[string]string {
	// A configuration that git cannot read has already failed Find.
	items, _ := r.Git.Query(context.Background(), "config", "--list", "-z")
	config := map[string]string{}
	for _, item := range SplitNUL(items) {
		key, value, hasValue := strings.Cut(item, "\n")
		if !hasValue {
			value = "true"
		}
		config[key] = value
	}
	return config
}

// Enabled reports whether a boolean setting of git's is true. The key is in lower case.
func (r *Repo) Enabled(key string) bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(r.Config()[key]))
}

// IgnoresCase reports whether git ignores letter case in the checkout, as it does on a Mac's disk.
func (r *Repo) IgnoresCase() bool { return r.Enabled("core.ignorecase") }

// IgnoreRules returns the rules that do not come from the files in the checkout's folder.
func (r *Repo) IgnoreRules() []byte {
	global, _ := os.ReadFile(r.UserFile("core.excludesfile", "ignore")) // either may be missing
	local, _ := os.ReadFile(filepath.Join(r.Common, "info", "exclude"))
	return slices.Concat(global, []byte("\n"), local, []byte("\n"), r.hiddenIgnoreRules(), []byte(LiteralRules(r.AlsoIgnored)))
}

// LiteralRules returns ignore rules for exactly these paths.
func LiteralRules(paths []string) string {
	var rules strings.Builder
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")
	for _, path := range slices.Sorted(slices.Values(paths)) {
		rules.WriteString("/" + escape.Replace(path) + "\n")
	}
	return rules.String()
}

// UserFile returns the absolute path of the file that a setting names. Where the
// setting is absent, that is the file of this name in git's own folder of settings.
func (r *Repo) UserFile(key, name string) string {
	home, _ := os.UserHomeDir()
	file, isSet := r.Config()[key]
	switch {
	case !isSet:
		file = filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", name)
	case file == "":
		return os.DevNull
	case strings.HasPrefix(file, "~/"):
		file = filepath.Join(home, file[2:])
	case strings.HasPrefix(file, "~") || strings.HasPrefix(file, "%("):
		file, _ = r.Git.Query(context.Background(), "config", "--type=path", key) // git itself fails on a path that it cannot expand
	}
	return absolute(r.Git.Dir, file)
}
