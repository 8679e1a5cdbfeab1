package setting

import (
	"errors"
	"fmt"
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/berth/berth/internal/hint"
)

// An UnsetError names a variable that a value refers to in vain.
type UnsetError struct{ Name string }

func (e UnsetError) Error() string { return fmt.Sprintf("the variable %s is not set", e.Name) }

// Explain adds to err, which this error has caused, how to set the variable.
func (e UnsetError) Explain(err error) error {
	return hint.For(err).Hint("export it, or run: berth config set %s VALUE", e.Name)
}

// A Source is a layer's rank. Higher ones win.
type Source uint8

// The sources, lowest first.
const (
	BuiltIn Source = iota
	HermesVariable
	HermesFile
	BerthFile
	// RepositorySection is a part of either file that holds for one repository.
	RepositorySection
	BerthVariable
	CommandLine
)

// An Entry is one source's value for one setting.
type Entry struct {
	// Path is the setting's key, split, with the user's own names in place of placeholders.
	Path    []string
	Setting *Setting
	// Node is the value as it is written, and Value is what that means.
	Node  *yaml.Node
	Value any
	// Err says why there is no value. It is reported when the value is needed.
	Err error

	Source Source
	// Origin is a file and line, a variable, "command line" or "default".
	Origin string
	// Respelled says that the key is written in another spelling than the preferred one.
	Respelled bool
}

// NeedsVariable reports whether the entry refers to a variable that is not set.
func (e *Entry) NeedsVariable() bool { return errors.As(e.Err, new(UnsetError)) }

// Entries are the entries in force, by dotted key.
type Entries map[string]*Entry

// Text returns the string that a key has, or "".
func (entries Entries) Text(key string) string {
	e := entries[key]
	if e == nil {
		return ""
	}
	text, _ := e.Value.(string)
	return text
}

// Under returns the entries at or below a path, sorted by key.
func (entries Entries) Under(path ...string) []*Entry {
	var found []*Entry
	for _, e := range entries {
		if len(e.Path) >= len(path) && slices.Equal(e.Path[:len(path)], path) {
			found = append(found, e)
		}
	}
	slices.SortFunc(found, func(a, b *Entry) int { return slices.Compare(a.Path, b.Path) })
	return found
}

// NamesUnder lists the keys of a section that hold a value.
func (entries Entries) NamesUnder(path ...string) []string {
	var found []string
	for _, e := range entries.Under(path...) {
		found = append(found, e.Path[len(path)])
	}
	return slices.Compact(found)
}
