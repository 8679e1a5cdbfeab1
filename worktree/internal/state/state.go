// Package state stores the values that a worktree keeps between runs, each in a file of its own, with gob.
package state

import (
	"bytes"
	"encoding/gob"
	"errors"
	"io/fs"
	"os"
)

// Load reads a file into the value that to points at. A missing file leaves the value as it is.
func Load(file string, to any) error {
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return gob.NewDecoder(bytes.NewReader(data)).Decode(to)
}

// Save replaces a file with a value, in one step.
func Save(file string, value any) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(value); err != nil {
		return err
	}
	if err := os.WriteFile(file+".new", data.Bytes(), 0o600); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}
