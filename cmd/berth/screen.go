package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
	"golang.org/x/text/width"
)

// Styles, as SGR parameters.
const (
	bold   = "1"
	dim    = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
	cyan   = "36"
)

// screen is standard output or standard error.
type screen struct {
	file *os.File
	// terminal says that the cursor can be moved.
	terminal, colour bool

	// written and failure are what has become of the writes so far.
	mu      sync.Mutex
	written bool
	failure error
}

func newScreen(file *os.File) *screen {
	s := &screen{file: file, terminal: term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"}
	s.colour = s.terminal && os.Getenv("NO_COLOR") == ""
	return s
}

// watched reports whether what is written here could act on a terminal.
func (s *screen) watched() bool { return term.IsTerminal(int(s.file.Fd())) }

func (s *screen) same(other *screen) bool {
	a, errA := s.file.Stat()
	b, errB := other.file.Stat()
	return errA == nil && errB == nil && os.SameFile(a, b)
}

func (s *screen) columns() int {
	if columns, _, err := term.GetSize(int(s.file.Fd())); err == nil && columns >= 20 {
		return columns
	}
	return 120
}

func (s *screen) rows() int {
	if _, rows, err := term.GetSize(int(s.file.Fd())); err == nil && rows >= 5 {
		return rows
	}
	return 24
}

// Write passes on exact bytes.
func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n, err := s.file.Write(p)
	s.written, s.failure = true, cmp.Or(s.failure, err)
	return n, err
}

// printf is for Berth's own words. Anybody else's go through inert first.
func (s *screen) printf(format string, args ...any) { _, _ = fmt.Fprintf(s, format, args...) }

func (s *screen) style(style, text string) string {
	if !s.colour || text == "" {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

// printJSON writes one line. Characters that JSON allows but that act on a terminal are escaped too.
func (s *screen) printJSON(value any) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := io.WriteString(s.file, escapeActive(encoded.String(), `\u%04x`))
	return err
}

// inert makes control characters and changes of writing direction visible, so
// that text from a model, a command or a file cannot act on the terminal.
func inert(text string) string {
	return escapeActive(strings.ReplaceAll(text, "\r\n", "\n"), "<U+%04X>")
}

func escapeActive(text, format string) string {
	var out strings.Builder
	for _, r := range text {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r)) {
			fmt.Fprintf(&out, format, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// oneLine returns inert text on one line, in at most so many columns.
func oneLine(text string, columns int) string {
	text = strings.NewReplacer("\n", " ⏎ ", "\t", " ").Replace(inert(strings.TrimSpace(text)))
	used, fits := 0, 0
	for i, r := range text {
		if used <= columns-3 {
			fits = i
		}
		if used += columnsOf(r); used > columns {
			return text[:fits] + "..."
		}
	}
	return text
}

func columnsOf(r rune) int {
	if r >= 0x1100 {
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			return 2
		}
	}
	return 1
}

// inertWriter is inert for a command's output on its way to a terminal.
type inertWriter struct {
	to      io.Writer
	partial []byte // the beginning of a character
}

func (w *inertWriter) Write(p []byte) (int, error) {
	data := append(w.partial, p...) //nolint:gocritic // partial is replaced below
	whole := len(data)
	for i := len(data) - 1; i >= max(0, len(data)-utf8.UTFMax); i-- {
		if utf8.RuneStart(data[i]) {
			if !utf8.FullRune(data[i:]) {
				whole = i
			}
			break
		}
	}
	// A carriage return stays, for progress bars: it cannot leave its line.
	parts := strings.Split(string(data[:whole]), "\r")
	for i, part := range parts {
		parts[i] = inert(part)
	}
	w.partial = bytes.Clone(data[whole:])
	_, err := io.WriteString(w.to, strings.Join(parts, "\r"))
	return len(p), err
}

// raw returns a writer for exact bytes, which are made inert only for a terminal.
func (s *screen) raw() io.Writer {
	if s.watched() {
		return &inertWriter{to: s.file}
	}
	return s.file
}
