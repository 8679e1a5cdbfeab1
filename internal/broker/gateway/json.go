package gateway

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Bounds on the JSON of one request, whose tree is in memory.
const (
	maxValues = 1 << 19
	maxDepth  = 200
)

// A span is a piece of a JSON text, with its offset there.
type span struct {
	raw   string
	start int
}

func (s span) end() int { return s.start + len(s.raw) }

// A value is a JSON value in its place. Unlike a decoder's, it has its bytes, and an object has all of its members, in order.
// A nil value stands for a missing member.
type value struct {
	span
	// key is set for a member of an object, and has its quotes.
	key span
	// first is the first member or element, and next is the one after this value.
	first, next *value
}

func (v *value) isObject() bool { return v != nil && v.raw[0] == '{' }
func (v *value) isString() bool { return v != nil && v.raw[0] == '"' }
func (v *value) isNull() bool   { return v == nil || v.raw == "null" }

// children yields an object's members or an array's elements.
func (v *value) children(yield func(*value) bool) {
	for child := v.first; child != nil; child = child.next {
		if !yield(child) {
			return
		}
	}
}

// name returns what a member's key means.
func (v *value) name() string { return meaning(v.key.raw) }

// text returns what a string means, and nothing for any other value.
func (v *value) text() string {
	if !v.isString() {
		return ""
	}
	return meaning(v.raw)
}

// get returns an object's first member of a name, or nil.
func (v *value) get(name string) *value {
	if !v.isObject() {
		return nil
	}
	for member := range v.children {
		if member.name() == name {
			return member
		}
	}
	return nil
}

// parse reads a JSON text in one pass. It steps over each string at the speed of a search for its closing quote,
// which is why the gateway has a parser of its own. What a string holds is left to [meaning].
func parse(text string) (*value, error) {
	p := parser{text: text}
	root, err := p.value(0)
	if err == nil && p.skipSpace() < len(text) {
		err = p.unexpected()
	}
	return root, err
}

type parser struct {
	text   string
	at     int
	values int
	// spare has room for the next values, which saves an allocation for each.
	spare []value
}

func (p *parser) unexpected() error { return fmt.Errorf("it is not JSON at byte %d", p.at) }

func (p *parser) skipSpace() int {
	for p.at < len(p.text) && p.text[p.at] <= ' ' && strings.IndexByte(" \t\r\n", p.text[p.at]) >= 0 {
		p.at++
	}
	return p.at
}

// take steps over a character, if that comes next.
func (p *parser) take(c byte) bool {
	found := p.skipSpace() < len(p.text) && p.text[p.at] == c
	if found {
		p.at++
	}
	return found
}

func (p *parser) value(depth int) (v *value, err error) {
	p.values++
	if p.values > maxValues || depth > maxDepth {
		return nil, errors.New("it has too many values, or nests them too deeply")
	}
	if len(p.spare) == 0 {
		p.spare = make([]value, min(p.values, 256))
	}
	v = &p.spare[0]
	p.spare = p.spare[1:]
	v.start = p.skipSpace()
	switch {
	case p.take('{'):
		err = p.children(v, '}', depth)
	case p.take('['):
		err = p.children(v, ']', depth)
	case p.take('"'):
		err = p.skipString()
	default:
		err = p.skipLiteral()
	}
	v.raw = p.text[v.start:p.at]
	return v, err
}

func (p *parser) children(parent *value, closing byte, depth int) error {
	for link := &parent.first; !p.take(closing); {
		if parent.first != nil && !p.take(',') {
			return p.unexpected()
		}
		key := span{start: p.skipSpace()}
		if closing == '}' {
			if !p.take('"') || p.skipString() != nil {
				return p.unexpected()
			}
			key.raw = p.text[key.start:p.at]
			if !p.take(':') {
				return p.unexpected()
			}
		}
		child, err := p.value(depth + 1)
		if err != nil {
			return err
		}
		child.key = key
		*link = child
		link = &child.next
	}
	return nil
}

// skipString steps over the rest of a string, which ends at the first quote after an even number of backslashes.
func (p *parser) skipString() error {
	for {
		size := strings.IndexByte(p.text[p.at:], '"')
		if size < 0 {
			return p.unexpected()
		}
		quote := p.at + size
		p.at = quote + 1
		run := quote
		for p.text[run-1] == '\\' {
			run--
		}
		if (quote-run)%2 == 0 {
			return nil
		}
	}
}

func (p *parser) skipLiteral() error {
	rest := p.text[p.at:]
	size := strings.IndexFunc(rest, func(r rune) bool { return !strings.ContainsRune("0123456789+-.Eaeflnrstu", r) })
	if size < 0 {
		size = len(rest)
	}
	if !json.Valid([]byte(rest[:size])) {
		return p.unexpected()
	}
	p.at += size
	return nil
}

// meaning returns the text of a quoted string. An invalid escape keeps its backslash, for the provider to refuse.
func meaning(quoted string) string {
	if len(quoted) < 2 {
		return ""
	}
	rest := quoted[1 : len(quoted)-1]
	if strings.IndexByte(rest, '\\') < 0 {
		return rest
	}
	var text strings.Builder
	text.Grow(len(rest))
	for {
		plain := strings.IndexByte(rest, '\\')
		if plain < 0 {
			text.WriteString(rest)
			return text.String()
		}
		r, size := unescape(rest[plain:])
		text.WriteString(rest[:plain])
		text.WriteRune(r)
		rest = rest[plain+size:]
	}
}

// unescape returns the character of the escape that a text begins with, and the escape's size.
func unescape(text string) (r rune, size int) {
	if r, ok := codeUnit(text); ok {
		if !utf16.IsSurrogate(r) {
			return r, 6
		}
		low, _ := codeUnit(text[6:])
		if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
			return pair, 12
		}
		return utf8.RuneError, 6
	}
	if len(text) > 1 {
		if i := strings.IndexByte(`"\/bfnrt`, text[1]); i >= 0 {
			return rune("\"\\/\b\f\n\r\t"[i]), 2
		}
	}
	return '\\', 1
}

func codeUnit(text string) (rune, bool) {
	if len(text) < 6 || text[:2] != `\u` {
		return 0, false
	}
	n, err := strconv.ParseUint(text[2:6], 16, 16)
	return rune(n), err == nil
}

// An edit replaces the bytes of a text from start to end.
type edit struct {
	start, end int
	text       string
}

// requote moves edits of a string's meaning, which are in order, to the same places in the quoted string.
// An offset within an escape goes to the end of that escape.
func requote(quoted string, edits []edit) {
	at, meant := 1, 0
	move := func(offset int) int {
		for meant < offset {
			r, size := rune(0), 1
			if quoted[at] == '\\' {
				r, size = unescape(quoted[at:])
			}
			at += size
			meant += utf8.RuneLen(r)
		}
		return at
	}
	for i, e := range edits {
		edits[i].start = move(e.start)
		edits[i].end = move(e.end)
	}
}

// editedSize returns the size of a text after edits.
func editedSize(text string, edits []edit) int {
	size := len(text)
	for _, e := range edits {
		size += len(e.text) - (e.end - e.start)
	}
	return size
}

// apply returns a text after edits, which are in order and do not overlap.
func apply(text string, edits []edit) []byte {
	edited := make([]byte, 0, editedSize(text, edits))
	done := 0
	for _, e := range edits {
		edited = append(edited, text[done:e.start]...)
		edited = append(edited, e.text...)
		done = e.end
	}
	return append(edited, text[done:]...)
}
