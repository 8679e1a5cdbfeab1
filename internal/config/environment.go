package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/internal/config/file"
	"github.com/berth/berth/internal/config/hermes"
	"github.com/berth/berth/internal/config/setting"
	"github.com/berth/berth/internal/hint"
)

// Expand replaces the references to variables in one text.
func (env *environment) Expand(text string) (string, error) {
	return env.expand(text, new(file.MaxExpanded))
}

// FirstVariable returns the first of the named variables that has a value.
func (env *environment) FirstVariable(candidates ...string) (setting.Value, bool) {
	for _, name := range candidates {
		v := env.vars[name]
		if value := strings.TrimSpace(v.value); value != "" {
			return setting.Value{Text: value, Data: value, Origin: v.origin(name)}, true
		}
	}
	return setting.Value{}, false
}

// IsInFile reports whether a variable has its value from a .env file, and not from the shell.
func (env *environment) IsInFile(name string) bool {
	v := env.vars[name]
	return v.file != "" && strings.TrimSpace(v.value) != ""
}

// An environment is the variables in force and the folders that they name.
type environment struct {
	vars           map[string]variable
	userHome, home string
	// hermesHome is the folder of Hermes Agent's profile once the homes have been read. hermesRoot holds all of its profiles.
	hermesHome, hermesRoot string
	// namedFile is the absolute path of Options.File, if that is set.
	namedFile string
	// workspace is the folder that Berth works in.
	workspace string
	// isLiteral is for values whose references have been replaced on another machine.
	isLiteral bool
}

type variable struct {
	value string
	// file is the line of a .env that set it, or "" for the shell.
	file string
	// err says that the value refers to a variable that is not set.
	err error
}

func (v variable) origin(name string) string {
	if v.file == "" {
		return "$" + name
	}
	return fmt.Sprintf("%s ($%s)", v.file, name)
}

// newEnvironment takes the homes from the shell alone: a .env cannot move them.
func newEnvironment(o Options) (*environment, error) {
	environ := o.Environ
	if environ == nil {
		environ = os.Environ()
	}
	env := &environment{vars: make(map[string]variable, len(environ))}
	for _, pair := range environ {
		if name, value, ok := strings.Cut(pair, "="); ok {
			env.vars[name] = variable{value: value}
		}
	}
	if env.userHome = env.vars["HOME"].value; env.userHome == "" {
		if u, err := user.Current(); err == nil {
			env.userHome = u.HomeDir
		}
	}
	if env.userHome == "" && env.vars["BERTH_HOME"].value == "" {
		return nil, hint.Errorf("cannot find the home folder").Hint("set HOME or BERTH_HOME")
	}
	var err error
	if env.home, err = env.absolute(cmp.Or(env.vars["BERTH_HOME"].value, "~/.berth")); err != nil {
		return nil, err
	}
	if o.File != "" {
		if env.namedFile, err = env.absolute(o.File); err != nil {
			return nil, err
		}
	}
	env.hermesHome, err = env.absolute(cmp.Or(env.vars["HERMES_HOME"].value, "~/.hermes"))
	env.hermesRoot = hermes.Root(env.hermesHome)
	return env, err
}

// readHomes finds Hermes Agent's profile, and lays both homes' .env over the shell's variables.
func (env *environment) readHomes() (warnings []string, err error) {
	if env.hermesHome != env.home {
		if env.hermesHome, err = hermes.ActiveProfile(env.hermesHome); err != nil {
			return nil, err
		}
	}
	for _, home := range slices.Compact([]string{env.hermesHome, env.home}) {
		f, err := file.Read(filepath.Join(home, dotenvName))
		if file.IgnoreMissing(err) != nil {
			return nil, err
		}
		more, err := env.addDotenv(f)
		if err != nil {
			return nil, err
		}
		warnings = append(warnings, more...)
	}
	return warnings, nil
}

// configFile returns the file that Set writes.
func (env *environment) configFile() string {
	return cmp.Or(env.namedFile, filepath.Join(env.home, configName))
}

func (env *environment) absolute(path string) (string, error) {
	abs, err := filepath.Abs(env.expandHome(path))
	if err != nil {
		return "", hint.Errorf("cannot resolve %s: %w", path, err).Hint("use an absolute path")
	}
	return abs, nil
}

func (env *environment) expandHome(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return cmp.Or(strings.TrimSuffix(env.userHome, "/")+path[1:], "/")
	}
	return path
}

var errTooLarge = errors.New("the variables in it expand to too much text")

// expand replaces ${NAME}, ${env:NAME} and ${NAME:-fallback}. budget is what
// the references of one file may still add, in bytes.
//
// A variable that is empty counts as unset when nothing else is left of the
// value, which would otherwise fall back to its default unnoticed.
func (env *environment) expand(text string, budget *int) (string, error) {
	var out strings.Builder
	var last string
	for !env.isLiteral {
		before, name, fallback, after := nextReference(text)
		if name == "" {
			break
		}
		v, set := env.vars[name]
		if !set {
			v.value, set = env.folder(name)
		}
		if v.err != nil && fallback == "" {
			return "", v.err
		}
		if !set && fallback == "" {
			return "", setting.UnsetError{Name: name}
		}
		value := cmp.Or(v.value, fallback)
		if *budget -= len(value); *budget < 0 {
			return "", errTooLarge
		}
		out.WriteString(before)
		out.WriteString(value)
		text, last = after, name
	}
	if last == "" {
		return text, nil
	}
	if text = out.String() + text; strings.TrimSpace(text) == "" {
		return "", setting.UnsetError{Name: last}
	}
	return text, nil
}

// nextReference cuts text at its first reference. name is "" if it has none.
func nextReference(text string) (before, name, fallback, after string) {
	for from := 0; ; {
		length := strings.IndexByte(text[from:], '}')
		if length < 0 {
			return text, "", "", ""
		}
		end := from + length
		if start := strings.LastIndex(text[from:end], "${"); start >= 0 {
			name, fallback, _ = strings.Cut(strings.TrimPrefix(text[from+start+2:end], "env:"), ":-")
			if file.IsVariableName(name) {
				return text[:from+start], name, fallback, text[end+1:]
			}
		}
		from = end + 1
	}
}

func hasReference(text string) bool {
	_, name, _, _ := nextReference(text)
	return name != ""
}
