package editor

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/berth/berth/internal/markdown"
)

// View is the text as rows, with the cursor's place in them.
type View struct {
	Rows        []string
	Row, Column int
}

// View shows the text behind a prompt, in rows that are narrower than columns.
// Of more than most rows, it has those around the cursor.
func (e *Editor) View(prompt string, columns, most int) (v View) {
	margin := markdown.Width(prompt)
	var row strings.Builder
	row.WriteString(prompt)
	used := margin
	endRow := func() {
		v.Rows = append(v.Rows, row.String())
		row.Reset()
		used = min(margin, columns/4)
		row.WriteString(strings.Repeat(" ", used))
	}
	for i, r := range e.text {
		shown := show(r)
		width := markdown.Width(shown)
		if used+width >= columns {
			endRow()
		}
		if i == e.cursor {
			v.Row, v.Column = len(v.Rows), used
		}
		row.WriteString(shown)
		if used += width; r == '\n' {
			endRow()
		}
	}
	if e.cursor == len(e.text) {
		v.Row, v.Column = len(v.Rows), used
	}
	endRow()
	first := max(min(v.Row-most/2, len(v.Rows)-most), 0)
	v.Rows, v.Row = v.Rows[first:min(first+most, len(v.Rows))], v.Row-first
	return v
}

// show keeps pasted text from acting on the terminal.
func show(r rune) string {
	switch {
	case r == '\n':
		return ""
	case r == '\t':
		return "    "
	case unicode.In(r, unicode.Cc, unicode.Bidi_Control):
		return fmt.Sprintf("<U+%04X>", r)
	}
	return string(r)
}
