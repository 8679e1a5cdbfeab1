package memory

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"unicode"

	"github.com/berth/berth/internal/userfile"
)

// A list is one file of entries. An edit changes no byte outside its own entry.
type list struct {
	// source is the file that was read, and original its bytes.
	source   string
	original []byte
	text     string
	changed  bool
}

// readList reads the first of the files that exists. With none, the list is empty.
func readList(paths ...string) (*list, error) {
	for _, path := range paths {
		text, data, err := userfile.ReadText(path, maxFileSize)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		return &list{source: path, original: data, text: text}, nil
	}
	return &list{}, nil
}

// A span is an entry's place in the text, without the space around it.
type span struct{ start, end int }

func (l *list) spans() (spans []span) {
	start, end := 0, 0
	for line := range strings.Lines(l.text + "\n" + separator) {
		if strings.TrimSpace(line) == separator {
			block := strings.TrimRightFunc(l.text[min(start, len(l.text)):min(end, len(l.text))], unicode.IsSpace)
			if entry := strings.TrimSpace(block); entry != "" {
				spans = append(spans, span{start + len(block) - len(entry), start + len(block)})
			}
			start = end + len(line)
		}
		end += len(line)
	}
	return spans
}

// entries returns each entry once.
func (l *list) entries() (entries Entries) {
	seen := map[string]bool{}
	for _, s := range l.spans() {
		if entry := l.text[s.start:s.end]; !seen[entry] {
			seen[entry] = true
			entries = append(entries, entry)
		}
	}
	return entries
}

func (l *list) has(entry string) bool { return slices.Contains(l.entries(), entry) }

// replace puts an entry in the place of an old one, or at the end if the list lacks that. Either may be empty.
func (l *list) replace(old, entry string) {
	if old == entry && l.has(old) {
		return
	}
	if l.has(entry) {
		entry = ""
	}
	spans := l.spans()
	at := slices.IndexFunc(spans, func(s span) bool { return l.text[s.start:s.end] == old })
	switch {
	case entry == "":
	case at >= 0:
		l.splice(spans[at], entry)
	case len(spans) == 0:
		l.splice(span{0, len(l.text)}, entry)
	default:
		end := spans[len(spans)-1].end
		l.splice(span{end, end}, "\n"+separator+"\n"+entry)
	}
	l.remove(old)
}

// remove takes out every copy of an entry, each with one separator.
func (l *list) remove(entry string) {
	spans := l.spans()
	kept := false // whether an entry after this one stays
	for i, s := range slices.Backward(spans) {
		switch {
		case l.text[s.start:s.end] != entry:
			kept = true
		case kept:
			l.splice(span{s.start, spans[i+1].start}, "")
		case i > 0:
			l.splice(span{spans[i-1].end, s.end}, "")
		default:
			l.splice(s, "")
		}
	}
}

func (l *list) splice(s span, text string) {
	l.text = l.text[:s.start] + text + l.text[s.end:]
	l.changed = true
}

// save writes the list if it has changed.
func (l *list) save(path string) error {
	if !l.changed {
		return nil
	}
	data, err := userfile.Rewrite(l.original, l.text)
	if err != nil {
		return err
	}
	if len(data) > maxFileSize {
		return fmt.Errorf("the file would be larger than %d KiB; remove or shorten entries first", maxFileSize>>10)
	}
	return userfile.Replace(userfile.Resolve(path), data, 0o600)
}
