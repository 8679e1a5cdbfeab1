// Package highlight colours source code. Each language's rules are read when they are first needed.
package highlight

import (
	"html/template"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/chroma/v3"
	"github.com/alecthomas/chroma/v3/lexers"

	"github.com/berth/berth/internal/ui/display"
)

// A highlighter leaves the rest of its text plain once it has spent this long, and all of a text that has such a line.
const (
	patience    = 500 * time.Millisecond
	longestLine = 2000
)

// A Highlighter colours the parts of one file.
type Highlighter struct {
	lexer chroma.Lexer
	spent time.Duration
}

// ForFile returns the highlighter for a file's name.
func ForFile(name string) *Highlighter { return &Highlighter{lexer: lexers.Match(path.Base(name))} }

// ForLanguage returns the highlighter for a language's name, which may be empty.
func ForLanguage(name string) *Highlighter {
	if name == "" {
		return &Highlighter{}
	}
	return &Highlighter{lexer: lexers.Get(name)}
}

// A Line is a line's text, in pieces that each have one class of the style sheet, or none.
type Line []Piece

// A Piece is a part of a line.
type Piece struct{ Class, Text string }

// Lines colours some lines that follow each other. Their text stays exactly as it is.
func (h *Highlighter) Lines(texts []string) []Line {
	coloured := h.tokenise(texts)
	lines := make([]Line, len(texts))
	for i, text := range texts {
		lines[i] = Line{{Text: text}}
		if i < len(coloured) && coloured[i].text() == text {
			lines[i] = coloured[i]
		}
	}
	return lines
}

func (h *Highlighter) tokenise(texts []string) []Line {
	if h.lexer == nil || h.spent > patience || slices.ContainsFunc(texts, func(text string) bool { return len(text) > longestLine }) {
		return nil
	}
	begun := time.Now()
	defer func() { h.spent += time.Since(begun) }()
	tokens, err := h.lexer.Tokenise(&chroma.TokeniseOptions{State: "root"}, strings.Join(texts, "\n")+"\n")
	if err != nil {
		return nil
	}
	lines := []Line{nil}
	for token := range tokens {
		for i, text := range strings.Split(token.Value, "\n") {
			if i > 0 {
				lines = append(lines, nil)
			}
			lines[len(lines)-1].add(classOf(token.Type), text)
		}
		if h.spent+time.Since(begun) > patience {
			break
		}
	}
	return lines
}

func classOf(kind chroma.TokenType) string {
	switch {
	case kind.InSubCategory(chroma.CommentPreproc), kind.InCategory(chroma.Keyword) && kind != chroma.KeywordType && kind != chroma.KeywordConstant:
		return "keyword"
	case kind.InCategory(chroma.Comment):
		return "remark"
	case kind.InSubCategory(chroma.LiteralString):
		return "string"
	case kind.InSubCategory(chroma.LiteralNumber), kind.InCategory(chroma.Keyword), kind == chroma.NameBuiltin, kind == chroma.NameAttribute:
		return "constant"
	case kind == chroma.NameFunction, kind == chroma.NameClass, kind == chroma.NameDecorator:
		return "name"
	case kind == chroma.NameTag, kind == chroma.GenericHeading, kind == chroma.GenericSubheading:
		return "tag"
	}
	return ""
}

func (l *Line) add(class, text string) {
	if last := len(*l) - 1; last >= 0 && (*l)[last].Class == class {
		(*l)[last].Text += text
	} else if text != "" {
		*l = append(*l, Piece{class, text})
	}
}

func (l Line) text() string {
	var text strings.Builder
	for _, piece := range l {
		text.WriteString(piece.Text)
	}
	return text.String()
}

// HTML returns the line inert and escaped. Marks are the offsets, in order, at which a marked part begins and ends in turn.
func (l Line) HTML(marks []int) template.HTML {
	var out strings.Builder
	offset, marked := 0, false
	for _, piece := range l {
		for text := piece.Text; text != ""; {
			for len(marks) > 0 && marks[0] <= offset {
				marks, marked = marks[1:], !marked
			}
			length := len(text)
			if len(marks) > 0 {
				length = min(length, marks[0]-offset)
			}
			out.WriteString(element(piece.Class, marked, text[:length]))
			text, offset = text[length:], offset+length
		}
	}
	return template.HTML(out.String()) //nolint:gosec // element escapes all text
}

func element(class string, marked bool, text string) string {
	html := template.HTMLEscapeString(display.Inert(text))
	if class != "" {
		html = `<span class="` + class + `">` + html + "</span>"
	}
	if marked {
		html = "<mark>" + html + "</mark>"
	}
	return html
}
