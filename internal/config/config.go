// Package config reads and writes Berth's settings.
//
// One table declares every setting. Load reads each layer (Hermes Agent's
// variables and file, Berth's file and variables, flags) against that table
// and lets the highest win. It fails closed: a mistake that could leave the
// sandbox weaker than the user meant is an error, never a default.
//
// Every error is the user's to fix. It says what is wrong and where, gives the
// cure on a second line, and holds no secret.
package config

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/config/file"
	"github.com/berth/berth/internal/config/hermes"
	"github.com/berth/berth/internal/config/provider"
	"github.com/berth/berth/internal/config/setting"
)

const (
	configName = "config.yaml"
	dotenvName = ".env"
)

// Options says where settings come from.
type Options struct {
	// File, if set, is read in place of both homes' config.yaml.
	File string
	// Set holds KEY=VALUE pairs that beat every other layer. Later ones win.
	Set []string
	// Environ is the shell's environment; nil stands for os.Environ().
	Environ []string
	// Dir is the folder to work in, if that is not the current one. It chooses among the sections under repositories, and ${workspaceFolder} stands for it.
	Dir string
	// Carried, if set, takes the place of all files, and of the variables that name settings.
	Carried *Carried

	// weaker has the pairs that come before those of the command line.
	weaker []string
	// draft, if set, is read as if it had been saved.
	draft *draft
}

// Config is the settings in force. It does not change after Load.
type Config struct {
	Settings
	// Resolver has the methods that return endpoints.
	*provider.Resolver
	// Backend is the declaration of the backend that terminal.backend names.
	Backend backends.Factory

	// These folders are absolute, and need not exist. HermesHome is the profile in use, and HermesRoot holds that and any others.
	Home, HermesHome, HermesRoot string
	// Warnings are likely mistakes that do no harm, such as a misspelt key.
	Warnings []string
	// Unused lists the keys in the files that Berth has no use for.
	Unused []string
	// Unhonoured has a sentence for each set key that would restrict a
	// session and that Berth does not enforce.
	Unhonoured []string

	sources Options
	env     *environment
	entries setting.Entries // in force, by dotted key
	foreign hermes.Keys     // lowest layer first
	// sections are those of all repositories, in force or not.
	sections []repositorySection
}

// Load reads and checks all settings. It writes nothing.
func Load(o Options) (*Config, error) {
	env, err := newEnvironment(o)
	if err != nil {
		return nil, err
	}
	env.workspace = o.Dir
	c := &Config{Home: env.home, HermesRoot: env.hermesRoot, sources: o, env: env, entries: setting.Entries{}}
	c.sources.File = env.namedFile
	add := c.addLayers
	if o.Carried != nil {
		add = c.addCarried
	} else if c.Warnings, err = env.readHomes(); err != nil {
		return nil, err
	}
	c.HermesHome = env.hermesHome
	if o.draft != nil {
		o.draft.addVariables(env)
	}
	if err := add(o); err != nil {
		return nil, err
	}
	if err := c.settle(); err != nil {
		return nil, err
	}
	return c, nil
}

// With reads the settings again, with more KEY=VALUE pairs. Those in weaker beat
// every layer but the command line's, and those in stronger beat that too.
func (c *Config) With(weaker, stronger []string) (*Config, error) {
	sources := c.sources
	sources.weaker = slices.Concat(weaker, sources.weaker)
	sources.Set = slices.Concat(sources.Set, stronger)
	return Load(sources)
}

// File returns the absolute path of the file that was read in place of both homes' config.yaml, if any.
func (c *Config) File() string { return c.sources.File }

// PrivatePaths returns the paths that hold settings and keys, which no sandbox may see.
func (c *Config) PrivatePaths() []string {
	return slices.DeleteFunc(slices.Compact([]string{c.Home, c.HermesRoot, c.HermesHome, c.File()}), func(path string) bool { return path == "" })
}

// addLayers merges the layers, lowest first.
func (c *Config) addLayers(o Options) error {
	if err := c.addVariables(setting.HermesVariable); err != nil {
		return err
	}
	if err := c.addFiles(); err != nil {
		return err
	}
	for _, section := range c.sectionsFor(o.Dir) {
		c.merge(section.layer)
	}
	if err := c.addVariables(setting.BerthVariable); err != nil {
		return err
	}
	return c.addFlags(slices.Concat(o.weaker, o.Set))
}

func (c *Config) addFiles() error {
	if c.env.namedFile != "" {
		return c.addFile(c.env.namedFile, setting.BerthFile)
	}
	if c.HermesHome != c.Home {
		if err := file.IgnoreMissing(c.addFile(filepath.Join(c.HermesHome, configName), setting.HermesFile)); err != nil {
			return err
		}
	}
	return file.IgnoreMissing(c.addFile(filepath.Join(c.Home, configName), setting.BerthFile))
}

// Path returns the file that Set writes. It reads no settings, so it works
// when they are broken.
func Path(o Options) (string, error) {
	env, err := newEnvironment(o)
	if err != nil {
		return "", err
	}
	return env.configFile(), nil
}

// Getenv returns a variable's value, or "" when it is not set.
func (c *Config) Getenv(name string) string {
	value, _ := c.LookupEnv(name)
	return value
}

// LookupEnv finds a variable in Berth's .env, then Hermes's, then the shell.
func (c *Config) LookupEnv(name string) (string, bool) {
	v, ok := c.env.vars[name]
	return v.value, ok && v.err == nil
}

// Faults returns the problems with values that Load has put off until they are needed, apart from unset variables and what Berth lacks.
func (c *Config) Faults() (faults []error) {
	for _, e := range c.entries.Under() {
		if e.Err != nil && !e.NeedsVariable() && !errors.Is(e.Err, setting.ErrUnsupported) {
			faults = append(faults, e.Err)
		}
	}
	return faults
}

func (c *Config) warn(warnings ...string) { c.Warnings = append(c.Warnings, warnings...) }

// IsOwn reports whether a setting has its value from Berth's own file, a BERTH_
// variable or the command line, and not from a default or from Hermes Agent.
func (c *Config) IsOwn(key string) bool {
	e := c.entries[key]
	if e == nil || e.Source < setting.BerthFile {
		return false
	}
	// Options.File may name Hermes's file. If the homes are one, that file is Berth's too.
	return c.HermesHome == c.Home || !strings.HasPrefix(e.Origin, filepath.Join(c.HermesHome, configName)+":")
}
