package effect

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// braces returns the words that {a,b} and {1..3} make of one.
func (j *judge) braces(w *syntax.Word) [][]syntax.WordPart {
	opened := 0
	for _, part := range w.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			opened += strings.Count(lit.Value, "{")
		}
	}
	split := *w // the tree may be walked again
	if opened == 0 || !j.within(opened <= maxDepth) || !syntax.SplitBraces(&split) {
		return [][]syntax.WordPart{w.Parts}
	}
	return j.alternatives(split.Parts)
}

func (j *judge) alternatives(parts []syntax.WordPart) [][]syntax.WordPart {
	words := [][]syntax.WordPart{nil}
	for _, part := range parts {
		endings := [][]syntax.WordPart{{part}}
		if brace, ok := part.(*syntax.BraceExp); ok {
			endings = j.choices(brace)
		}
		var longer [][]syntax.WordPart
		for _, start := range words {
			for _, end := range endings {
				if !j.within(len(longer) < maxWords) || !j.spend(16*len(start)) {
					break
				}
				longer = append(longer, concat(start, end))
			}
		}
		words = longer
	}
	return words
}

func (j *judge) choices(brace *syntax.BraceExp) (all [][]syntax.WordPart) {
	if brace.Sequence {
		// One hole stands for the whole of a sequence, unless it is a way to spell one letter.
		text := aName
		if from := brace.Elems[0].Lit(); from == brace.Elems[1].Lit() {
			text = from
		}
		return [][]syntax.WordPart{{&syntax.Lit{Value: text}}}
	}
	for _, elem := range brace.Elems {
		if j.within(len(all) < maxWords) {
			all = append(all, j.alternatives(elem.Parts)...)
		}
	}
	return all
}

// concat joins the literals that meet, so that a tilde or a glob across a brace is seen whole.
func concat(start, end []syntax.WordPart) []syntax.WordPart {
	if len(start) > 0 && len(end) > 0 {
		left, leftOK := start[len(start)-1].(*syntax.Lit)
		right, rightOK := end[0].(*syntax.Lit)
		if leftOK && rightOK && len(left.Value) < maxPath {
			joined := []syntax.WordPart{&syntax.Lit{Value: left.Value + right.Value}}
			return slices.Concat(start[:len(start)-1], joined, end[1:])
		}
	}
	return slices.Concat(start, end)
}
