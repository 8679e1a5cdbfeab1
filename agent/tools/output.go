package tools

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/berth/berth/policy/secret"
)

const (
	// maxResult is the most bytes that the model gets from one call.
	maxResult = 50_000
	// maxBody leaves room for the notes around a tool's output.
	maxBody = maxResult - 1_000
	// MaxOutput is the most bytes of a command's output that the model is shown whole.
	MaxOutput = maxBody
)

// output returns a command's output as valid, plain text of bounded length.
func (p Process) output(mask func(string) string) string {
	if p.Omitted > 0 {
		return cut(mask(plain(p.Head)), mask(plain(p.Tail)), p.Omitted, maxBody, p.whereToFindTheRest())
	}
	text := mask(plain(slices.Concat(p.Head, p.Tail)))
	if len(text) <= maxBody {
		return text
	}
	return cut(text[:len(text)/2], text[len(text)/2:], 0, maxBody, p.whereToFindTheRest())
}

const redirectAdvice = "to see them, redirect the output to a file and search that"

func (p Process) whereToFindTheRest() string {
	switch {
	case p.Kept == "":
		return redirectAdvice
	case p.KeptInPart:
		return fmt.Sprintf("a longer beginning of the output is in %.300q", p.Kept)
	}
	return fmt.Sprintf("the whole output is in %.300q", p.Kept)
}

// shorten takes the middle out of a text that is too long.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return cut(text[:len(text)/2], text[len(text)/2:], 0, limit, redirectAdvice)
}

// cut joins the beginning of head and the end of tail, and says how much is missing and where that can be found.
func cut(head, tail string, omitted int64, limit int, advice string) string {
	const note = "\n[... %d bytes cut from the middle; %s ...]\n"
	room := limit - len(note) - len(advice) - 20
	first := secret.TrimEnd(strings.ToValidUTF8(head[:min(len(head), room*2/5)], ""))
	last := secret.TrimStart(strings.ToValidUTF8(tail[max(0, len(tail)-room*3/5):], ""))
	omitted += int64(len(head) + len(tail) - len(first) - len(last))
	return first + fmt.Sprintf(note, omitted, advice) + last
}

// beginning returns the start of a masked text, up to limit bytes, without a piece of a secret at its end.
func beginning(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return secret.TrimEnd(strings.ToValidUTF8(text[:limit], ""))
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// countOf returns a number with its noun, such as "1 task" or "2 tasks".
func countOf(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// plain returns roughly what a terminal would have left on its screen: no
// colour codes, and only the last state of a line that was written over.
func plain(raw []byte) string {
	var out []byte
	lineStart, overwrite, garbled := 0, false, false
	for i := 0; i < len(raw); {
		r, size := utf8.DecodeRune(raw[i:])
		wasGarbled := garbled
		garbled = false
		switch {
		case r == '\x1b':
			size = len(terminalSequence().Find(raw[i:]))
		case r == '\r':
			overwrite = true
		case r == '\n':
			out = append(out, '\n')
			lineStart, overwrite = len(out), false
		case r == '\b':
			_, last := utf8.DecodeLastRune(out[lineStart:])
			out = out[:len(out)-last]
		case r == '\a':
		case r == utf8.RuneError && size == 1, unicode.IsControl(r) && r != '\t':
			garbled = true
			if !wasGarbled {
				out = utf8.AppendRune(out, utf8.RuneError) // one mark stands for a whole run of binary data
			}
		default:
			if overwrite {
				out, overwrite = out[:lineStart], false
			}
			out = append(out, raw[i:i+size]...)
		}
		i += size
	}
	return string(out)
}

// terminalSequence matches the sequence that a text begins with. That is a string, such as a title or a link, up to
// a bell or ESC \. Or else it is any parameters, then intermediate bytes, and a final byte.
var terminalSequence = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\x1b(?:[\]P_^][^\a\x1b\n]*|(?:\[[0-?]*)?[ -/]*[0-~]?)`)
})
