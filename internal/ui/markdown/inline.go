package markdown

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/berth/berth/internal/ui/display"
)

const (
	// reach is the most bytes from an opening marker to its end. An unclosed one holds back no more.
	reach = 800
	// escapable are the characters that lose a backslash before them. A regular expression keeps most of its own.
	escapable = "*_`~|[]#>"
)

// What a search returns in place of a length.
const (
	absent  = 0
	unknown = -1 // more text must come first
)

// inline renders the marks within a line. Without colour, code and struck text keep theirs.
type inline struct {
	colour bool
	put    func(rune, style)
}

// render returns how much of text it has taken: all if the line has ended, else what is certain.
func (in inline) render(text string, before rune, s style, ended bool) (taken int) {
	for taken < len(text) {
		ahead := text[taken:min(len(text), taken+reach)]
		n := in.next(ahead, before, s, ended || len(ahead) == reach)
		if n == unknown {
			break
		}
		taken += n
		before, _ = utf8.DecodeLastRuneInString(text[:taken])
	}
	return taken
}

// next renders the span or the character that text begins with, and returns its length.
func (in inline) next(text string, before rune, s style, ended bool) int {
	n := absent
	switch text[0] {
	case '\\':
		if n = skip(text, ended); n > 0 {
			in.plain(text[n-1:n], s)
		}
	case '`':
		n = in.code(text, s, ended)
	case '*', '_', '~':
		n = in.emphasis(text, before, s, ended)
	case '[', '!':
		if !isWord(before) { // as in handlers[0](x)
			n = in.link(text, s, ended)
		}
	}
	if n == absent {
		_, n = utf8.DecodeRuneInString(text)
		in.plain(text[:n], s)
	}
	return n
}

func (in inline) plain(text string, s style) {
	for _, c := range text {
		in.put(c, s)
	}
}

// skip returns the length of the escape, the code or else the byte that text begins with.
func skip(text string, ended bool) int {
	switch {
	case text == `\` && !ended:
		return unknown
	case text[0] == '\\' && len(text) > 1 && strings.Contains(escapable, text[1:2]):
		return 2
	case text[0] != '`':
		return 1
	}
	ticks := run(text, '`')
	for i := ticks; i < len(text); i++ {
		n := run(text[i:], '`')
		if i += n; n == ticks && (ended || i < len(text)) {
			return i
		}
	}
	if !ended {
		return unknown
	}
	return ticks
}

func (in inline) code(text string, s style, ended bool) int {
	n, ticks := skip(text, ended), run(text, '`')
	switch {
	case n == unknown:
	case n == ticks || !in.colour:
		in.plain(text[:n], s)
	default:
		code := text[ticks : n-ticks]
		if len(code) > 2 && code[0] == ' ' && code[len(code)-1] == ' ' {
			code = code[1 : len(code)-1]
		}
		in.plain(code, s|cyan)
	}
	return n
}

func (in inline) emphasis(text string, before rune, s style, ended bool) int {
	mark := text[0]
	marks := run(text, mark)
	if marks == len(text) && !ended {
		return unknown
	}
	n, size := absent, 0
	if opens(before, text[marks:]) && marks <= 3 && (mark != '~' || marks == 2 && in.colour) {
		n, size = closing(text, ended)
	}
	if n == unknown {
		return unknown
	}
	if n == absent || mark == '_' && size == 2 && !strings.Contains(text[:n], " ") { // as in __init__
		in.plain(text[:marks], s)
		return marks
	}
	added := [...]style{1: italic, 2: bold, 3: bold | italic}[size]
	if mark == '~' {
		added = struck
	}
	in.render(text[size:n-size], ' ', s|added, true)
	return n
}

// closing returns the length of the emphasis that text opens, and that of its outermost marker.
func closing(text string, ended bool) (n, size int) {
	mark := text[0]
	marks := run(text, mark)
	owed, inner := marks, 0
	for i := marks; i < len(text); i += n {
		if n = run(text[i:], mark); n == 0 {
			if n = skip(text[i:], ended); n == unknown {
				break
			}
			continue
		}
		if i+n == len(text) && !ended {
			break
		}
		before, _ := utf8.DecodeLastRuneInString(text[:i])
		next, _ := utf8.DecodeRuneInString(text[i+n:])
		if unicode.IsSpace(before) || isWord(next) {
			if opens(before, text[i+n:]) {
				inner += n
			}
			continue
		}
		paid := 0
		if n == inner || n != owed { // else what was opened inside is unclosed, as in **use *args**
			paid = min(n, inner)
		}
		if inner -= paid; n-paid >= owed {
			return i + paid + owed, owed
		} else if marks == 3 {
			owed -= n - paid
		}
	}
	return missing(ended), 0
}

// opens is false within a word or a path, and before a blank.
func opens(before rune, rest string) bool {
	next, _ := utf8.DecodeRuneInString(rest)
	return rest != "" && !unicode.IsSpace(next) && !isWord(before) && before != '/'
}

// isWord is false for the scripts that have no blanks around their words.
func isWord(c rune) bool {
	return (unicode.IsLetter(c) || unicode.IsDigit(c)) && display.Width(string(c)) < 2
}

func missing(ended bool) int {
	if ended {
		return absent
	}
	return unknown
}

// link shows the address too, since the text may say anything.
func (in inline) link(text string, s style, ended bool) int {
	start := len(text) - len(strings.TrimPrefix(text, "!"))
	middle := bracketed(text, start, '[', ']', ended)
	if middle <= 0 {
		return middle
	}
	n := bracketed(text, middle, '(', ')', ended)
	if n <= 0 {
		return n
	}
	label, address := text[start+1:middle-1], strings.TrimSpace(text[middle+1:n-1])
	if label == "" || label == address {
		in.plain(address, s|underline)
		return n
	}
	in.render(label, ' ', s|underline, true)
	in.plain(" ", s)
	in.plain("("+address+")", s|dim)
	return n
}

// bracketed returns the end of the brackets that open at start.
func bracketed(text string, start int, left, right byte, ended bool) int {
	if start < len(text) && text[start] != left {
		return absent
	}
	for i, depth, n := start, 0, 0; i < len(text) && n != unknown; i += n {
		switch n = skip(text[i:], ended); text[i] {
		case left:
			depth++
		case right:
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return missing(ended)
}
