package markdown

import (
	"slices"
	"strings"

	"github.com/berth/berth/internal/ui/display"
)

// container is a quote or a list's item, which lines are inside.
type container struct {
	// mark is shown at the left: of every row of a quote, and of an item's first.
	mark string
	// An item holds the lines that are indented by least, and its text begins at column indent.
	least, indent int
}

var (
	quote   = container{mark: "│ "}
	bullets = []string{"• ", "◦ "}
)

// place is a line's containers and the text inside them.
type place struct {
	nest []container
	// kept counts the containers that earlier lines have opened.
	kept int
	text string
	// fits says that the line as written takes one row.
	fits bool
}

// enter finds a line's place, without going there.
func (r *Renderer) enter(line string) place {
	p := place{fits: display.Width(line) <= r.width()}
	p.kept, p.text = follow(r.nest, line)
	p.nest = slices.Clip(r.nest[:p.kept])
	for room := r.width()/2 - margin(p.nest); ; {
		c, text, ok := opening(p.text, p.nest)
		if room -= display.Width(c.mark); !ok || room < 0 {
			return p
		}
		p.nest, p.text = append(p.nest, c), text
	}
}

// follow counts the containers that a line goes on with.
func follow(nest []container, line string) (kept int, text string) {
	for _, c := range nest {
		indent, rest := indentation(line)
		switch {
		case c == quote && strings.HasPrefix(rest, ">"):
			line = strings.TrimPrefix(rest[1:], " ")
		case c != quote && (rest == "" || indent >= c.least):
			line = unindent(line, c.indent)
		default:
			return kept, line
		}
		kept++
	}
	return kept, line
}

// opening returns the container that a line begins with.
func opening(line string, around []container) (c container, text string, ok bool) {
	indent, rest := indentation(line)
	if text, ok := strings.CutPrefix(rest, ">"); ok && !strings.HasPrefix(text, "=") {
		return quote, strings.TrimPrefix(text, " "), true
	}
	size := len(rest) - len(strings.TrimLeft(rest, "0123456789")) + 1
	if len(rest) <= size || !isSpace(rune(rest[size])) || isRule(rest) {
		return c, "", false
	}
	switch mark := rest[size-1]; {
	case size == 1 && (mark == '-' || mark == '*' || mark == '+'):
		c.mark = bullets[0]
		if len(around) > 0 && around[len(around)-1].mark == c.mark {
			c.mark = bullets[1]
		}
	case size > 1 && size <= 10 && (mark == '.' || mark == ')'):
		c.mark = rest[:size] + " "
	default:
		return c, "", false
	}
	gap, text := indentation(rest[size:])
	c.least, c.indent = indent+2, indent+size+min(gap, 4) // models often indent by two under a number
	return c, text, true
}

// indentation returns the columns of a line's leading blanks, and the rest.
func indentation(line string) (columns int, rest string) {
	rest = strings.TrimLeft(line, " \t")
	for _, blank := range line[:len(line)-len(rest)] {
		columns = after(columns, blank)
	}
	return columns, rest
}

// unindent takes away leading blanks, up to so many columns.
func unindent(line string, columns int) string {
	for at := 0; at < columns && line != "" && isSpace(rune(line[0])); line = line[1:] {
		at = after(at, rune(line[0]))
	}
	return line
}

func after(column int, blank rune) int {
	if blank == '\t' {
		return column + 4 - column%4
	}
	return column + 1
}

func margin(nest []container) (columns int) {
	for _, c := range nest {
		columns += display.Width(c.mark)
	}
	return columns
}

// prefix is the left of a row. Items from the place fresh on show their marks.
func (r *Renderer) prefix(fresh int) string {
	var b strings.Builder
	for i, c := range r.nest {
		switch {
		case c == quote:
			b.WriteString(r.paint(dim, "│") + " ")
		case i >= fresh:
			b.WriteString(c.mark)
		default:
			b.WriteString(strings.Repeat(" ", display.Width(c.mark)))
		}
	}
	return b.String()
}
