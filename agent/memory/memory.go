// Package memory keeps short notes from one session to the next, in files that
// Hermes Agent can read too: entries, with a line that holds § between them.
package memory

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/berth/berth/internal/userfile"
)

const (
	separator   = "§"
	maxFileSize = 256 << 10
)

// File is one list of entries, as a repository sees it. Any number of processes may change it at once.
type File struct {
	// Path has the entries that all repositories share.
	Path string
	// Local, if set, has the entries of this repository alone.
	Local string
	// LocalOnly keeps every write from Path. A shared entry that is replaced or removed is then only hidden from this repository.
	LocalOnly bool
	// Seed is read for as long as Path does not exist. It is never written.
	Seed string
	// Limit is in characters, separators included. Zero is none.
	Limit int
}

// Entries are those of a file.
type Entries []string

// String returns them as a file has them.
func (e Entries) String() string { return strings.Join(e, "\n"+separator+"\n") }

// Size counts the characters that a limit is about.
func (e Entries) Size() int { return utf8.RuneCountInString(e.String()) }

// Read returns the entries, of which a missing file has none.
func (f File) Read() (Entries, error) {
	l, err := f.readLayers()
	if err != nil {
		return nil, err
	}
	return l.entries(), nil
}

// CheckUTF8 returns an error if an entry has a byte that is not UTF-8. Read and Write keep such bytes.
func (f File) CheckUTF8() error {
	l, err := f.readLayers()
	if err != nil {
		return err
	}
	return cmp.Or(userfile.CheckUTF8(l.shared.source, l.shared.text), userfile.CheckUTF8(l.local.source, l.local.text))
}

// Change is what a write has done. Added and Removed are empty if it was not needed.
type Change struct {
	Added, Removed string
	// Size is that of the entries afterwards.
	Size int
	// Path is the file that was changed. Local says that only this repository reads it.
	Path  string
	Local bool
}

// Write removes the one entry that holds oldText, and puts content in its place. Either may be empty.
// A refusal lists the entries, so that the writer can try again.
func (f File) Write(oldText, content string) (Change, error) {
	content = strings.TrimSpace(strings.ReplaceAll(content, "\r\n", "\n"))
	if err := checkEntry(content); err != nil {
		return Change{}, err
	}
	target := userfile.Resolve(f.Path)
	if !f.LocalOnly && f.Seed != "" && target == userfile.Resolve(f.Seed) {
		return Change{}, fmt.Errorf("%s is Hermes Agent's, and Berth never writes it", target)
	}
	lock, err := userfile.LockDir(filepath.Dir(target))
	if err != nil {
		return Change{}, err
	}
	defer lock.Release()
	l, err := f.readLayers()
	if err != nil {
		return Change{}, err
	}
	before := l.entries()
	change, err := f.edit(l, strings.TrimSpace(oldText), content)
	if err != nil {
		return Change{}, fmt.Errorf("%w. The current entries (%d characters):\n%s", err, before.Size(), before)
	}
	if !l.changed() {
		return Change{Size: change.Size}, nil
	}
	return change, f.saveLayers(l)
}

func checkEntry(content string) error {
	for line := range strings.Lines(content) {
		if strings.TrimSpace(line) == separator {
			return errors.New("a line that holds only § would split the entry; add each entry by itself")
		}
	}
	if strings.ContainsFunc(content, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
		return errors.New("the entry has a control character; write plain text")
	}
	return nil
}

// edit changes a local entry where it is, whoever writes.
func (f File) edit(l layers, oldText, content string) (Change, error) {
	before, sharedBefore := l.entries(), l.shared.entries()
	change := Change{Path: f.Path}
	if oldText != "" {
		at, err := before.find(oldText)
		if err != nil {
			return change, err
		}
		change.Removed = before[at]
	}
	if change.Removed == "" || !slices.Contains(before, content) {
		change.Added = content
	}
	if change.Local = f.LocalOnly || l.isLocal(change.Removed); change.Local {
		l.replaceLocally(change.Removed, content)
		change.Path = f.Local
		if !l.local.changed {
			change.Path = f.hiddenPath()
		}
	} else {
		l.replaceShared(change.Removed, content)
	}
	change.Size = l.entries().Size()
	if err := f.checkSize(before.Size(), change.Size); err != nil {
		return change, err
	}
	return change, f.checkSize(sharedBefore.Size(), l.shared.entries().Size())
}

// checkSize lets entries that are over the limit already be shortened step by step.
func (f File) checkSize(before, after int) error {
	if after > before && f.Limit > 0 && after > f.Limit {
		return fmt.Errorf("that would make %d characters, and the limit is %d; remove or shorten entries first", after, f.Limit)
	}
	return nil
}

// find prefers an entry that is the text to those that hold it.
func (e Entries) find(text string) (int, error) {
	if at := slices.Index(e, text); at >= 0 {
		return at, nil
	}
	holds := func(entry string) bool { return strings.Contains(entry, text) }
	at := slices.IndexFunc(e, holds)
	switch {
	case at < 0:
		return 0, errors.New("no entry holds old_text")
	case slices.ContainsFunc(e[at+1:], holds):
		return 0, errors.New("several entries hold old_text; give more of the one that you mean")
	}
	return at, nil
}

// Usage says how much of the limit a size is.
func (f File) Usage(size int) string {
	if f.Limit == 0 {
		return fmt.Sprintf("%d characters", size)
	}
	return fmt.Sprintf("%d of %d characters", size, f.Limit)
}
