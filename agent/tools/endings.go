package tools

import "strings"

// lineEndings gives new text the line endings of a file. Its calls must go
// from the file's beginning to its end, so that a long line is searched once.
type lineEndings struct {
	text string
	// ending is that of the line which reaches up to the offset until.
	ending string
	until  int
}

// give returns a replacement with the endings of text[from:to], in order.
// Further lines get the last of those, or else the ending of the line they join.
func (e *lineEndings) give(replacement string, from, to int) string {
	ending, replaced := e.near(from), e.text[from:to]
	var out strings.Builder
	for line := range strings.Lines(replacement) {
		if at := strings.IndexAny(replaced, "\r\n"); at >= 0 {
			ending = endingAt(replaced, at)
			replaced = replaced[at+len(ending):]
		}
		out.WriteString(strings.Replace(line, "\n", ending, 1))
	}
	return out.String()
}

// near returns the ending of the line at offset. A last line without one has that of the line before.
func (e *lineEndings) near(offset int) string {
	if offset < e.until {
		return e.ending
	}
	if at := strings.IndexAny(e.text[offset:], "\r\n"); at >= 0 {
		e.ending, e.until = endingAt(e.text, offset+at), offset+at+1
		return e.ending
	}
	e.ending, e.until = "\n", len(e.text)+1
	if at := strings.LastIndexAny(e.text, "\r\n"); at >= 0 {
		e.ending = endingAt(e.text, at)
	}
	return e.ending
}

func endingAt(text string, at int) string {
	if strings.HasPrefix(text[at:], "\r\n") || strings.HasSuffix(text[:at+1], "\r\n") {
		return "\r\n"
	}
	return text[at : at+1]
}
