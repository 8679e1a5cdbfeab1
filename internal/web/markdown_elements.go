package web

import (
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// indented begins an element's first line with marker, and the others with indent, which is as long.
func (m *markdown) indented(marker, indent string, n *html.Node) {
	outer, waiting := m.indent, m.marker
	m.indent, m.marker = outer+indent, waiting+marker
	m.children(n)
	if m.indent = outer; m.marker != "" {
		m.marker = waiting
	}
}

func (m *markdown) list(n *html.Node) {
	number, err := strconv.Atoi(attribute(n, "start"))
	if err != nil {
		number = 1
	}
	breaks := 2
	if m.indent != "" {
		breaks = 1
	}
	m.block(breaks, func() {
		for item := range n.ChildNodes() {
			marker := "- "
			if n.DataAtom == atom.Ol {
				marker = strconv.Itoa(number) + ". "
			}
			if item.DataAtom != atom.Li {
				m.node(item)
			} else if !m.skip(item) && !m.full() {
				m.block(1, func() { m.indented(marker, strings.Repeat(" ", len(marker)), item) })
				number++
			}
		}
	})
}

// row takes a table that holds more than lines of text for a page's layout.
func (m *markdown) row(n *html.Node) {
	isLayout := first(n, func(d *html.Node) bool { return d.DataAtom == atom.Table || d.DataAtom == atom.Pre || isHeading(d) }) != nil
	for cell := range n.ChildNodes() {
		switch {
		case cell.Type != html.ElementNode || m.skip(cell) || m.full():
		case isLayout:
			m.block(1, func() { m.children(cell) })
		default:
			m.word("|")
			m.space = true
			m.around("", cell, "")
			m.space = true
		}
	}
	if !isLayout && m.breaks == 0 {
		m.word("|")
	}
}

func (m *markdown) preformatted(code string) {
	if strings.TrimSpace(code) == "" {
		return
	}
	fence := "```"
	if strings.Contains(code, fence) {
		fence = "~~~~"
	}
	m.word(fence)
	for line := range strings.SplitSeq(code+"\n"+fence, "\n") {
		if !m.full() {
			m.out.WriteString("\n" + m.indent + line)
		}
	}
}

// inLink keeps a URL from ending its link early.
var inLink = strings.NewReplacer("(", "%28", ")", "%29", " ", "%20")

func (m *markdown) link(n *html.Node) {
	href := strings.TrimSpace(attribute(n, "href"))
	u, err := m.base.Parse(href)
	switch {
	case strings.HasPrefix(href, "#") && strings.Trim(textOf(n), "¶#§🔗 \n") == "": // beside a heading
	case err != nil || !isWeb(u) || href == "" || href[0] == '#':
		m.children(n)
	default:
		m.around("[", n, "]("+inLink.Replace(u.String())+")")
	}
}
