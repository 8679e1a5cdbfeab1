package terminal

import (
	"bytes"
	"io"
	"strings"
	"unicode/utf8"
)

const (
	// maxSequence is longer than any code that draws.
	maxSequence = 256
	// stringOpeners follow ESC to begin OSC, DCS, SOS, PM, APC and screen's title.
	stringOpeners = "]PX^_k"
	// resetModes undoes what a program that was cut off may have set: colours,
	// character set, margins, cursor, wrapping, keys, mouse, focus and paste.
	resetModes = "\x1b[0m\x0f\x1b(B\x1b7\x1b[r\x1b8\x1b[?25h\x1b[?7h\x1b[?1l\x1b>" +
		"\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?1004l\x1b[?2004l"
)

// escapeFilter passes on the codes that draw in a window, and drops those that
// reach beyond it: to the clipboard, the title, files or a printer. It writes
// only whole codes, so that none can be put together from what is left.
type escapeFilter struct {
	to io.Writer
	// partial is the beginning of a code or a character.
	partial  []byte
	inString bool
	// undo holds the codes that leave the other screen, and a protocol for keys.
	undo [2]string
	// midLine says that the cursor is behind some text.
	midLine bool
}

func (f *escapeFilter) Write(p []byte) (int, error) {
	var out []byte
	data := append(f.partial, p...) //nolint:gocritic // partial is replaced below
	for len(data) > 0 {
		n, pass := f.next(data)
		if n == 0 {
			break
		}
		if pass {
			out = append(out, data[:n]...)
		}
		data = data[n:]
	}
	f.partial = bytes.Clone(data)
	_, err := f.to.Write(out)
	return len(p), err
}

// next judges the code or character that data begins with. Its length is 0 if it has not all come.
func (f *escapeFilter) next(data []byte) (n int, pass bool) {
	const answerBack = 5
	switch b := data[0]; {
	case b == '\x1b':
		f.inString = false
		return f.sequence(data)
	case f.inString: // a line's end frees a terminal from a stray opener
		f.inString = !strings.ContainsRune("\a\n\x18\x1a", rune(b))
		return 1, b == '\n'
	case !utf8.FullRune(data):
		return 0, false
	}
	r, n := utf8.DecodeRune(data)
	if r >= ' ' || r == '\n' {
		f.midLine = r != '\n'
	}
	// The second set of control characters has short forms of the openers.
	return n, r != answerBack && (r < utf8.RuneSelf || n > 1 && r >= 0xa0)
}

func (f *escapeFilter) sequence(data []byte) (n int, pass bool) {
	n, final := 1, byte('0')
	if bytes.HasPrefix(data, []byte("\x1b[")) {
		n, final = 2, '@'
	}
	for n < min(len(data), maxSequence) && data[n] >= ' ' && data[n] < final {
		n++
	}
	switch {
	case n == len(data):
		return 0, false
	case data[n] < final || data[n] > '~':
		return n, false
	}
	code, last := string(data[1:n+1]), rune(data[n])
	switch {
	case code[0] == '[':
		f.note(code[1:])
		return n + 1, last != 't' && last != 'i' // the window's title and place; the printer
	case strings.ContainsRune(stringOpeners+`\[`, last):
		f.inString = len(code) == 1 && last != '\\'
		return n + 1, false
	}
	return n + 1, len(code) == 1 || len(code) == 2 && strings.ContainsAny(code[:1], "()#")
}

// note keeps track of the modes that may be left only if they were entered.
func (f *escapeFilter) note(code string) {
	switch {
	case code == "?1049h", code == "?1047h", code == "?47h":
		f.undo[0] = "\x1b[" + strings.Replace(code, "h", "l", 1)
	case code == "?1049l", code == "?1047l", code == "?47l":
		f.undo[0] = ""
	case code[0] == '>' && strings.HasSuffix(code, "u"), strings.HasPrefix(code, ">4;"):
		f.undo[1] = "\x1b[<u\x1b[>4m"
	}
}

// reset leaves the terminal as a shell expects to find it.
func (f *escapeFilter) reset() {
	codes := f.undo[1] + f.undo[0] + resetModes
	if f.midLine {
		codes += "\r\n"
	}
	_, _ = io.WriteString(f.to, codes) // a terminal that has gone needs none
}
