package hermes

import (
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/berth/berth/internal/config/file"
)

// A Key is a key in a settings file that Berth has no use for. Most such keys are Hermes Agent's.
type Key struct {
	// Name is the dotted name.
	Name string
	// Line is where the key stands, and Value is as it is written.
	Line  int
	Value *yaml.Node
	// At names a line of the key's file.
	At func(line int) string
}

// Keys are the unused keys of all files, lowest layer first.
type Keys []Key

// Names returns the dotted names, sorted, and each once.
func (keys Keys) Names() (names []string) {
	for _, k := range keys {
		names = append(names, k.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Find returns the value under a dotted name, from the highest layer that has one. The value is nil if no layer has the name.
func (keys Keys) Find(name string) (found *yaml.Node, origin string) {
	for _, k := range keys {
		pair := file.Pair(&yaml.Node{Value: k.Name, Line: k.Line}, k.Value)
		if _, key, value := file.Locate(pair, name); key != nil && (found == nil || !file.IsUnset(value)) {
			found, origin = value, k.At(key.Line)
		}
	}
	return found, origin
}
