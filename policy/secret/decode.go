package secret

import (
	"sort"
	"strconv"
	"strings"
	"unicode/utf16"
)

// A decoder undoes one kind of escape, which could hide a secret or its beginning.
type decoder struct {
	lead string
	// unescape returns what text begins with and its size there, or zero for no escape.
	unescape func(text string) (meaning string, size int)
	// then are the decoders for the result.
	then []decoder
}

var decoders = []decoder{
	{"\x1b", colour, nil},
	{`\`, backslash, []decoder{{`\`, backslash, nil}}}, // JSON is often quoted in JSON
	{"%", percent, nil},
}

func colour(text string) (string, int) {
	if !strings.HasPrefix(text, "\x1b[") {
		return "", 0
	}
	rest := strings.TrimLeft(text[2:], "0123456789;:?")
	if rest == "" || !(lower | upper).has(rest[0]) {
		return "", 0
	}
	return "", len(text) - len(rest) + 1
}

func backslash(text string) (string, int) {
	if len(text) < 2 {
		return "", 0
	}
	if i := strings.IndexByte("nrt", text[1]); i >= 0 {
		return "\n\r\t"[i : i+1], 2
	}
	if r, ok := number(text, `\u`, 4); ok {
		if low, ok := number(text[6:], `\u`, 4); ok && utf16.IsSurrogate(r) {
			return string(utf16.DecodeRune(r, low)), 12
		}
		return string(r), 6
	}
	if b, ok := number(text, `\x`, 2); ok {
		return string([]byte{byte(b)}), 4
	}
	if c := text[1]; c >= ' ' && c <= '~' && !alphanumeric.has(c) {
		return text[1:2], 2
	}
	return "", 0
}

func percent(text string) (string, int) {
	if b, ok := number(text, "%", 2); ok {
		return string([]byte{byte(b)}), 3
	}
	return "", 0
}

// number reads hex digits after a prefix.
func number(text, prefix string, digits int) (rune, bool) {
	rest, ok := strings.CutPrefix(text, prefix)
	if !ok || len(rest) < digits || (hex|upper).skip(rest[:digits], 0) < digits {
		return 0, false
	}
	n, err := strconv.ParseUint(rest[:digits], 16, 16)
	return rune(n), err == nil
}

// view is a decoded text, with the way back to its source.
type view struct {
	text    string
	escapes []escape
}

// escape is where a meaning lies in the view, and where the escape ends in the source.
type escape struct{ start, end, sourceEnd int }

func (d decoder) read(text string) (v view, differs bool) {
	var out strings.Builder
	done := 0
	for at := range occurrences(text, d.lead) {
		if at < done { // it is a part of the last escape
			continue
		}
		if meaning, size := d.unescape(text[at:]); size > 0 {
			out.Grow(len(text) - done)
			out.WriteString(text[done:at])
			out.WriteString(meaning)
			done = at + size
			v.escapes = append(v.escapes, escape{out.Len() - len(meaning), out.Len(), done})
		}
	}
	if done == 0 {
		return v, false
	}
	out.WriteString(text[done:])
	v.text = out.String()
	return v, true
}

// source returns where a match is in the source. Colour codes at its edges stay outside.
func (v view) source(m Match) Match {
	m.Start = v.after(sort.Search(len(v.escapes), func(i int) bool { return v.escapes[i].end > m.Start }), m.Start)
	m.End = v.after(sort.Search(len(v.escapes), func(i int) bool { return v.escapes[i].start >= m.End }), m.End)
	return m
}

// after maps an offset that follows the first n escapes.
func (v view) after(n, offset int) int {
	if n == 0 {
		return offset
	}
	return v.escapes[n-1].sourceEnd + max(0, offset-v.escapes[n-1].end)
}
