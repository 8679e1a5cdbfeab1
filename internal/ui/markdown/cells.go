package markdown

import "github.com/berth/berth/internal/ui/display"

// A cell is one glyph with its width and its style.
type cell struct {
	text    string
	columns int
	style   style
}

type cellList []cell

// add appends a character, which either extends the last glyph or begins a new glyph.
func (l cellList) add(c rune, s style) cellList {
	if c == '\t' {
		c = ' '
	}
	if len(l) > 0 {
		last := &l[len(l)-1]
		if joined := append([]rune(last.text), c); display.GlyphLength(joined) == len(joined) {
			last.text = string(joined)
			last.columns = display.Width(last.text)
			return l
		}
	}
	return append(l, cell{text: string(c), columns: display.Width(string(c)), style: s})
}

func (l cellList) columns() (n int) {
	for _, c := range l {
		n += c.columns
	}
	return n
}

// trim drops the spaces at the end of the list.
func (l cellList) trim() cellList {
	for len(l) > 0 && l[len(l)-1].text == " " {
		l = l[:len(l)-1]
	}
	return l
}
