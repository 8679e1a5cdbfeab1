package diff

import (
	"fmt"
	"html/template"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/internal/ui/page/highlight"
)

// A Hunk is a run of changed lines with their context.
type Hunk struct {
	Header string
	// Lines are in the order of a unified diff.
	Lines []*Line
}

// A Line is one line of a diff.
type Line struct {
	// Kind is context, removed or added.
	Kind string
	// Old and New are its numbers, or 0 on a side that lacks the line.
	Old, New int
	HTML     template.HTML
	// Unended says that the file ends in this line, without a newline.
	Unended bool

	text     string
	coloured highlight.Line
	marks    []int
}

// The kinds of line.
const (
	unchanged = "context"
	removed   = "removed"
	added     = "added"
)

// A Pair is one row of a split diff. Either side may be nil.
type Pair struct{ Old, New *Line }

// Pairs returns the hunk's lines side by side: each run of removed lines beside the added lines that follow.
func (h Hunk) Pairs() (pairs []Pair) {
	unpaired := 0 // how many removed lines at the end wait for an added line
	for _, line := range h.Lines {
		switch {
		case line.Kind == removed:
			pairs = append(pairs, Pair{Old: line})
			unpaired++
		case line.Kind == added && unpaired > 0:
			pairs[len(pairs)-unpaired].New = line
			unpaired--
		case line.Kind == added:
			pairs = append(pairs, Pair{New: line})
		default:
			pairs = append(pairs, Pair{line, line})
			unpaired = 0
		}
	}
	return pairs
}

// newHunks numbers the lines of a file's fragments, up to a number of lines. It returns how many lines that leaves out.
func newHunks(fragments []*gitdiff.TextFragment, most int) (hunks []Hunk, leftOut int) {
	ending := lineEnding(fragments)
	for _, fragment := range fragments {
		shown := fragment.Lines[:min(len(fragment.Lines), most)]
		most -= len(shown)
		leftOut += len(fragment.Lines) - len(shown)
		if len(shown) == 0 {
			continue
		}
		header := fmt.Sprintf("@@ -%d,%d +%d,%d @@ %s", fragment.OldPosition, fragment.OldLines, fragment.NewPosition, fragment.NewLines, fragment.Comment)
		hunk := Hunk{Header: display.OneLine(header, 200), Lines: numbered(shown, int(fragment.OldPosition), int(fragment.NewPosition), ending)}
		hunks = append(hunks, hunk)
	}
	return hunks, leftOut
}

// lineEnding returns CRLF only if every line ends so. Otherwise each carriage return is shown, since it may be the change.
func lineEnding(fragments []*gitdiff.TextFragment) string {
	for _, fragment := range fragments {
		for _, line := range fragment.Lines {
			if !line.NoEOL() && !strings.HasSuffix(line.Line, "\r\n") {
				return "\n"
			}
		}
	}
	return "\r\n"
}

func numbered(source []gitdiff.Line, oldNumber, newNumber int, ending string) (lines []*Line) {
	kinds := map[gitdiff.LineOp]string{gitdiff.OpContext: unchanged, gitdiff.OpDelete: removed, gitdiff.OpAdd: added}
	for _, from := range source {
		line := &Line{Kind: kinds[from.Op], Unended: from.NoEOL(), text: strings.ToValidUTF8(strings.TrimSuffix(from.Line, ending), "\uFFFD")}
		if from.Old() {
			line.Old = oldNumber
			oldNumber++
		}
		if from.New() {
			line.New = newNumber
			newNumber++
		}
		lines = append(lines, line)
	}
	return lines
}

// colour gives each line its HTML. Each side is highlighted as the text that it is.
func (h Hunk) colour(highlighter *highlight.Highlighter, path string) {
	for _, other := range []string{added, removed} {
		var side []*Line
		var texts []string
		for _, line := range h.Lines {
			if line.Kind != other {
				side = append(side, line)
				texts = append(texts, line.text)
			}
		}
		for i, coloured := range highlighter.File(path, texts) {
			side[i].coloured = coloured
		}
	}
	for _, pair := range h.Pairs() {
		if pair.Old != nil && pair.New != nil && pair.Old != pair.New {
			pair.Old.marks, pair.New.marks = changedWords(pair.Old.text, pair.New.text)
		}
	}
	for _, line := range h.Lines {
		line.HTML = line.coloured.HTML(line.marks)
	}
}
