package worktree

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/berth/berth/backends/change"
)

const (
	// A note is written behind each delivery of packs, and has a line for each of their files and roots.
	notePrefix   = "info/sent-"
	maxNoteBytes = 64 << 20
)

// stock is what the notes in a sandbox's object folder say that it has.
type stock struct {
	// roots are the commits, tags and trees that it holds with all their files.
	roots map[string]bool
	// files are the notes, each before its packs.
	files []string
}

func readStock(ctx context.Context, packs change.Files, idLength int) (stock, error) {
	s, notes := stock{roots: map[string]bool{}}, &io.LimitedReader{N: maxNoteBytes}
	err := packs.Changes(ctx, func(f change.File, content io.Reader) error {
		if !strings.HasPrefix(f.Path, notePrefix) {
			return nil
		}
		s.files, notes.R = append(s.files, f.Path), content
		text, err := io.ReadAll(notes)
		for word := range strings.FieldsSeq(string(text)) {
			if strings.HasPrefix(word, "pack/") {
				s.files = append(s.files, word)
			} else if len(word) == idLength && strings.Trim(word, "0123456789abcdef") == "" {
				s.roots[word] = true
			}
		}
		return err
	})
	return s, err
}

// add writes the note for packs that have been sent. A stock without roots is
// of no use, so its other files are removed.
func (s *stock) add(packs, roots []string, visit change.Visit) error {
	note := strings.Join(slices.Concat(packs, roots), "\n") + "\n"
	path := fmt.Sprintf("%s%.16x", notePrefix, sha256.Sum256([]byte(note)))
	err := visit(change.File{Path: path, Mode: change.Regular}, strings.NewReader(note))
	for _, old := range s.files {
		if err == nil && len(s.roots) == 0 && old != path && !slices.Contains(packs, old) {
			err = visit(change.File{Path: old}, nil)
		}
	}
	s.files = slices.Concat(s.files, []string{path}, packs)
	return err
}
