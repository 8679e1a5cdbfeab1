package web

import (
	"net/url"
	"slices"
	"strings"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// toMarkdown converts a tree that a [pruner] has made. It escapes nothing, so that a sentence can be quoted as it stands.
func toMarkdown(root *html.Node) string {
	c := converter.NewConverter(converter.WithEscapeMode(converter.EscapeModeDisabled), converter.WithPlugins(
		base.NewBasePlugin(),
		commonmark.NewCommonmarkPlugin(commonmark.WithListEndComment(false), commonmark.WithLinkEmptyContentBehavior(commonmark.LinkBehaviorSkip)),
		table.NewTablePlugin(table.WithHeaderPromotion(true), table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal),
			table.WithNewlineBehavior(table.NewlineBehaviorPreserve)),
	))
	// The cells of a table that only lays a page out must not run together.
	c.Register.TagType("td", converter.TagTypeBlock, converter.PriorityStandard)
	brackets := strings.NewReplacer("&lt;", "<", "&gt;", ">") // which the base plugin has escaped
	c.Register.TextTransformer(func(_ converter.Context, text string) string { return brackets.Replace(text) }, converter.PriorityLate)
	text, _ := c.ConvertNode(root) // it fails only without a plugin
	return string(text)
}

// A pruner copies the part of a page that is worth reading. It stops where the Markdown
// would grow too large, which a small page can bring about with deep lists, wide tables or long links.
type pruner struct {
	base *url.URL
	skip func(*html.Node) bool
	// size estimates the bytes of Markdown so far.
	size int
}

func (p *pruner) full() bool { return p.size > maxBody }

// copy returns a pruned copy of a node, or nil. Indent is about how far the node's lines are indented.
func (p *pruner) copy(n *html.Node, indent int) *html.Node {
	switch {
	case p.full() || n.Type == html.ElementNode && p.skip(n):
		return nil
	case n.Type == html.TextNode:
		return p.text(strings.ReplaceAll(n.Data, "\u00a0", " "), indent)
	}
	out := &html.Node{Type: n.Type, Data: n.Data, DataAtom: n.DataAtom, Attr: n.Attr}
	p.size += indent
	switch n.DataAtom {
	case atom.Li, atom.Blockquote:
		indent += len("10. ")
	case atom.Table:
		p.size += len(" | ") * cellsOf(n)
	case atom.Pre:
		out.AppendChild(p.text(strings.Trim(textOf(n), "\n"), indent))
		return out
	case atom.Sup:
		out.AppendChild(p.text("^", indent))
	case atom.Img:
		if alt := oneLine(attribute(n, "alt")); alt != "" {
			return p.text("[image: "+alt+"]", indent)
		}
		return nil
	case atom.A:
		if out = p.link(n); out == nil {
			return nil
		}
	}
	for child := range n.ChildNodes() {
		if copied := p.copy(child, indent); copied != nil {
			out.AppendChild(copied)
		}
	}
	return out
}

func (p *pruner) text(text string, indent int) *html.Node {
	lineCost := 1 + indent*strings.Count(text, "\n")/max(len(text), 1)
	text = text[:min(len(text), max(maxBody-p.size, 0)/lineCost+1)]
	p.size += len(text) * lineCost
	return &html.Node{Type: html.TextNode, Data: text}
}

// link returns an empty link with a whole address, a span for a link that leads to no other page, or nil for the mark beside a heading.
func (p *pruner) link(n *html.Node) *html.Node {
	href := strings.TrimSpace(attribute(n, "href"))
	u, err := p.base.Parse(href)
	switch {
	case strings.HasPrefix(href, "#") && strings.Trim(textOf(n), "¶#§🔗 \n") == "":
		return nil
	case err != nil || !isWeb(u) || href == "" || href[0] == '#':
		return &html.Node{Type: html.ElementNode, Data: "span", DataAtom: atom.Span}
	}
	p.size += len("[]()") + len(u.String())
	return &html.Node{Type: html.ElementNode, Data: "a", DataAtom: atom.A, Attr: []html.Attribute{{Key: "href", Val: u.String()}}}
}

// cellsOf returns how many cells a table has, once each row is as long as the longest.
func cellsOf(table *html.Node) int {
	rows, widest := 0, 0
	for section := range table.ChildNodes() {
		for row := range section.ChildNodes() {
			rows++
			widest = max(widest, len(slices.Collect(row.ChildNodes())))
		}
	}
	return rows * widest
}
