package effect

import (
	"strconv"
	"strings"
)

// unescape reads the backslashes of $'...', printf and echo -e.
func unescape(text string) string {
	var b strings.Builder
	for {
		before, after, found := strings.Cut(text, `\`)
		b.WriteString(before)
		if !found || after == "" {
			return b.String()
		}
		var char string
		char, text = escaped(after)
		b.WriteString(withoutHoles(char))
	}
}

// hexDigits has the most digits that follow each letter which begins a hexadecimal escape. Any other escape is octal.
var hexDigits = map[byte]int{'x': 2, 'u': 4, 'U': 8}

// escaped returns the character that text starts with after a backslash, and the rest.
func escaped(text string) (char, rest string) {
	if i := strings.IndexByte(`abeEfnrtv\'"?`, text[0]); i >= 0 {
		return "\a\b\x1b\x1b\f\n\r\t\v\\'\"?"[i : i+1], text[1:]
	}
	digits, base, most := text[1:], 16, hexDigits[text[0]]
	if most == 0 {
		digits, base, most = text, 8, 3
	}
	for n := min(most, len(digits)); n > 0; n-- {
		code, err := strconv.ParseUint(digits[:n], base, 31)
		if err == nil && most > 3 {
			return string(rune(code)), digits[n:]
		} else if err == nil {
			return string([]byte{byte(code)}), digits[n:]
		}
	}
	return `\`, text
}
