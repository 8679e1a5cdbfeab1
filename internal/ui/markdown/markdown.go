// Package markdown renders a model's answer for a terminal while it streams.
// The rows do not depend on how the text was cut into pieces.
//
// It departs from CommonMark where that would lose what a programmer meant:
// a line break stays one, and __init__, 2*3*4 and a path's backslashes stay as they are.
package markdown

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/berth/berth/internal/ui/display"
)

// maxPending keeps what is redrawn within a small window.
const maxPending = 12

// Renderer renders one answer at a time. Its text must hold no control characters but newlines and tabs.
type Renderer struct {
	columns func() int
	colour  bool

	// line is what has come of the current line, less what prose has taken.
	line string
	// prose is active once the current line is known to be wrapped.
	prose prose
	nest  []container
	fence fence
	table table

	rows []string
	// gap is an empty row that waits for another to follow it.
	begun, gap bool
}

// New returns a renderer that asks columns for the width of each row. Without colour, rows hold no escape codes.
func New(columns func() int, colour bool) *Renderer {
	return &Renderer{columns: columns, colour: colour}
}

// Write takes more text, and returns the rows that are now final, without newlines.
// Only code, and a table with too many columns, can be wider than the terminal.
func (r *Renderer) Write(text string) (rows []string) {
	for piece := range strings.Lines(text) {
		piece, ended := strings.CutSuffix(piece, "\n")
		r.line += piece
		r.advance(ended)
	}
	rows, r.rows = r.rows, nil
	return rows
}

// Pending returns how the unfinished rest looks for now: its last 12 rows at most.
func (r *Renderer) Pending() []string {
	trial := *r
	trial.line = display.WholeRunes(r.line)
	trial.prose.cells = slices.Clone(r.prose.cells)
	trial.table.widths = slices.Clone(r.table.widths)
	rows := trial.end()
	return rows[max(0, len(rows)-maxPending):]
}

// Flush ends the answer and returns its last rows. The renderer is then ready for another.
func (r *Renderer) Flush() []string {
	r.end()
	if r.fence.marker != "" {
		r.closeFence()
	}
	rows := r.rows
	*r = *New(r.columns, r.colour)
	return rows
}

func (r *Renderer) end() []string {
	if r.line != "" || r.prose.active {
		r.advance(true)
	}
	r.endTable()
	return r.rows
}

// advance renders as much of the current line as no further text can change.
func (r *Renderer) advance(ended bool) {
	if !r.prose.active && (ended || r.mustWrap()) {
		r.line = r.beginLine(r.line)
	}
	if !r.prose.active {
		return
	}
	text := r.line
	if !ended {
		text = display.WholeRunes(text)
	}
	in := inline{colour: r.colour, put: r.putProse}
	taken := in.render(text, r.prose.before, r.prose.style, ended)
	if taken > 0 {
		r.prose.before, _ = utf8.DecodeLastRuneInString(text[:taken])
	}
	if r.line = r.line[taken:]; ended {
		r.endProse()
	}
}

// mustWrap reports whether an unfinished line is prose whatever follows, and may have a full row.
func (r *Renderer) mustWrap() bool {
	line := display.WholeRunes(r.line)
	if r.fence.marker != "" || display.Width(line) <= r.width() || strings.Trim(line, markers) == "" {
		return false
	}
	return r.kindOf(r.enter(line)) == proseLine
}

func (r *Renderer) width() int {
	if columns := r.columns(); columns > 0 {
		return columns
	}
	return 80
}

func (r *Renderer) emit(row string) {
	if r.gap {
		r.rows = append(r.rows, "")
	}
	r.rows, r.begun, r.gap = append(r.rows, row), true, false
}
