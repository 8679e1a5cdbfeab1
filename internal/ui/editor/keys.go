package editor

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

// Key is a key by its name, such as "left" or "ctrl-a", or else text that was typed or pasted.
type Key struct{ Name, Text string }

const (
	pasteStart = "\x1b[200~"
	pasteEnd   = "\x1b[201~"
)

// sequences are what terminals send after the escape character.
var sequences = map[string]string{
	"[A": "up", "[B": "down", "[C": "right", "[D": "left", "OA": "up", "OB": "down", "OC": "right", "OD": "left",
	"[H": "home", "[F": "end", "OH": "home", "OF": "end", "[1~": "home", "[4~": "end", "[7~": "home", "[8~": "end", "[3~": "delete",
	"[1;5C": "word-right", "[1;5D": "word-left", "[1;3C": "word-right", "[1;3D": "word-left", "f": "word-right", "b": "word-left",
	"d": "delete-word", "\x7f": "ctrl-w", "\r": "newline", "[13;2u": "newline", "[27;2;13~": "newline",
	"\x1b[A": "up", "\x1b[B": "down", "\x1b[C": "word-right", "\x1b[D": "word-left", "[27u": "esc",
}

var controls = map[byte]string{'\r': "enter", '\n': "enter", '\t': "tab", 0x7f: "backspace", '\b': "backspace"}

// Decoder turns a terminal's bytes into keys, however they are cut.
type Decoder struct{ rest []byte }

// Feed returns the keys that are now complete.
func (d *Decoder) Feed(input []byte) (keys []Key) {
	for d.rest = append(d.rest, input...); len(d.rest) > 0; {
		key, size := next(d.rest)
		if size == 0 {
			break
		}
		if d.rest = d.rest[size:]; key != (Key{}) {
			keys = append(keys, key)
		}
	}
	return keys
}

// Undecided reports whether the last byte was an escape character, which may be the key Esc, or the beginning of another key.
func (d *Decoder) Undecided() bool { return string(d.rest) == "\x1b" || string(d.rest) == "\x1b\x1b" }

// Pause says that nothing more is on its way, and returns the key Esc if that is what has come.
func (d *Decoder) Pause() []Key {
	if !d.Undecided() {
		return nil
	}
	d.rest = nil
	return []Key{{Name: "esc"}}
}

// next returns a size of zero for a key that has not all arrived.
func next(input []byte) (Key, int) {
	switch c := input[0]; {
	case bytes.HasPrefix(input, []byte(pasteStart)):
		text, _, whole := bytes.Cut(input[len(pasteStart):], []byte(pasteEnd))
		if !whole {
			return Key{}, 0
		}
		plain := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.ToValidUTF8(string(text), "\ufffd"))
		return Key{Text: plain}, len(pasteStart) + len(text) + len(pasteEnd)
	case bytes.HasPrefix(input, []byte("\x1b\x1b")):
		return afterTwoEscapes(input)
	case c == 0x1b:
		size := escapeSize(input)
		return Key{Name: sequences[string(input[min(1, size):size])]}, size
	case controls[c] != "":
		return Key{Name: controls[c]}, 1
	case c < ' ':
		return Key{Name: "ctrl-" + string(rune(c+'a'-1))}, 1
	case !utf8.FullRune(input):
		return Key{}, 0
	}
	r, size := utf8.DecodeRune(input)
	return Key{Text: string(r)}, size
}

// afterTwoEscapes tells Alt with an arrow, as some terminals send it, from the key Esc before another sequence.
func afterTwoEscapes(input []byte) (Key, int) {
	size := escapeSize(input[1:])
	if size == 0 {
		return Key{}, 0
	}
	if name := sequences[string(input[1:1+size])]; name != "" {
		return Key{Name: name}, 1 + size
	}
	return Key{Name: "esc"}, 1
}

func escapeSize(input []byte) int {
	switch {
	case len(input) < 2:
		return 0
	case input[1] < ' ' && input[1] != '\r' || input[1] >= utf8.RuneSelf: // a key of its own follows
		return 1
	case input[1] != '[' && input[1] != 'O':
		return 2
	}
	for i := 2; i < len(input); i++ {
		if input[i] < ' ' {
			return i
		} else if input[i] >= '@' {
			return i + 1
		}
	}
	return 0
}
