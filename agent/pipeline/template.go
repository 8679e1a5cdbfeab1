package pipeline

import (
	"regexp"
	"strings"
	"sync"
	"unicode"

	"gopkg.in/yaml.v3"
)

// template is text with references such as {{inputs.name}}.
type template struct {
	text       string
	references []reference
}

type reference struct {
	// name is what stands between the braces, and start and end are its place in the text, with them.
	name       string
	start, end int
	line       int
	// quote, in a command, makes one word of a value.
	quote func(string) string
}

func (p *parser) template(n *yaml.Node, key string) template {
	// An escaped opening is a character that no YAML has, until the text is filled.
	t := template{text: strings.ReplaceAll(p.text(n, key), escapedOpening, "\uffff")}
	for from := 0; ; {
		inside, _, closed := strings.Cut(t.text[from:], "}}")
		if !closed {
			p.checkRest(n, t.text[from:])
			return t
		}
		end := from + len(inside) + len("}}")
		// Other braces are text, as in `go list -f '{{.Dir}}'`.
		if open := strings.LastIndex(inside, "{{"); open >= 0 && isReference(strings.TrimSpace(inside[open+2:])) {
			r := reference{name: strings.TrimSpace(inside[open+2:]), start: from + open, end: end, line: n.Line}
			if n.Style&yaml.LiteralStyle != 0 {
				r.line += 1 + strings.Count(t.text[:r.start], "\n")
			}
			t.references = append(t.references, r)
			inside = inside[:open]
		}
		p.checkRest(n, inside)
		from = end
	}
}

const escapedOpening = `{{"{{"}}`

func unescape(text string) string { return strings.ReplaceAll(text, "\uffff", "{{") }

var brokenReference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\{\{\s*(inputs\.|steps\.|item\b)`)
})

// checkRest finds what was meant as a reference in text that has none.
func (p *parser) checkRest(n *yaml.Node, text string) {
	if begun := brokenReference().FindString(text); begun != "" {
		p.add(n.Line, "the reference that begins %s is not a name and then }}", begun)
	}
}

// isReference takes any dotted name for one, so that a misspelt one is noticed, but not the words of Go's templates.
func isReference(name string) bool {
	for part := range strings.SplitSeq(name, ".") {
		if !isName(part) {
			return false
		}
	}
	return name != "end" && name != "else"
}

func isName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '_' })
}

// fill puts each value in once: braces in a value are text.
func (t template) fill(value func(name string) string) string {
	var b strings.Builder
	done := 0
	for _, r := range t.references {
		text := value(r.name)
		if r.quote != nil {
			text = r.quote(text)
		}
		b.WriteString(unescape(t.text[done:r.start]) + text)
		done = r.end
	}
	return b.String() + unescape(t.text[done:])
}

// valuesOf returns what [template.fill] needs for the references of a file that has been checked.
func valuesOf(inputs map[string]string, item string, answerOf func(step string) string) func(name string) string {
	return func(name string) string {
		switch parts := strings.Split(name, "."); parts[0] {
		case "inputs":
			return inputs[parts[1]]
		case "steps":
			return answerOf(parts[1])
		}
		return item
	}
}
