package tools

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/policy/secret"
)

// A span is a range of bytes in a text.
type span struct{ from, to int }

// A splice puts a number of bytes in the place of a span.
type splice struct {
	span
	length int
}

// changedSpans are the first places at which a text has been changed.
type changedSpans []span

// after returns the spans as they lie after some splices, which are in order, with the spans of those.
func (c changedSpans) after(splices []splice) (moved changedSpans) {
	const mostOfOneEdit = 5
	for _, old := range c {
		moved = append(moved, span{offsetAfter(splices, old.from), offsetAfter(splices, old.to)})
	}
	growth := 0
	for _, s := range splices[:min(len(splices), mostOfOneEdit)] {
		moved = append(moved, span{s.from + growth, s.from + growth + s.length})
		growth += s.length - (s.to - s.from)
	}
	return moved
}

// offsetAfter returns where an offset lies after some splices. An offset within a splice moves to that splice's start.
func offsetAfter(splices []splice, offset int) int {
	growth := 0
	for _, s := range splices {
		if offset < s.to {
			return min(offset, s.from) + growth
		}
		growth += s.length - (s.to - s.from)
	}
	return offset + growth
}

// quote returns the changed lines of a text and those around them, numbered and masked as read_file has them.
func (c changedSpans) quote(text string, secrets *secret.Masker) string {
	const around, mostLines = 2, 60
	if text == "" {
		return "[the file is empty]"
	}
	starts := lineStarts(text)
	lineAt := func(offset int) int {
		index, _ := slices.BinarySearch(starts, offset+1)
		return index - 1
	}
	slices.SortFunc(c, func(a, b span) int { return a.from - b.from })
	shown := secrets.Scan(text)
	var quoted []string
	next := 0
	for _, changed := range c {
		first := max(lineAt(changed.from)-around, next)
		last := min(lineAt(max(changed.from, changed.to-1))+around, len(starts)-2)
		if first > next && next > 0 {
			quoted = append(quoted, "...")
		}
		for index := first; index <= last; index++ {
			if len(quoted) >= mostLines {
				return strings.Join(append(quoted, "[more lines have changed]"), "\n")
			}
			line := showInvalid(strings.TrimRight(shown.Masked(starts[index], starts[index+1]), "\r\n"))
			if len(line) > maxQuotedLine {
				line = beginning(line, maxQuotedLine) + cutAfter
			}
			quoted = append(quoted, fmt.Sprintf("%d|%s", index+1, line))
		}
		next = max(next, last+1)
	}
	return strings.Join(quoted, "\n")
}

const maxQuotedLine = 300

// lineStarts returns the offset of each line, and then the offset of the text's end.
func lineStarts(text string) []int {
	starts := []int{0}
	for line := range strings.Lines(text) {
		starts = append(starts, starts[len(starts)-1]+len(line))
	}
	return starts
}
