package editor

import (
	"strings"

	"github.com/berth/berth/internal/ui/display"
)

// View is the text as rows, with the cursor's place in them.
type View struct {
	Rows        []string
	Row, Column int
}

// View shows the text behind a prompt, in rows that are narrower than columns.
// Of more than most rows, it has those around the cursor.
func (e *Editor) View(prompt string, columns, most int) (v View) {
	margin := display.Width(prompt)
	var row strings.Builder
	row.WriteString(prompt)
	used := margin
	endRow := func() {
		v.Rows = append(v.Rows, row.String())
		row.Reset()
		used = min(margin, columns/4)
		row.WriteString(strings.Repeat(" ", used))
	}
	for i, next := 0, 0; i < len(e.text); i = next {
		next = e.next(i)
		shown := e.show(e.text[i:next])
		if isFold(e.text[i]) {
			shown = display.Cut(shown, columns-columns/4-1)
		}
		width := display.Width(shown)
		if used+width >= columns {
			endRow()
		}
		if i <= e.cursor && e.cursor < next {
			v.Row, v.Column = len(v.Rows), used
		}
		row.WriteString(shown)
		if used += width; e.text[i] == '\n' {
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

// show returns typed or pasted text as it is drawn, in a form that cannot act on the terminal.
func (e *Editor) show(text []rune) string {
	withoutNewlines := strings.ReplaceAll(e.labelled(text), "\n", "")
	return display.Inert(strings.ReplaceAll(withoutNewlines, "\t", "    "))
}
