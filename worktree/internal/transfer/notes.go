package transfer

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
)

const (
	notePrefix   = "info/sent-"
	maxNoteBytes = 64 << 20
	// maxChain bounds the deliveries that a new sandbox takes from a shelf, since each pack slows git down.
	maxChain = 32
)

// A note is written behind each delivery of packs, and says what is in them.
type note struct {
	name string
	// kind is that of the history which the packs were made for.
	kind string
	// packs are the names of the files.
	packs []string
	// roots are commits, tags and trees. The packs hold no object that these do not reach.
	roots []string
	// loose are the objects that are linked from the repository, and not in the packs.
	loose []string
	// lfs are the ids of the LFS content that pointers in the packs stand for.
	lfs []string

	// On a shelf, the packs lack what the note named after has, with those before that.
	// A later note has a higher number.
	after  string
	number int
}

// text returns the note as it is stored, with a word on each line.
func (n note) text() string {
	words := slices.Concat([]string{"kind=" + n.kind, "after=" + n.after, "number=" + strconv.Itoa(n.number)}, n.packs, n.roots)
	for _, id := range n.loose {
		words = append(words, "loose="+id)
	}
	for _, id := range n.lfs {
		words = append(words, "lfs="+id)
	}
	return strings.Join(words, "\n") + "\n"
}

// named returns the note with the name that its text gives it.
func (n note) named() note {
	n.name = fmt.Sprintf("%s%.16x", notePrefix, sha256.Sum256([]byte(n.text())))
	return n
}

func parseNote(name, text string) note {
	n := note{name: name}
	for word := range strings.FieldsSeq(text) {
		switch key, value, _ := strings.Cut(word, "="); {
		case key == "kind":
			n.kind = value
		case key == "after":
			n.after = value
		case key == "number":
			n.number, _ = strconv.Atoi(value) // a damaged note counts as the oldest
		case key == "loose" && git.IsID(value):
			n.loose = append(n.loose, value)
		case key == "lfs" && git.IsID(value) && len(value) == 2*sha256.Size:
			n.lfs = append(n.lfs, value)
		case strings.HasPrefix(word, "pack/"):
			n.packs = append(n.packs, word)
		case git.IsID(word):
			n.roots = append(n.roots, word)
		}
	}
	return n
}

// noteSet is the notes in a sandbox's object folder, or on a shelf.
type noteSet []note

// readNotes reads the notes among the files that list visits.
func readNotes(ctx context.Context, list func(context.Context, change.Visit) error) (s noteSet, err error) {
	notes := &io.LimitedReader{N: maxNoteBytes}
	err = list(ctx, func(f change.File, content io.Reader) error {
		if !strings.HasPrefix(f.Path, notePrefix) || !f.Exists() {
			return nil
		}
		notes.R = content
		text, err := io.ReadAll(notes)
		if notes.N > 0 { // a note that was cut short would lack roots
			s = append(s, parseNote(f.Path, string(text)))
		}
		return err
	})
	return s, err
}

func (s noteSet) roots() map[string]bool {
	roots := map[string]bool{}
	for _, n := range s {
		for _, id := range n.roots {
			roots[id] = true
		}
	}
	return roots
}

// files returns each note behind its packs.
func (s noteSet) files() (names []string) {
	for _, n := range s {
		names = append(append(names, n.packs...), n.name)
	}
	return names
}

func (s noteSet) ofKind(kind string) noteSet {
	return slices.DeleteFunc(slices.Clone(s), func(n note) bool { return n.kind != kind })
}

// nextNumber returns the number for a new note.
func (s noteSet) nextNumber() (number int) {
	for _, n := range s {
		number = max(number, n.number)
	}
	return number + 1
}

// chain returns the newest note, behind those that it builds on, such that all their roots are allowed.
func (s noteSet) chain(allowed map[string]bool) (newest noteSet) {
	chains := map[string]noteSet{"": nil}
	for _, n := range slices.SortedFunc(slices.Values(s), func(a, b note) int { return a.number - b.number }) {
		before, found := chains[n.after]
		if found && len(n.roots) > 0 && !slices.ContainsFunc(n.roots, func(id string) bool { return !allowed[id] }) {
			newest = append(slices.Clip(before), n)
			chains[n.name] = newest
		}
	}
	if len(newest) > maxChain {
		return newest[:1]
	}
	return newest
}
