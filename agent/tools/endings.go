package tools

import "strings"

// lineEndings gives new text the line endings of a file. It must be asked about offsets in rising order, so
// that a long line with many replacements is searched only once.
type lineEndings struct {
	text string
	// ending is the ending of the last line that was searched, which reaches up to the offset until.
	ending string
	until  int
}

// give returns the replacement with the line endings of text[from:to], in order. Any further lines get the
// last of those endings, or else the ending of the line that they are inserted into.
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

// near returns the ending of the line at offset. A last line without an ending gets that of the line before
// it.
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
