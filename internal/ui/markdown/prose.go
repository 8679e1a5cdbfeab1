package markdown

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/berth/berth/internal/ui/display"
)

// prose is a line that is being wrapped.
type prose struct {
	active bool
	style  style
	// before is the last character that was taken, as it was written.
	before rune
	// left begins the next row, and hanging the later ones.
	left, hanging string
	// cells have no row yet. All but the last, which may still grow, take used columns.
	cells      cellList
	used, room int
}

// beginProse returns the text to wrap.
func (r *Renderer) beginProse(left, line string) string {
	indent, text := indentation(line)
	blanks := strings.Repeat(" ", min(indent, r.room()/2))
	r.prose = prose{active: true, before: ' ', left: left + blanks, hanging: r.prefix(len(r.nest)) + blanks}
	r.measure()
	level := headingLevel(text)
	if level == 0 || !r.colour { // then only its marks set a heading off
		return text
	}
	if r.prose.style = bold; level <= 2 {
		r.prose.style |= underline
	}
	return text[level:]
}

func (r *Renderer) measure() {
	r.prose.room = max(r.width()-display.Width(r.prose.hanging), 1)
}

func (r *Renderer) putProse(c rune, s style) {
	p := &r.prose
	n := len(p.cells)
	if n == 0 && isSpace(c) {
		return
	}
	if p.cells = p.cells.add(c, s); n > 0 && len(p.cells) > n {
		p.used += p.cells[n-1].columns
	}
	// A blank may be the line's last, and then needs no room.
	if last := p.cells[len(p.cells)-1]; last.text != " " && p.used+last.columns > p.room {
		r.breakRows()
	}
}

// breakRows emits rows until the cells that are left fit in one.
func (r *Renderer) breakRows() {
	p := &r.prose
	for r.measure(); len(p.cells) > 1 && p.cells.columns() > p.room; {
		var row cellList
		row, p.cells = p.cells.cutRow(p.room)
		r.emitProse(row)
	}
	p.used = p.cells[:len(p.cells)-1].columns()
}

func (r *Renderer) endProse() {
	if r.prose.cells = r.prose.cells.trim(); len(r.prose.cells) > 0 {
		r.breakRows()
	}
	r.emitProse(r.prose.cells)
	r.prose = prose{}
}

func (r *Renderer) emitProse(row cellList) {
	r.emit(r.prose.left + r.paintCells(row.trim()))
	r.prose.left = r.prose.hanging
}

// cutRow returns the cells of the first row, and the rest, without the blanks between them.
func (l cellList) cutRow(room int) (row, rest cellList) {
	if len(l) <= 1 || l.columns() <= room {
		return l, nil
	}
	end := l.breakAt(room)
	for rest = l[end:]; len(rest) > 0 && rest[0].text == " "; {
		rest = rest[1:]
	}
	return l[:end].trim(), rest
}

// breakAt returns how many cells go in a row: whole words, unless one is too long for that.
func (l cellList) breakAt(room int) int {
	end, best := 1, 0
	for used := l[0].columns; ; end++ {
		if mayBreak(l[end-1], l[end]) {
			best = end
		}
		if used += l[end].columns; used > room {
			break
		}
	}
	return cmp.Or(best, end)
}

// mayBreak allows a break between wide characters too, since Chinese and Japanese have no blanks.
func mayBreak(a, b cell) bool {
	if a.text == " " || b.text == " " {
		return true
	}
	first, _ := utf8.DecodeRuneInString(a.text)
	second, _ := utf8.DecodeRuneInString(b.text)
	return a.columns == 2 && b.columns == 2 && !unicode.In(first, unicode.Ps, unicode.Hangul) &&
		!unicode.In(second, unicode.Pe, unicode.Po)
}
