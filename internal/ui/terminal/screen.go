package terminal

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

	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/internal/ui/markdown"
	"github.com/berth/berth/internal/ui/view"
)

// colours has the SGR parameters of each style.
var colours = map[view.Style]string{view.Strong: "1", view.Faint: "2", view.Bad: "31", view.Good: "32", view.Warning: "33", view.Accent: "36"}

// A Screen is standard output or standard error.
type Screen struct {
	file *os.File
	// terminal says that the cursor can be moved.
	terminal, colour bool
	// isRaw says that the terminal does not turn a newline into a new line.
	isRaw atomic.Bool

	// failure is the error of the first write that failed.
	mu      sync.Mutex
	failure error
}

func newScreen(file *os.File) *Screen {
	s := &Screen{file: file, terminal: term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"}
	s.colour = s.terminal && os.Getenv("NO_COLOR") == ""
	return s
}

// Watched reports whether what is written here could act on a terminal.
func (s *Screen) Watched() bool { return term.IsTerminal(int(s.file.Fd())) }

// Same reports whether two screens are one file, such as one terminal.
func (s *Screen) Same(other *Screen) bool {
	a, errA := s.file.Stat()
	b, errB := other.file.Stat()
	return errA == nil && errB == nil && os.SameFile(a, b)
}

// Columns returns the window's width, or a usual width where there is no window.
func (s *Screen) Columns() int {
	if columns, _, err := term.GetSize(int(s.file.Fd())); err == nil && columns >= 20 {
		return columns
	}
	return 120
}

func (s *Screen) rows() int {
	if _, rows, err := term.GetSize(int(s.file.Fd())); err == nil && rows >= 5 {
		return rows
	}
	return 24
}

// Write passes on exact bytes.
func (s *Screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	out := p
	if s.isRaw.Load() {
		out = bytes.ReplaceAll(p, []byte("\n"), []byte("\r\n"))
	}
	n, err := s.file.Write(out)
	s.failure = cmp.Or(s.failure, err)
	return min(n, len(p)), err
}

// Failure returns the error of the first write that failed.
func (s *Screen) Failure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failure
}

// CanRedraw reports whether the screen is a terminal whose cursor can be moved.
func (s *Screen) CanRedraw() bool { return s.terminal }

// Print writes rows, each on a line.
func (s *Screen) Print(rows ...view.Row) {
	if len(rows) > 0 {
		s.Printf("%s", s.render(rows))
	}
}

func (s *Screen) render(rows view.Rows) string {
	var text strings.Builder
	for _, row := range rows {
		for _, span := range row {
			text.WriteString(s.Style(span.Style, span.Text))
		}
		text.WriteByte('\n')
	}
	return text.String()
}

// Markdown returns a renderer that suits the screen.
func (s *Screen) Markdown() *markdown.Renderer {
	return markdown.New(func() int { return s.Columns() - 1 }, s.colour)
}

// Printf is for Berth's own words. Anybody else's go through [display.Inert] first.
func (s *Screen) Printf(format string, args ...any) { _, _ = fmt.Fprintf(s, format, args...) }

// Style returns text with the codes for a style, if the screen has colours.
func (s *Screen) Style(style view.Style, text string) string {
	if !s.colour || text == "" || style == view.Plain {
		return text
	}
	return "\x1b[" + colours[style] + "m" + text + "\x1b[0m"
}

// PrintJSON writes one line. Characters that JSON allows but that act on a terminal are escaped too.
func (s *Screen) PrintJSON(value any) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := io.WriteString(s.file, display.InertJSON(encoded.String()))
	return err
}

// Raw returns a writer for exact bytes, which are made inert only for a terminal.
func (s *Screen) Raw() io.Writer {
	if s.Watched() {
		return &display.InertWriter{To: s.file}
	}
	return s.file
}
