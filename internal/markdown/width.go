package markdown

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

const (
	joiner       = '\u200d'
	emojiVariant = '\ufe0f'
	tabStop      = 8
)

// Width returns the columns that a row takes on a terminal. SGR codes take none, and a tab goes to the next stop.
func Width(text string) (columns int) {
	var g glyph
	for text != "" {
		c, size := utf8.DecodeRuneInString(text)
		switch code := sgrLength(text); {
		case code > 0:
			size = code
		case c == '\t':
			columns += g.columns
			columns, g = columns+tabStop-columns%tabStop, glyph{}
		case !g.extend(c):
			columns, g = columns+g.columns, newGlyph(c)
		}
		text = text[size:]
	}
	return columns + g.columns
}

// GlyphSize counts the first characters of text that a terminal draws as one. A change of writing direction is one of its own.
func GlyphSize(text []rune) (n int) {
	if len(text) == 0 {
		return 0
	}
	g := newGlyph(text[0])
	for n = 1; n < len(text) && g.extend(text[n]) && !unicode.Is(unicode.Bidi_Control, text[n]); {
		n++
	}
	return n
}

func sgrLength(text string) int {
	if rest, ok := strings.CutPrefix(text, "\x1b["); ok {
		if rest, ok = strings.CutPrefix(strings.TrimLeft(rest, "0123456789;:"), "m"); ok {
			return len(text) - len(rest)
		}
	}
	return 0
}

// glyph is the characters that a terminal draws as one.
type glyph struct {
	columns int
	last    rune
}

func newGlyph(c rune) glyph {
	switch {
	case takesNoRoom(c), unicode.IsControl(c):
		return glyph{0, c}
	case isWide(c):
		return glyph{2, c}
	}
	return glyph{1, c}
}

// extend reports whether c is a part of the glyph.
func (g *glyph) extend(c rune) bool {
	switch {
	case c < 0x300 || g.columns == 0:
		return false
	case c == emojiVariant && g.last != ' ' && !unicode.IsLetter(g.last), g.columns == 1 && isFlagHalf(g.last) && isFlagHalf(c):
		g.columns = 2
	case takesNoRoom(c):
	case g.columns == 2 && (isSkinTone(c) || g.last == joiner && unicode.Is(unicode.So, c)):
	default:
		return false
	}
	g.last = c
	return true
}

func takesNoRoom(c rune) bool {
	const firstVowelJamo, lastJamo = 0x1160, 0x11ff
	return c >= 0x300 && (unicode.In(c, unicode.Mn, unicode.Me, unicode.Cf) || c >= firstVowelJamo && c <= lastJamo)
}

func isWide(c rune) bool {
	if c < 0x1100 {
		return false
	}
	kind := width.LookupRune(c).Kind()
	return kind == width.EastAsianWide || kind == width.EastAsianFullwidth
}

func isFlagHalf(c rune) bool { return c >= 0x1f1e6 && c <= 0x1f1ff }
func isSkinTone(c rune) bool { return c >= 0x1f3fb && c <= 0x1f3ff }

// cell is a glyph with its text and style.
type cell struct {
	glyph
	text  string
	style style
}

type cellList []cell

func (l cellList) add(c rune, s style) cellList {
	if c == '\t' {
		c = ' '
	}
	if n := len(l); n > 0 && l[n-1].extend(c) {
		l[n-1].text += string(c)
		return l
	}
	return append(l, cell{newGlyph(c), string(c), s})
}

func (l cellList) columns() (n int) {
	for _, c := range l {
		n += c.columns
	}
	return n
}

// trim drops the blanks at the end.
func (l cellList) trim() cellList {
	for len(l) > 0 && l[len(l)-1].text == " " {
		l = l[:len(l)-1]
	}
	return l
}
