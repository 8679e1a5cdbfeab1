package extras

import "github.com/berth/berth/internal/git"

// setupFile is the state that a setup has left a path in.
type setupFile struct {
	Path string
	Item git.Entry
}

// NoteSetup remembers what a setup has changed between two trees, so that it does not count as work.
func (e *Extras) NoteSetup(objects *git.Objects, from, to string) error {
	changes, err := objects.Diff(from, to)
	if err != nil || len(changes) == 0 {
		return err
	}
	for path, now := range changes {
		before, err := objects.Lookup(from, path)
		if err != nil {
			return err
		}
		e.BeforeSetup[setupFile{path, now}] = e.WithoutSetup(path, before.Leaf())
	}
	return e.Save()
}

// FromSetup reports whether a path is as a setup has left it.
func (e *Extras) FromSetup(path string, file git.Entry) bool {
	_, found := e.BeforeSetup[setupFile{path, file}]
	return found
}

// WithoutSetup returns what a path had before the setup, if it is still as the setup has left it.
func (e *Extras) WithoutSetup(path string, file git.Entry) git.Entry {
	if before, found := e.BeforeSetup[setupFile{path, file}]; found {
		return before
	}
	return file
}
