package editor

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A long paste is folded into one character of the text, so that the cursor passes it, and a key deletes it, in one step.
// Such a character is beyond Unicode, and so cannot be typed. Its distance from firstFold is the paste's number.
const firstFold = unicode.MaxRune + 1

// A paste with more lines or characters than these is folded.
const (
	mostPastedLines      = 5
	mostPastedCharacters = 800
)

// A paste is a folded text, with the words that are shown in its place.
type paste struct{ text, label string }

func isFold(r rune) bool { return r >= firstFold }

// fold returns a text as the editor holds it.
func (e *Editor) fold(text string) []rune {
	lines, characters := strings.Count(strings.TrimRight(text, "\n"), "\n")+1, utf8.RuneCountInString(text)
	label := fmt.Sprintf("[pasted %d lines]", lines)
	switch {
	case lines > mostPastedLines:
	case characters > mostPastedCharacters:
		label = fmt.Sprintf("[pasted %d characters]", characters)
	default:
		return []rune(text)
	}
	at := slices.IndexFunc(e.pastes, func(p paste) bool { return p.text == text })
	if at < 0 {
		at = len(e.pastes)
		e.pastes = append(e.pastes, paste{text, label})
	}
	return []rune{firstFold + rune(at)}
}

// foldMessage is fold for a whole text, which is known by its first line.
// A long text that begins with ! is folded whole. It may have been a pasted message, and no hidden line may run as a command.
func (e *Editor) foldMessage(text string) []rune {
	if strings.HasPrefix(strings.TrimSpace(text), "!") {
		return e.fold(text)
	}
	if name, argument, found := strings.Cut(text, " "); found && slices.Contains(e.Commands, name) { // which stays a command
		return slices.Concat([]rune(name+" "), e.foldBelowFirstLine(argument))
	}
	return e.foldBelowFirstLine(text)
}

func (e *Editor) foldBelowFirstLine(text string) []rune {
	first, rest, found := strings.Cut(text, "\n")
	if !found {
		return e.fold(text)
	}
	return slices.Concat(e.fold(first), []rune{'\n'}, e.fold(rest))
}

// spell returns a text with what stands for each of its folds.
func (e *Editor) spell(text []rune, instead func(paste) string) string {
	var out strings.Builder
	for _, r := range text {
		if isFold(r) {
			out.WriteString(instead(e.pastes[r-firstFold]))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func (e *Editor) unfold(text []rune) string {
	return e.spell(text, func(p paste) string { return p.text })
}

func (e *Editor) labelled(text []rune) string {
	return e.spell(text, func(p paste) string { return p.label })
}

// Folded returns the text with a label in the place of each long paste.
func (e *Editor) Folded() string { return e.labelled(e.text) }

// Pastes returns the long pastes that are folded away in the text.
func (e *Editor) Pastes() (texts []string) {
	for _, r := range e.text {
		if isFold(r) {
			texts = append(texts, e.pastes[r-firstFold].text)
		}
	}
	return texts
}

// BeginsWithFold reports whether the text's first character, after any space, is hidden in a long paste.
func (e *Editor) BeginsWithFold() bool {
	first := e.skip(0, unicode.IsSpace)
	return first < len(e.text) && isFold(e.text[first])
}

// AfterFold reports whether the cursor is just behind a long paste, which Tab then unfolds.
func (e *Editor) AfterFold() bool { return e.cursor > 0 && isFold(e.text[e.cursor-1]) }
