package markdown

import "strings"

// markers are all that can come before a line shows its kind.
const markers = " \t>-*+_=#`~.)0123456789"

type kind int

const (
	proseLine kind = iota
	blankLine
	ruleLine
	fenceLine
	indentedLine
	tableLine
)

// kindOf says proseLine of a line's beginning only if that holds for the
// whole, given that it is longer than a row and more than markers.
func (r *Renderer) kindOf(p place) kind {
	indent, text := indentation(p.text)
	switch {
	case text == "":
		return blankLine
	case isRule(text):
		return ruleLine
	case fenceMarker(text) != "":
		return fenceLine
	case headingLevel(text) > 0:
		return proseLine
	case text[0] == '|', p.fits && strings.Contains(text, "|"), r.table.open() && r.stays(p):
		return tableLine
	case indent >= 4 && len(p.nest) == 0:
		return indentedLine
	}
	return proseLine
}

// stays reports whether a line has the containers of the one before.
func (r *Renderer) stays(p place) bool { return p.kept == len(r.nest) && p.kept == len(p.nest) }

// beginLine renders a line, unless it is prose: then it returns the text to wrap.
func (r *Renderer) beginLine(line string) (text string) {
	if r.fence.marker != "" && r.code(line) {
		return ""
	}
	p := r.enter(line)
	if r.kindOf(p) == tableLine && r.stays(p) && r.extendTable(p.text) {
		return ""
	}
	r.endTable()
	kind := r.kindOf(p)
	r.nest = p.nest
	switch left := r.prefix(p.kept); kind {
	case blankLine:
		if left = strings.TrimRight(left, " "); left != "" {
			r.emit(left)
		} else {
			r.gap = r.begun
		}
	case ruleLine:
		r.emit(left + r.paint(dim, strings.Repeat("─", r.room())))
	case fenceLine:
		r.openFence(p)
	case indentedLine:
		r.emit(p.text)
	case tableLine:
		r.table = table{left: left, written: []string{p.text}}
	default:
		return r.beginProse(left, p.text)
	}
	return ""
}

// room is the width inside the containers.
func (r *Renderer) room() int { return max(r.width()-margin(r.nest), 1) }

func isRule(text string) bool {
	mark := text[:1]
	return strings.ContainsAny(mark, "-*_=") && strings.Trim(text, mark+" \t") == "" && strings.Count(text, mark) >= 3
}

func headingLevel(text string) int {
	if level := run(text, '#'); level <= 6 && level < len(text) && isSpace(rune(text[level])) {
		return level
	}
	return 0
}

// run counts the marks that text begins with.
func run(text string, mark byte) int { return len(text) - len(strings.TrimLeft(text, string(mark))) }

func isSpace(c rune) bool { return c == ' ' || c == '\t' }
