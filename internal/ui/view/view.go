// Package view turns sessions and events into the words that a person reads.
//
// Its result is rows of styled text. The package does no I/O and knows no escape
// codes, so any front end can draw the rows. All text from a model, a command or
// a file is already inert. Where a function takes a width, it cuts long texts to
// suit a window of that many columns.
package view

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

// A Style says what a piece of text means. The front end chooses how it looks.
type Style int

// The styles.
const (
	Plain Style = iota
	Strong
	Faint
	Good
	Warning
	Bad
	Accent
)

// A Span is a piece of text in one style. The text may contain newlines.
type Span struct {
	Style Style
	Text  string
}

// Text returns a span in this style.
func (s Style) Text(text string) Span { return Span{Style: s, Text: text} }

// Textf returns a formatted span in this style.
func (s Style) Textf(format string, args ...any) Span { return s.Text(fmt.Sprintf(format, args...)) }

// A Row is one line of output, without its final newline. An empty row is a blank line.
type Row []Span

// Rowf returns a row of plain text.
func Rowf(format string, args ...any) Row { return Row{Plain.Textf(format, args...)} }

// Labelled returns a row with a label, a space and a plain text.
func Labelled(label Span, text string) Row { return Row{label, Plain.Text(" " + text)} }

// Rows are lines of output, from top to bottom.
type Rows []Row

func (r *Rows) add(spans ...Span)               { *r = append(*r, spans) }
func (r *Rows) addf(format string, args ...any) { r.add(Plain.Textf(format, args...)) }

// addMore ends a list that has left out some items. The remark follows the words "and N more".
func (r *Rows) addMore(indent, more int, remark string) {
	if more > 0 {
		r.addf("%*sand %d more%s", indent, "", more, remark)
	}
}

// table returns one row for each list of cells, with the columns aligned.
func table(cells [][]string) (rows Rows) {
	var aligned strings.Builder
	writer := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range cells {
		_, _ = fmt.Fprintln(writer, strings.Join(row, "\t")) // writing to memory cannot fail
	}
	_ = writer.Flush()
	for line := range strings.Lines(aligned.String()) {
		rows.addf("%s", strings.TrimSuffix(line, "\n"))
	}
	return rows
}

// first returns the first items of a list, up to a limit, and the number of items that it leaves out.
func first[T any](items []T, limit int) (shown []T, more int) {
	return items[:min(len(items), limit)], max(0, len(items)-limit)
}
