package userfile

import (
	"bytes"
	"errors"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/berth/berth/internal/hint"
)

// ErrNotUTF8 is the cause for a text that has an invalid byte. No other encoding is guessed.
var ErrNotUTF8 = errors.New("it has a byte that is not UTF-8")

// Decode returns a file's text: UTF-8, or UTF-16 after a byte-order mark. An invalid byte of UTF-8 stays as it is.
func Decode(data []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // none of its decoders fails
	return string(text)
}

// Encode is the reverse of [Decode]. It returns text in the encoding that the byte-order mark of original
// names, and with that mark.
func Encode(text string, original []byte) []byte {
	for mark, markedEncoding := range markedEncodings {
		if bytes.HasPrefix(original, []byte(mark)) {
			data, _ := markedEncoding.NewEncoder().Bytes([]byte(text)) // these encoders take any input
			return append([]byte(mark), data...)
		}
	}
	return []byte(text)
}

// markedEncodings has the encoding of the text that follows each byte-order mark.
var markedEncodings = map[string]encoding.Encoding{
	"\xef\xbb\xbf": encoding.Nop,
	"\xff\xfe":     unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
	"\xfe\xff":     unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
}

// Text decodes a file and turns all its line endings into "\n". It reports false for a binary file.
func Text(data []byte) (string, bool) {
	text := WithPlainEndings(Decode(data))
	return text, !strings.Contains(text, "\x00")
}

// WithPlainEndings turns all line endings into "\n".
func WithPlainEndings(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

// CheckUTF8 returns an error that names the first line of a file's text with an invalid byte.
func CheckUTF8(name, text string) error {
	number := 0
	for line := range strings.Lines(text) {
		if number++; !utf8.ValidString(line) {
			return hint.Errorf("%s:%d: %w", name, number, ErrNotUTF8).Hint("save the file as UTF-8")
		}
	}
	return nil
}

// An escaped byte is two of Unicode's noncharacters, which are set aside for
// a program's own use: one for its high four bits, and one for its low four.
const highBits, lowBits = 0xfdd0, 0xfde0

// EscapeInvalid makes a text valid for a parser that refuses a whole file for
// one byte in a comment. [UnescapeInvalid] gives the bytes back.
func EscapeInvalid(text string) string {
	var out strings.Builder
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], "\ufffd") {
			out.WriteRune(highBits + rune(text[i]>>4))
			r = lowBits + rune(text[i]&0xf)
		}
		out.WriteRune(r)
	}
	return out.String()
}

var escapedByte = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[\x{fdd0}-\x{fddf}][\x{fde0}-\x{fdef}]`)
})

// UnescapeInvalid undoes [EscapeInvalid].
func UnescapeInvalid(text string) string {
	return escapedByte().ReplaceAllStringFunc(text, func(escaped string) string {
		halves := []rune(escaped)
		return string([]byte{byte((halves[0]-highBits)<<4 | (halves[1] - lowBits))})
	})
}

// HasEscaped reports whether a piece of a text from [EscapeInvalid] had an invalid byte.
func HasEscaped(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return r&^0xf == highBits })
}

// Rewrite returns the bytes for an edit of a file's [Text]. They keep the
// file's byte-order mark, its encoding and its line endings.
func Rewrite(original []byte, text string) ([]byte, error) {
	decoded := Decode(original)
	if !bytes.Equal(Encode(decoded, original), original) {
		return nil, hint.Errorf("the file is not valid UTF-16, and an edit would lose some of its bytes").Hint("save the file as UTF-8")
	}
	return Encode(withEndingsOf(decoded, text), original), nil
}

// withEndingsOf gives the lines before and after an edit the endings that
// they had, and the edited lines the ending of the file's first line.
func withEndingsOf(original, text string) string {
	if !strings.Contains(original, "\r") {
		return text
	}
	before, after := splitLines(original), splitLines(text)
	same := func(i, j int) bool { return WithPlainEndings(before[i]) == after[j] }
	shorter := min(len(before), len(after))
	head, tail := 0, 0
	for head < shorter && same(head, head) {
		head++
	}
	for head+tail < shorter && same(len(before)-1-tail, len(after)-1-tail) {
		tail++
	}
	ending := before[0][strings.IndexAny(before[0], "\r\n"):]
	edited := strings.ReplaceAll(strings.Join(after[head:len(after)-tail], ""), "\n", ending)
	return strings.Join(before[:head], "") + edited + strings.Join(before[len(before)-tail:], "")
}

// splitLines returns each line with its ending, which is "\n", "\r\n" or "\r".
func splitLines(text string) []string {
	return regexp.MustCompile(`[^\r\n]*(\r\n|\r|\n)|[^\r\n]+`).FindAllString(text, -1)
}
