package editor

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A cycle is the choices that one Tab after another puts in place. Current is the place of the one that is there now.
type cycle struct {
	choices []string
	current int
}

// Completions returns what Tab may make of the text before the cursor: commands, or behind an @, paths.
// While Tab goes through them, the first is the choice that is in place.
func (e *Editor) Completions() []string {
	if c := e.cycle; len(c.choices) > 0 {
		return slices.Concat(c.choices[c.current:], c.choices[:c.current])
	}
	if _, typed, found := e.mention(); found {
		return e.Paths.matching(typed).choices
	}
	return e.commands()
}

func (e *Editor) commands() []string {
	if e.Empty() || e.text[0] != '/' {
		return nil
	}
	text := string(e.text)
	return slices.DeleteFunc(slices.Clone(e.Commands), func(command string) bool { return !strings.HasPrefix(command, text) })
}

// InMention reports whether the cursor is in a word that begins with @.
func (e *Editor) InMention() bool {
	_, _, found := e.mention()
	return found
}

// mention returns the place of the @ that begins the word before the cursor, and the path that has been typed behind it.
// A space is part of the path behind a backslash, or behind an opening quote.
func (e *Editor) mention() (at int, typed string, found bool) {
	const longest = 1024
	for at = e.cursor - 1; at >= max(0, e.cursor-longest) && e.text[at] != '\n' && !isFold(e.text[at]); at-- {
		if e.text[at] == '@' && (at == 0 || unicode.IsSpace(e.text[at-1]) || e.text[at-1] == '(') {
			typed, found = unescape(e.text[at+1 : e.cursor])
			return at, typed, found
		}
	}
	return 0, "", false
}

// unescape returns the path that a word stands for. It reports false if the word has ended.
func unescape(word []rune) (path string, open bool) {
	if len(word) > 0 && word[0] == '"' {
		return string(word[1:]), !slices.Contains(word[1:], '"')
	}
	var plain []rune
	for i := 0; i < len(word); i++ {
		if word[i] == ' ' || word[i] == '\t' {
			return "", false
		}
		if word[i] == '\\' && i+1 < len(word) {
			i++
		}
		plain = append(plain, word[i])
	}
	return string(plain), true
}

func escape(path string) string {
	return strings.NewReplacer(`\`, `\\`, " ", `\ `, `"`, `\"`, "'", `\'`, "`", "\\`", "(@", `(\@`, " @", `\ \@`).Replace(path)
}

func (e *Editor) complete() {
	at, typed, inMention := e.mention()
	switch commands := e.commands(); {
	case e.AfterFold():
		pasted := e.unfold(e.text[e.cursor-1 : e.cursor])
		e.remove(e.cursor-1, e.cursor)
		e.insert([]rune(pasted)...)
	case inMention:
		e.completePath(at, typed)
	case len(commands) == 1:
		e.set([]rune(commands[0] + " "))
	case len(commands) > 1:
		e.set([]rune(commonPrefix(slices.Min(commands), slices.Max(commands))))
	}
}

// completePath puts in as much as all choices share. If that is nothing new, it puts in the next choice.
func (e *Editor) completePath(at int, typed string) {
	var text string
	switch match, c := e.Paths.matching(typed), &e.cycle; {
	case len(c.choices) > 0:
		c.current = (c.current + 1) % len(c.choices)
		text = escape(c.choices[c.current])
	case len(match.choices) == 0:
		return
	case len(match.choices) == 1 && !strings.HasSuffix(match.choices[0], "/"):
		text = escape(match.choices[0]) + " "
	case len(match.choices) == 1:
		text = escape(match.choices[0])
	case len(match.shared) > len(typed):
		text = escape(match.shared)
	default:
		c.choices = match.choices
		text = escape(c.choices[0])
	}
	e.remove(at+1, e.cursor)
	e.insert([]rune(text)...)
}

// commonPrefix returns the whole characters that two texts begin with.
func commonPrefix(one, other string) string {
	for i, r := range one {
		if !strings.HasPrefix(other[i:], one[i:i+utf8.RuneLen(r)]) {
			return one[:i]
		}
	}
	return one
}
