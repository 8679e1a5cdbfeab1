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

	text   []rune
	cursor int
	killed []rune
	// back counts the steps into History, and draft is the text from before the first.
	back  int
	draft string
}

// Text returns what has been typed.
func (e *Editor) Text() string { return string(e.text) }

// Set replaces the text.
func (e *Editor) Set(text string) { e.text, e.cursor = []rune(text), len([]rune(text)) }

// Take returns the text, and clears it.
func (e *Editor) Take() string {
	text := e.Text()
	e.text, e.cursor, e.back = nil, 0, 0
	return text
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
	"ctrl-y":      func(e *Editor) { e.insert(string(e.killed)) },
	"newline":     func(e *Editor) { e.insert("\n") },
}

// Press applies a key, and reports whether that has finished the text.
func (e *Editor) Press(key Key) (finished bool) {
	switch action := actions[key.Name]; {
	case action != nil:
		action(e)
	case key.Name == "enter" && e.cursor == len(e.text) && strings.HasSuffix(e.Text(), `\`):
		e.text[e.cursor-1] = '\n'
	case key.Name == "enter":
		return true
	default:
		e.insert(key.Text)
	}
	return false
}

func (e *Editor) insert(text string) {
	e.text = slices.Insert(e.text, e.cursor, []rune(text)...)
	e.cursor += len([]rune(text))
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

func (e *Editor) after() int      { return e.next(e.cursor) }
func (e *Editor) next(at int) int { return at + display.GlyphLength(e.text[at:]) }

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
	left, end := display.Width(show(e.text[e.lineStart(e.cursor):e.cursor])), e.lineEnd(start)
	for e.cursor = start; e.cursor < end && left > 0; e.right() {
		left -= display.Width(show(e.text[e.cursor:e.after()]))
	}
}

func (e *Editor) recall(back int) {
	if back < 0 || back > len(e.History) {
		return
	}
	if e.back == 0 {
		e.draft = e.Text()
	}
	if e.back = back; back == 0 {
		e.Set(e.draft)
	} else {
		e.Set(e.History[len(e.History)-back])
	}
}

// search goes back to the next text that holds what was typed.
func (e *Editor) search() {
	wanted := e.draft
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

// Completions returns the commands that the text is the beginning of.
func (e *Editor) Completions() []string {
	text := e.Text()
	return slices.DeleteFunc(slices.Clone(e.Commands), func(command string) bool { return text == "" || !strings.HasPrefix(command, text) })
}

func (e *Editor) complete() {
	choices := e.Completions()
	if len(choices) == 0 {
		return
	}
	common := choices[0] + " "
	for _, choice := range choices {
		for !strings.HasPrefix(choice+" ", common) {
			common = common[:len(common)-1]
		}
	}
	e.Set(common)
}
