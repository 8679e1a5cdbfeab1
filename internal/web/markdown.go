package web

import (
	"net/url"
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// markdown writes elements out. It has no marks for emphasis and escapes
// nothing, so that a sentence can be quoted as it stands.
type markdown struct {
	base *url.URL
	skip func(*html.Node) bool
	out  strings.Builder

	// These wait for the next word, so that an empty element leaves no trace.
	breaks          int
	space           bool
	marker, opening string

	// indent begins each line, in a list or a quotation.
	indent string
	// flat counts the cells, headings and links around, in which a line cannot end.
	flat int
}

func (m *markdown) full() bool { return m.out.Len() > maxBody }

func (m *markdown) children(n *html.Node) {
	for child := range n.ChildNodes() {
		m.node(child)
	}
}

func (m *markdown) node(n *html.Node) {
	switch {
	case m.full():
	case n.Type == html.TextNode:
		m.text(n.Data)
	case n.Type == html.ElementNode && !m.skip(n):
		m.element(n)
	}
}

func (m *markdown) element(n *html.Node) {
	switch n.DataAtom {
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		m.block(2, func() { m.around(strings.Repeat("#", int(n.Data[1]-'0'))+" ", n, "") })
	case atom.P, atom.Table, atom.Dl, atom.Figure, atom.Hr:
		m.block(2, func() { m.children(n) })
	case atom.Div, atom.Section, atom.Article, atom.Main, atom.Header, atom.Footer, atom.Aside, atom.Nav, atom.Form, atom.Address,
		atom.Dt, atom.Dd, atom.Br, atom.Caption, atom.Figcaption, atom.Details, atom.Summary, atom.Center, atom.Li:
		m.block(1, func() { m.children(n) })
	case atom.Ul, atom.Ol:
		m.list(n)
	case atom.Blockquote:
		m.block(2, func() { m.indented("> ", "> ", n) })
	case atom.Tr:
		m.block(1, func() { m.row(n) })
	case atom.Pre:
		m.block(2, func() { m.preformatted(strings.Trim(textOf(n), "\n")) })
	case atom.Code:
		m.around("`", n, "`")
	case atom.A:
		m.link(n)
	case atom.Sup:
		m.around("^", n, "")
	case atom.Img:
		if alt := oneLine(attribute(n, "alt")); alt != "" {
			m.word("[image: " + alt + "]")
		}
	default:
		m.children(n)
	}
}

func (m *markdown) text(text string) {
	m.space = m.space || strings.TrimLeftFunc(text, unicode.IsSpace) != text
	if words := oneLine(text); words != "" {
		m.word(words)
		m.space = strings.TrimRightFunc(text, unicode.IsSpace) != text
	}
}

// word writes all that has waited for it first.
func (m *markdown) word(text string) {
	switch {
	case m.out.Len() == 0 || m.breaks > 0:
		m.out.WriteString(strings.Repeat("\n", min(m.breaks, m.out.Len())))
		m.out.WriteString(m.indent[:len(m.indent)-len(m.marker)] + m.marker)
	case m.space:
		m.out.WriteByte(' ')
	}
	m.out.WriteString(m.opening + text)
	m.breaks, m.space, m.marker, m.opening = 0, false, "", ""
}

func (m *markdown) block(breaks int, write func()) {
	if m.flat > 0 {
		breaks = 0
	}
	m.breaks, m.space = max(m.breaks, breaks), true
	write()
	m.breaks, m.space = max(m.breaks, breaks), true
}

// around puts marks around an element, on one line, unless it is empty.
func (m *markdown) around(opening string, n *html.Node, closing string) {
	waiting, written := m.opening, m.out.Len()
	m.opening += opening
	m.flat++
	m.children(n)
	m.flat--
	if m.out.Len() > written {
		m.out.WriteString(closing)
	} else {
		m.opening = waiting
	}
}
