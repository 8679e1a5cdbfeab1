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
	"sync/atomic"

	"golang.org/x/term"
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
	// isRaw says that the terminal does not turn a newline into a new line.
	isRaw atomic.Bool
	// captured, if set, takes what is written.
	captured *strings.Builder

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
	if s.captured != nil {
		return s.captured.Write(p)
	}
	out := p
	if s.isRaw.Load() {
		out = bytes.ReplaceAll(p, []byte("\n"), []byte("\r\n"))
	}
	n, err := s.file.Write(out)
	s.written, s.failure = true, cmp.Or(s.failure, err)
	return min(n, len(p)), err
}

// capture returns what a function would write to the screen.
func (s *screen) capture(write func(*screen)) string {
	twin := &screen{file: s.file, terminal: s.terminal, colour: s.colour, captured: &strings.Builder{}}
	write(twin)
	return twin.captured.String()
}

// printf is for Berth's own words. Anybody else's go through inert first.
func (s *screen) printf(format string, args ...any) { _, _ = fmt.Fprintf(s, format, args...) }

func (s *screen) style(style, text string) string {
	if !s.colour || text == "" || style == "" {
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

// raw returns a writer for exact bytes, which are made inert only for a terminal.
func (s *screen) raw() io.Writer {
	if s.watched() {
		return &inertWriter{to: s.file}
	}
	return s.file
}
