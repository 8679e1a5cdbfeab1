package memory

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
)

// layers are the lists that make up one repository's view of a memory.
type layers struct {
	// hidden has the shared entries that this repository's sessions have replaced or removed for themselves.
	shared, local, hidden *list
}

// hiddenPath returns MEMORY.hidden.md for a Local of MEMORY.md.
func (f File) hiddenPath() string {
	if f.Local == "" {
		return ""
	}
	extension := filepath.Ext(f.Local)
	return strings.TrimSuffix(f.Local, extension) + ".hidden" + extension
}

func (f File) readLayers() (layers, error) {
	shared, sharedErr := readList(f.Path, f.Seed)
	local, localErr := readList(f.Local)
	hidden, hiddenErr := readList(f.hiddenPath())
	return layers{shared, local, hidden}, errors.Join(sharedErr, localErr, hiddenErr)
}

// saveLayers writes an entry's new place before it clears the old one, so that a crash loses none.
func (f File) saveLayers(l layers) error {
	if err := l.shared.save(f.Path); err != nil {
		return err
	}
	if err := l.local.save(f.Local); err != nil {
		return err
	}
	return l.hidden.save(f.hiddenPath())
}

// entries returns the shared entries that are not hidden, and then the local ones.
func (l layers) entries() Entries {
	elsewhere := map[string]bool{}
	local := l.local.entries()
	for _, entry := range slices.Concat(l.hidden.entries(), local) {
		elsewhere[entry] = true
	}
	shared := slices.DeleteFunc(l.shared.entries(), func(entry string) bool { return elsewhere[entry] })
	return append(shared, local...)
}

// isLocal reports whether only this repository has an entry.
func (l layers) isLocal(entry string) bool {
	return l.local.has(entry) && (!l.shared.has(entry) || l.hidden.has(entry))
}

// replaceShared makes a change for every repository.
func (l layers) replaceShared(old, entry string) {
	l.shared.replace(old, entry)
	l.local.remove(old)
	l.local.remove(entry)
	l.hidden.remove(entry)
}

// replaceLocally makes a change for this repository alone.
func (l layers) replaceLocally(old, entry string) {
	if old == entry {
		return
	}
	if slices.Contains(l.entries(), entry) {
		entry = ""
	}
	l.local.replace(old, entry)
	if l.shared.has(old) {
		l.hidden.replace("", old)
	}
}

func (l layers) changed() bool { return l.shared.changed || l.local.changed || l.hidden.changed }
