// Package envvar reads lists of NAME=value, such as the environment that a backend has been given.
// The guest uses this package, so it imports the standard library alone.
package envvar

import (
	"os/exec"
	"path/filepath"
	"strings"
)

// Map returns the values by name. Of two variables with one name, the last counts.
func Map(environ []string) map[string]string {
	values := map[string]string{}
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		values[name] = value
	}
	return values
}

// Get returns a variable's last value, or nothing.
func Get(environ []string, name string) string { return Map(environ)[name] }

// LookPath returns the path of a program in the folders of a PATH, or nothing.
// It passes over relative folders, which would let a repository supply the program.
func LookPath(dirs []string, name string) string {
	for _, dir := range dirs {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(dir) {
			return path
		}
	}
	return ""
}
