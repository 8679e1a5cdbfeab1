// Package memory keeps short notes from one session to the next, in files that
// Hermes Agent can read too: entries, with a line that holds § between them.
package memory

import (
	"errors"
	"fmt"
	"io/fs"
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

// File is one list of entries. Any number of processes may change it at once.
type File struct {
	Path string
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
	text, err := userfile.ReadText(f.Path, maxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		text, err = userfile.ReadText(f.Seed, maxFileSize)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return parse(text), nil
}

func parse(text string) (entries Entries) {
	var entry strings.Builder
	for line := range strings.Lines(text + "\n" + separator) {
		if strings.TrimSpace(line) != separator {
			entry.WriteString(line)
			continue
		}
		if whole := strings.TrimSpace(entry.String()); whole != "" && !slices.Contains(entries, whole) {
			entries = append(entries, whole)
		}
		entry.Reset()
	}
	return entries
}

// Change is what a write has done. Added and Removed are empty if it was not needed.
type Change struct {
	Added, Removed string
	// Size is that of the entries afterwards.
	Size int
}

// Write removes the one entry that holds oldText, and puts content in its place. Either may be empty.
// A refusal lists the entries, so that the writer can try again.
func (f File) Write(oldText, content string) (Change, error) {
	content = strings.TrimSpace(strings.ReplaceAll(content, "\r\n", "\n"))
	if err := checkEntry(content); err != nil {
		return Change{}, err
	}
	target := userfile.Resolve(f.Path)
	if f.Seed != "" && target == userfile.Resolve(f.Seed) {
		return Change{}, fmt.Errorf("%s is Hermes Agent's, and Berth never writes it", target)
	}
	lock, err := userfile.LockDir(filepath.Dir(target))
	if err != nil {
		return Change{}, err
	}
	defer lock.Release()
	before, err := f.Read()
	if err != nil {
		return Change{}, err
	}
	after, change, err := f.edit(before, strings.TrimSpace(oldText), content)
	if err != nil {
		return Change{}, fmt.Errorf("%w. The current entries (%d characters):\n%s", err, before.Size(), before)
	}
	if slices.Equal(before, after) {
		return Change{Size: change.Size}, nil
	}
	return change, userfile.Replace(target, []byte(after.String()), 0o600)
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

func (f File) edit(before Entries, oldText, content string) (after Entries, change Change, err error) {
	at := len(before)
	after = slices.Clone(before)
	if oldText != "" {
		if at, err = before.find(oldText); err != nil {
			return nil, change, err
		}
		change.Removed, after = before[at], slices.Delete(after, at, at+1)
	}
	if content != "" && !slices.Contains(after, content) {
		change.Added, after = content, slices.Insert(after, at, content)
	}
	change.Size = after.Size()
	// Entries that are over the limit already can be shortened step by step.
	switch grows := change.Size > before.Size(); {
	case grows && f.Limit > 0 && change.Size > f.Limit:
		err = fmt.Errorf("that would make %d characters, and the limit is %d; remove or shorten entries first", change.Size, f.Limit)
	case len(after.String()) > maxFileSize:
		err = fmt.Errorf("the file would be larger than %d KiB; remove or shorten entries first", maxFileSize>>10)
	}
	return after, change, err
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
