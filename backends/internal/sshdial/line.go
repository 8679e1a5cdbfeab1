package sshdial

import (
	"errors"
	"fmt"
	"strings"
)

// line is one directive of a configuration file.
type line struct {
	// keyword is in lower case. text is the rest as written, and words the same split up.
	keyword, text string
	words         []string
	// place is file:number.
	place string
}

// parseLine takes the keyword off. A blank line or a comment has none.
func parseLine(text, place string) line {
	text = strings.Trim(text, " \t\r\n\f")
	if strings.HasPrefix(text, "#") {
		return line{}
	}
	end := strings.IndexAny(text+" ", " \t=")
	rest := strings.TrimPrefix(strings.TrimLeft(text[end:], " \t"), "=")
	return line{keyword: strings.ToLower(strings.Trim(text[:end], `"`)), text: strings.TrimLeft(rest, " \t"), place: place}
}

// split fills words, of which there is then at least one.
func (l *line) split() (err error) {
	for rest := l.text; rest != "" && rest[0] != '#'; rest = strings.TrimLeft(rest, " \t") {
		var word string
		if word, rest, err = cutWord(rest); err != nil {
			return l.blame(err)
		}
		l.words = append(l.words, word)
	}
	if len(l.words) == 0 || l.words[0] == "" {
		return l.blame(errors.New("the value is missing"))
	}
	return nil
}

// cutWord undoes quotes. A backslash is itself, unless what follows would be special.
func cutWord(text string) (word, rest string, err error) {
	var quote byte
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text) && (strings.IndexByte(`"'\`, text[i+1]) >= 0 || quote == 0 && text[i+1] == ' '):
			i++
			out.WriteByte(text[i])
		case quote == 0 && (c == ' ' || c == '\t'):
			return out.String(), text[i:], nil
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote != 0 && c == quote:
			quote = 0
		default:
			out.WriteByte(c)
		}
	}
	if quote != 0 {
		return "", "", errors.New("a quote is not closed")
	}
	return out.String(), "", nil
}

func (l *line) blame(err error) error {
	if isUnsupported(err) {
		return fmt.Errorf("%w, which %s uses", err, l.place)
	}
	return fmt.Errorf("%s: %s: %w", l.place, l.keyword, err)
}
