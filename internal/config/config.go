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
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"syscall"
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
	// Dir is what ${workspaceFolder} stands for, if that is not the working folder.
	Dir string
}

// Config is the settings in force. It does not change after Load.
type Config struct {
	Settings

	// Home and HermesHome are absolute, and need not exist.
	Home, HermesHome string
	// Warnings are likely mistakes that do no harm, such as a misspelt key.
	Warnings []string
	// Unused lists the keys in the files that Berth has no use for.
	Unused []string
	// Unhonoured has a sentence for each set key that would restrict a
	// session and that Berth does not enforce.
	Unhonoured []string

	sources Options
	env     *environment
	entries map[string]*entry // in force, by dotted key
	foreign []foreignKey      // lowest layer first
}

// Load reads and checks all settings. It writes nothing.
func Load(o Options) (*Config, error) {
	env, err := newEnvironment(o.Environ)
	if err != nil {
		return nil, err
	}
	env.workspace = o.Dir
	c := &Config{Home: env.home, HermesHome: env.hermesHome, sources: o, env: env, entries: map[string]*entry{}}
	if o.File != "" {
		if c.sources.File, err = env.absolute(o.File); err != nil {
			return nil, err
		}
	}
	if c.Warnings, err = env.readHomes(); err != nil {
		return nil, err
	}
	if err := c.addLayers(o); err != nil {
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
	sources.Set = slices.Concat(weaker, sources.Set, stronger)
	return Load(sources)
}

// File returns the absolute path of the file that was read in place of both homes' config.yaml, if any.
func (c *Config) File() string { return c.sources.File }

// PrivatePaths returns the paths that hold settings and keys, which no sandbox may see.
func (c *Config) PrivatePaths() []string {
	return slices.DeleteFunc([]string{c.Home, c.HermesHome, c.File()}, func(path string) bool { return path == "" })
}

// addLayers merges the layers, lowest first.
func (c *Config) addLayers(o Options) error {
	if err := c.addVariables(hermesVariable); err != nil {
		return err
	}
	if err := c.addFiles(o.File); err != nil {
		return err
	}
	if err := c.addVariables(berthVariable); err != nil {
		return err
	}
	return c.addFlags(o.Set)
}

func (c *Config) addFiles(named string) error {
	if named != "" {
		file, err := c.env.absolute(named)
		if err != nil {
			return err
		}
		return c.addFile(file, berthFile)
	}
	if c.HermesHome != c.Home {
		if err := optional(c.addFile(filepath.Join(c.HermesHome, configName), hermesFile)); err != nil {
			return err
		}
	}
	return optional(c.addFile(filepath.Join(c.Home, configName), berthFile))
}

// Home returns Berth's home folder, which need not exist.
func Home(environ []string) (string, error) {
	env, err := newEnvironment(environ)
	if err != nil {
		return "", err
	}
	return env.home, nil
}

// Path returns the file that Set writes. It reads no settings, so it works
// when they are broken.
func Path(o Options) (string, error) {
	env, err := newEnvironment(o.Environ)
	if err != nil {
		return "", err
	}
	return env.configFile(o.File)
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

func (c *Config) warn(warnings ...string) { c.Warnings = append(c.Warnings, warnings...) }

// optional forgives a file that is not there.
func optional(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	return err
}

// shown quotes what the user wrote, unless it is long enough to be a secret
// that was pasted in the wrong place.
func shown(text string) string {
	if len(text) >= 20 {
		return "this value"
	}
	return fmt.Sprintf("%q", text)
}
