package markdown

import "strings"

// style is a set of the attributes below.
type style uint8

const (
	bold style = 1 << iota
	dim
	italic
	underline
	struck
	red
	green
	cyan
)

// parameters are SGR's, in the order of the attributes.
var parameters = [...]string{"1", "2", "3", "4", "9", "31", "32", "36"}

func (r *Renderer) paint(s style, text string) string {
	if !r.colour || s == 0 || text == "" {
		return text
	}
	var set []string
	for i, parameter := range parameters {
		if s&(1<<i) != 0 {
			set = append(set, parameter)
		}
	}
	return "\x1b[" + strings.Join(set, ";") + "m" + text + "\x1b[0m"
}

func (r *Renderer) paintCells(cells cellList) string {
	var row, alike strings.Builder
	for i, c := range cells {
		alike.WriteString(c.text)
		if i+1 == len(cells) || cells[i+1].style != c.style {
			row.WriteString(r.paint(c.style, alike.String()))
			alike.Reset()
		}
	}
	return row.String()
}
