package effect

import (
	"strings"
	"unicode/utf8"
)

// A hole stands for text that only a run would give. Holes are control
// characters, so they pass through joining, splitting and a nested parse.
const (
	anything   = "\x01"
	aName      = "\x02" // a number or a name, without a slash
	somePath   = "\x03" // some of the paths below a folder
	everyPath  = "\x04" // all of them
	everyEntry = "\x05" // all that lie in the folder itself
	pathHoles  = somePath + everyPath + everyEntry
	holes      = anything + aName + pathHoles

	// ownJob is the value of $!. Like %1, it names a process that the line started.
	ownJob = "%" + aName
	// placeholder shows a hole, or a word that xargs or find adds.
	placeholder = "{}"
)

// word is one argument, as far as it is known.
type word struct {
	text string
	// source is how it was written, if that took an expansion.
	source   string
	glob     bool
	computed bool // from a variable or a command
	captured bool // from a command
	fetched  bool // from the network
}

var unknown = word{text: anything, computed: true}

func (w word) known() bool { return !hasHole(w.text) }

// with returns a word like w that has another text.
func (w word) with(text string) word {
	if text != w.text {
		w.text, w.source = text, ""
	}
	return w
}

func hasHole(text string) bool { return strings.ContainsAny(text, holes) }

// fewer turns all of a folder's paths into some of them.
func fewer(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, everyPath, somePath), everyEntry, somePath)
}

// withoutHoles keeps real control characters from being taken for more than a name.
func withoutHoles(text string) string { return fillHoles(text, aName) }

func fillHoles(text, with string) string {
	for i := range len(holes) {
		text = strings.ReplaceAll(text, holes[i:i+1], with)
	}
	return text
}

// shown is text as a reason gives it.
func shown(text string) string {
	if len(text) > maxReasonLen {
		end := maxReasonLen
		for end > 0 && !utf8.RuneStart(text[end]) {
			end--
		}
		text = text[:end] + "..."
	}
	return fillHoles(text, "*")
}

func (w word) shown() string {
	if w.source != "" && w.source != placeholder && !w.known() {
		return shown(w.source)
	}
	return shown(w.text)
}

// unknownAs names a word that cannot be known, by its source if it has one.
func (w word) unknownAs(description string) string {
	if w.source == "" || w.source == placeholder {
		return description
	}
	return shown(w.source) + ", " + description
}

func texts(words []word) []string {
	list := make([]string, len(words))
	for i, w := range words {
		list[i] = w.text
	}
	return list
}

func join(words []word, separator string) word {
	if len(words) == 1 {
		return words[0]
	}
	joined := word{text: strings.Join(texts(words), separator)}
	for _, w := range words {
		joined.inherit(w)
	}
	return joined
}

func (w *word) inherit(part word) {
	w.glob = w.glob || part.glob
	w.computed = w.computed || part.computed
	w.captured = w.captured || part.captured
	w.fetched = w.fetched || part.fetched
}

func isGlob(text string) bool {
	open := strings.IndexByte(text, '[')
	return strings.ContainsAny(text, "*?") || open >= 0 && strings.Contains(text[open:], "]")
}

// fields gathers the words that an expansion gives.
type fields struct {
	done    []word
	current word
	text    []byte
	started bool
	// whole says that nothing is split or matched, as in an assignment.
	whole bool
}

func (f *fields) add(w word) {
	f.text = append(f.text, w.text...)
	f.current.inherit(w)
	f.started = true
}

func (f *fields) end() {
	if f.started {
		f.current.text = string(f.text)
		f.done = append(f.done, f.current)
	}
	f.current, f.text, f.started = word{}, f.text[:0], false
}

// split adds an unquoted value, which the separators cut into words.
func (f *fields) split(w word, separators string) {
	for rest := w.text; rest != ""; {
		end := strings.IndexAny(rest, separators)
		if end < 0 {
			end = len(rest)
		}
		if end > 0 {
			part := w.with(rest[:end])
			part.glob = isGlob(part.text)
			f.add(part)
		}
		if end == len(rest) {
			return
		}
		f.end()
		rest = rest[end+1:]
	}
}
