// Package editor is a line editor that does no I/O. It takes keys, and gives the
// rows to show, so that its caller can keep them below output that is still arriving.
package editor

import (
	"slices"
	"strings"
	"unicode"

	"github.com/berth/berth/internal/ui/display"
)

// Editor holds a text of one or more lines. The zero value is ready to use.
type Editor struct {
	// History has earlier texts, oldest first.
	History []string
	// Commands are the first words that Tab completes.
	Commands []string
	// Paths are what Tab completes behind an @. The caller sets them once [Editor.InMention] is true.
	Paths *Paths

	// text and killed may hold folds, each of which stands for one of the pastes.
	text   []rune
	cursor int
	killed []rune
	pastes []paste
	// folded has the texts that were added to History as they were typed, by their place there.
	folded map[int][]rune
	// back counts the steps into History, and draft is the text from before the first.
	back  int
	draft []rune
	// cycle has the choices that Tab is going through.
	cycle cycle
}

// Text returns what has been typed and pasted.
func (e *Editor) Text() string { return e.unfold(e.text) }

// Empty reports whether there is no text.
func (e *Editor) Empty() bool { return len(e.text) == 0 }

func (e *Editor) set(text []rune) {
	e.text = slices.Clone(text)
	e.cursor = len(text)
}

// Prepend puts a text on lines of its own before what has been typed.
func (e *Editor) Prepend(text string) {
	before := e.foldMessage(text)
	if !e.Empty() {
		before = append(before, '\n')
	}
	e.set(append(before, e.text...))
	e.back = 0
}

// Take returns the text, and clears it.
func (e *Editor) Take() string {
	text := e.Text()
	e.set(nil)
	e.back = 0
	e.cycle = cycle{}
	return text
}

// Remember adds the text to History, unless it is the last there already.
func (e *Editor) Remember() {
	text := e.Text()
	if n := len(e.History); n == 0 || e.History[n-1] != text {
		e.History = append(e.History, text)
	}
	if e.folded == nil {
		e.folded = map[int][]rune{}
	}
	e.folded[len(e.History)-1] = slices.Clone(e.text)
}

var actions = map[string]func(*Editor){
	"left": (*Editor).left, "ctrl-b": (*Editor).left, "right": (*Editor).right, "ctrl-f": (*Editor).right,
	"up": (*Editor).up, "ctrl-p": (*Editor).up, "down": (*Editor).down, "ctrl-n": (*Editor).down,
	"home": (*Editor).home, "ctrl-a": (*Editor).home, "end": (*Editor).end, "ctrl-e": (*Editor).end,
	"delete": (*Editor).delete, "ctrl-d": (*Editor).delete, "tab": (*Editor).complete, "ctrl-r": (*Editor).search,
	"word-left":   func(e *Editor) { e.cursor = e.wordBefore() },
	"word-right":  func(e *Editor) { e.cursor = e.wordAfter() },
	"backspace":   func(e *Editor) { e.remove(e.before(), e.cursor) },
	"ctrl-w":      func(e *Editor) { e.kill(e.wordBefore(), e.cursor) },
	"delete-word": func(e *Editor) { e.kill(e.cursor, e.wordAfter()) },
	"ctrl-u":      func(e *Editor) { e.kill(e.lineStart(e.cursor), e.cursor) },
	"ctrl-k":      func(e *Editor) { e.kill(e.cursor, e.lineEnd(e.cursor)) },
	"ctrl-y":      func(e *Editor) { e.insert(e.killed...) },
	"newline":     func(e *Editor) { e.insert('\n') },
}

// Press applies a key, and reports whether that has finished the text.
func (e *Editor) Press(key Key) (finished bool) {
	if key.Name != "tab" {
		e.cycle = cycle{}
	}
	switch action := actions[key.Name]; {
	case action != nil:
		action(e)
	case key.Name == "enter" && e.cursor == len(e.text) && !e.Empty() && e.text[e.cursor-1] == '\\':
		e.text[e.cursor-1] = '\n'
	case key.Name == "enter":
		return true
	default:
		e.insert(e.fold(key.Text)...)
	}
	return false
}

func (e *Editor) insert(text ...rune) {
	e.text = slices.Insert(e.text, e.cursor, text...)
	e.cursor += len(text)
}

func (e *Editor) remove(from, to int) { e.text, e.cursor = slices.Delete(e.text, from, to), from }

func (e *Editor) kill(from, to int) {
	if from < to {
		e.killed = slices.Clone(e.text[from:to])
	}
	e.remove(from, to)
}

func (e *Editor) left()   { e.cursor = e.before() }
func (e *Editor) right()  { e.cursor = e.after() }
func (e *Editor) home()   { e.cursor = e.lineStart(e.cursor) }
func (e *Editor) end()    { e.cursor = e.lineEnd(e.cursor) }
func (e *Editor) delete() { e.remove(e.cursor, e.after()) }

// before and after step over what is drawn as one character, such as a letter with its accents.
func (e *Editor) before() int {
	at := e.lineStart(max(e.cursor-1, 0))
	for e.next(at) < e.cursor {
		at = e.next(at)
	}
	return at
}

func (e *Editor) after() int { return e.next(e.cursor) }

func (e *Editor) next(at int) int {
	glyph := e.text[at : at+display.GlyphLength(e.text[at:])]
	if i := slices.IndexFunc(glyph, isFold); i >= 0 { // which stands alone
		return at + max(i, 1)
	}
	return at + len(glyph)
}

func inWord(r rune) bool { return !unicode.IsSpace(r) }
func inLine(r rune) bool { return r != '\n' }

func (e *Editor) wordBefore() int      { return e.skipBack(e.skipBack(e.cursor, unicode.IsSpace), inWord) }
func (e *Editor) wordAfter() int       { return e.skip(e.skip(e.cursor, unicode.IsSpace), inWord) }
func (e *Editor) lineStart(at int) int { return e.skipBack(at, inLine) }
func (e *Editor) lineEnd(at int) int   { return e.skip(at, inLine) }

func (e *Editor) skip(at int, over func(rune) bool) int {
	for at < len(e.text) && over(e.text[at]) {
		at++
	}
	return at
}

func (e *Editor) skipBack(at int, over func(rune) bool) int {
	for at > 0 && over(e.text[at-1]) {
		at--
	}
	return at
}

func (e *Editor) up() {
	if start := e.lineStart(e.cursor); start > 0 {
		e.moveToLine(e.lineStart(start - 1))
	} else {
		e.recall(e.back + 1)
	}
}

func (e *Editor) down() {
	if end := e.lineEnd(e.cursor); end < len(e.text) {
		e.moveToLine(end + 1)
	} else {
		e.recall(e.back - 1)
	}
}

// moveToLine keeps the cursor's column, as far as the line that begins at start allows.
func (e *Editor) moveToLine(start int) {
	left, end := display.Width(e.show(e.text[e.lineStart(e.cursor):e.cursor])), e.lineEnd(start)
	for e.cursor = start; e.cursor < end && left > 0; e.right() {
		left -= display.Width(e.show(e.text[e.cursor:e.after()]))
	}
}

func (e *Editor) recall(back int) {
	if back < 0 || back > len(e.History) {
		return
	}
	if e.back == 0 {
		e.draft = slices.Clone(e.text)
	}
	e.back = back
	switch at := len(e.History) - back; {
	case back == 0:
		e.set(e.draft)
	case e.folded[at] != nil:
		e.set(e.folded[at])
	default:
		e.set(e.foldMessage(e.History[at]))
	}
}

// search goes back to the next text that holds what was typed.
func (e *Editor) search() {
	wanted := e.unfold(e.draft)
	if e.back == 0 {
		wanted = e.Text()
	}
	for back := e.back + 1; back <= len(e.History); back++ {
		if strings.Contains(strings.ToLower(e.History[len(e.History)-back]), strings.ToLower(wanted)) {
			e.recall(back)
			return
		}
	}
}
