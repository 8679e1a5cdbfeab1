package jail

import (
	"path/filepath"
	"strings"

	"github.com/berth/berth/backends/internal/envvar"
)

// ownGems is the folder, in the sandbox's home, that gems are installed in.
const ownGems = ".berth-gems"

// gemRedirection has Ruby install into ownGems, and still find the user's gems. It leaves alone a GEM_HOME that a command has chosen.
const gemRedirection = `# Berth shows your GEM_HOME read-only, so new gems go to the sandbox's home.
if defined?(Gem) && ENV["GEM_HOME"] == ENV["BERTH_READ_ONLY_GEMS"] && ENV["HOME"]
  ENV["GEM_PATH"] = Gem.path.join(File::PATH_SEPARATOR)
  ENV["GEM_HOME"] = File.join(ENV["HOME"], "` + ownGems + `")
  Gem.clear_paths
end
`

// redirectGems returns the variables of confined commands such that `gem install` and `bundle install` work with the user's GEM_HOME.
func (v view) redirectGems(environ []string) []string {
	users := v.host.buildVariables["GEM_HOME"]
	if users == "" {
		return environ
	}
	env, script := envvar.Map(environ), v.provide("berth_gems.rb", gemRedirection)
	if strings.ContainsAny(script, " \t\n") { // RUBYOPT has no quotes
		env["RUBYLIB"] = strings.TrimSuffix(filepath.Dir(script)+":"+env["RUBYLIB"], ":")
		script = filepath.Base(script)
	}
	env["RUBYOPT"] = strings.TrimSpace("-r" + script + " " + env["RUBYOPT"])
	env["BERTH_READ_ONLY_GEMS"] = users
	env["PATH"] += ":" + filepath.Join(env["HOME"], ownGems, "bin")
	return list(env)
}
