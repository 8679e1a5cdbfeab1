package markdown

import (
	"slices"
	"strings"

	"github.com/berth/berth/internal/ui/display"
)

const (
	divider = " │ "
	// narrowest is the least that a column is wrapped to.
	narrowest = 8
)

// table is held back until its end, since any row may widen a column. With
// one line it is only a candidate: the line of dashes below makes it a table.
type table struct {
	// left is the prefix of the first row.
	left    string
	written []string
	cells   [][]cellList
	widths  []int
	dashes  []string
	// loose says that it has too many columns to fit, so its lines pass as they were written.
	loose bool
}

func (t *table) open() bool { return t.dashes != nil }

// extendTable reports whether a line belongs to the table.
func (r *Renderer) extendTable(line string) bool {
	t, cells := &r.table, splitCells(line)
	switch {
	case !strings.Contains(line, "|"):
		return false
	case t.open():
		r.addRow(cells, 0)
	case len(t.written) == 1 && areDashes(cells) && len(cells) == len(splitCells(t.written[0])):
		t.dashes = cells
		r.addRow(splitCells(t.written[0]), bold)
	default:
		return false
	}
	t.written = append(t.written, line)
	r.spill()
	return true
}

func (r *Renderer) addRow(cells []string, s style) {
	t, row := &r.table, make([]cellList, len(cells))
	for i, text := range cells {
		var line cellList
		inline{colour: r.colour, put: func(c rune, s style) { line = line.add(c, s) }}.render(text, ' ', s, true)
		if i == len(t.widths) {
			t.widths = append(t.widths, 0)
		}
		row[i], t.widths[i] = line, max(t.widths[i], line.columns())
	}
	t.cells = append(t.cells, row)
}

// total is the table's width, if no column is wider than most.
func (t *table) total(most int) int {
	total := -display.Width(divider)
	for _, width := range t.widths {
		total += min(width, most) + display.Width(divider)
	}
	return total
}

// narrow takes from the widest columns until the table fits, and reports whether it had to.
func (t *table) narrow(room int) (narrowed bool) {
	most := max(room, narrowest)
	for most > narrowest && t.total(most) > room {
		most--
	}
	for i, width := range t.widths {
		t.widths[i], narrowed = min(width, most), narrowed || width > most
	}
	return narrowed
}

// spill lets go of a table as soon as no wrapping would make it fit.
func (r *Renderer) spill() {
	t := &r.table
	if t.loose = t.loose || t.total(narrowest) > r.room(); t.loose {
		for _, line := range t.written {
			r.emitTableRow(line)
		}
		t.written, t.cells = nil, nil
	}
}

func (r *Renderer) endTable() {
	switch t := &r.table; {
	case t.open():
		r.spill() // the window may have shrunk
		wraps := t.narrow(r.room())
		for i, row := range t.cells {
			if r.emitCells(row); i == 0 || wraps && i < len(t.cells)-1 {
				r.emitTableRow(r.paint(dim, t.rule()))
			}
		}
	case t.written != nil:
		inline{colour: r.colour, put: r.putProse}.render(r.beginProse(t.left, t.written[0]), ' ', 0, true)
		r.endProse()
	}
	r.table = table{}
}

// emitCells takes as many rows as its longest cell needs.
func (r *Renderer) emitCells(cells []cellList) {
	t, rest := &r.table, slices.Clone(cells)
	for more := true; more; {
		row := make([]string, len(rest))
		for i := range rest {
			var first cellList
			first, rest[i] = rest[i].cutRow(t.widths[i])
			row[i] = r.paintCells(first)
		}
		r.emitTableRow(t.align(row, r.paint(dim, divider)))
		more = slices.ContainsFunc(rest, func(l cellList) bool { return len(l) > 0 })
	}
}

func (r *Renderer) emitTableRow(row string) {
	r.emit(r.table.left + row)
	r.table.left = r.prefix(len(r.nest))
}

func (t *table) align(row []string, between string) string {
	padded := make([]string, len(t.widths))
	for i, width := range t.widths {
		text, before := "", 0
		if i < len(row) {
			text = row[i]
		}
		spare := width - display.Width(text)
		if i < len(t.dashes) && strings.HasSuffix(t.dashes[i], ":") {
			if before = spare; strings.HasPrefix(t.dashes[i], ":") {
				before /= 2
			}
		}
		padded[i] = strings.Repeat(" ", before) + text + strings.Repeat(" ", spare-before)
	}
	return strings.TrimRight(strings.Join(padded, between), " ")
}

func (t *table) rule() string {
	parts := make([]string, len(t.widths))
	for i, width := range t.widths {
		parts[i] = strings.Repeat("─", width)
	}
	return strings.Join(parts, "─┼─")
}

// splitCells cuts at the bars that are neither escaped nor in code.
func splitCells(line string) (cells []string) {
	line = strings.TrimPrefix(strings.TrimSpace(line), "|")
	for line != "" {
		end := 0
		for end < len(line) && line[end] != '|' {
			end += skip(line[end:min(len(line), end+reach)], true)
		}
		cells = append(cells, strings.ReplaceAll(strings.TrimSpace(line[:end]), `\|`, "|"))
		line = line[min(end+1, len(line)):]
	}
	return cells
}

func areDashes(cells []string) bool {
	for _, text := range cells {
		if dashes := strings.Trim(text, ":"); dashes == "" || run(dashes, '-') < len(dashes) {
			return false
		}
	}
	return len(cells) > 0
}
