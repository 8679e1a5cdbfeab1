package git

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Drivers says which of the configured filters and merge drivers git may run.
type Drivers int

// The choices of drivers.
const (
	AllDrivers Drivers = iota
	OnlyLFS
	NoDrivers
)

// textMerge does what git does for a file that has no merge driver.
const textMerge = "git merge-file --marker-size=%L %A %O %B || exit 1"

// hookEvents are those that Berth's git commands can set off.
var hookEvents = []string{"reference-transaction", "post-index-change", "post-checkout", "pre-auto-gc"}

// harmlessVerbs are the git commands that run no hook and no driver.
var harmlessVerbs = []string{"version", "config", "rev-parse"}

// installed holds the version of the git program, which is asked for once.
var installed struct {
	once    sync.Once
	version string
}

// hasConfiguredHooks reports whether git runs the hooks that its configuration defines.
func hasConfiguredHooks() bool {
	installed.once.Do(func() {
		installed.version, _ = Runner{}.Query(context.Background(), "version") // a git that does not say counts as new
	})
	return !olderThan(installed.version, 2, 54)
}

// disarmed returns git with the configured hooks turned off, and the drivers
// that it may not run. Git turns those off only by name. So the configuration
// is read anew for each command: a merge may just have replaced a file that it includes.
func (g Runner) disarmed(ctx context.Context) (Runner, error) {
	if g.Drivers == AllDrivers && !hasConfiguredHooks() {
		return g, nil
	}
	reader := Runner{Dir: g.Dir, env: g.env, flags: g.flags}
	keys, err := reader.Query(ctx, "config", "--list", "--name-only", "-z")
	if err != nil {
		return g, err
	}
	// Since 2.55 an event can be turned off too, which also holds for a git that this one starts in a submodule.
	for _, event := range hookEvents {
		g = g.WithConfig("hook." + event + ".enabled=false")
	}
	for _, key := range SplitNUL(keys) {
		section, name, variable := splitKey(key)
		prefix := strings.TrimSuffix(key, variable)
		switch {
		case section == "hook" && variable == "event":
			g = g.withKey(prefix+"enabled", "false")
		case g.Drivers == AllDrivers:
		case section == "merge" && variable == "driver":
			g = g.withKey(key, textMerge)
		case section == "filter" && (name != "lfs" || g.Drivers == NoDrivers):
			g = g.withKey(prefix+"process", "").withKey(prefix+"required", "false")
		}
	}
	return g, nil
}

// withKey overrides a setting whose key may hold "=", at which -c would split it.
func (g Runner) withKey(key, value string) Runner {
	variable := "BERTH_GIT_SETTING_" + strconv.Itoa(len(g.env))
	g.flags = append(slices.Clip(g.flags), "--config-env="+key+"="+variable)
	return g.WithEnv(variable + "=" + value)
}

// splitKey takes apart a key of git's configuration. The name may hold dots, or be missing.
func splitKey(key string) (section, name, variable string) {
	section, rest, _ := strings.Cut(key, ".")
	dot := strings.LastIndexByte(rest, '.')
	if dot < 0 {
		return section, "", rest
	}
	return section, rest[:dot], rest[dot+1:]
}

// DisableDrivers keeps git from running any filter or merge driver. It is for a
// checkout that a session works in, where those may be scripts that the session has written.
func (r *Repo) DisableDrivers() { r.Git.Drivers = NoDrivers }
