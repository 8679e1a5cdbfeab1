// Package prose renders a model's Markdown as HTML that does nothing by itself.
// HTML in the source stays text, an image becomes a link, and only links to the web are links.
package prose

import (
	"fmt"
	"html/template"
	"io"
	"net/url"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/renderer"
	"github.com/yuin/goldmark/v2/renderer/html"

	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/internal/ui/page/highlight"
)

// longest is the most bytes that are read as Markdown, since some texts take a parser quadratic time.
const longest = 64 << 10

// A Renderer may be used by several goroutines.
type Renderer struct {
	parser      parser.Parser
	html        html.Renderer
	highlighter *highlight.Highlighter
}

// New returns a renderer that colours code with a highlighter.
func New(highlighter *highlight.Highlighter) *Renderer {
	r := &Renderer{highlighter: highlighter}
	r.parser = parser.New(parser.WithExtensions(extension.NewTableParser(), extension.NewStrikethroughParser()))
	tables := extension.NewTableHTMLRenderer(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))
	literal := html.NodeRendererFunc(r.literal)
	r.html = html.New(html.WithHardWraps(), html.WithExtensions(tables, extension.NewStrikethroughHTMLRenderer()),
		html.WithNodeRenderers(map[ast.NodeKind]html.NodeRenderer{
			ast.KindLink: rendering(link), ast.KindImage: rendering(link), ast.KindAutoLink: rendering(link),
			ast.KindRawHTML: literal, ast.KindHTMLBlock: literal, ast.KindCodeBlock: literal,
			ast.KindHeading: rendering(heading),
		}))
	return r
}

// HTML renders a text.
func (r *Renderer) HTML(text string) template.HTML {
	source := []byte(display.Inert(text))
	var out strings.Builder
	if len(source) > longest || r.html.Render(&out, source, r.parser.Parse(source)) != nil {
		return template.HTML("<pre>" + template.HTMLEscapeString(string(source)) + "</pre>") //nolint:gosec // it has just been escaped
	}
	return template.HTML(out.String()) //nolint:gosec // the renderer escapes all text
}

// rendering makes a renderer of a function that returns the HTML before and after a node's children.
func rendering(tags func(node ast.Node, source []byte) (before, after string)) html.NodeRenderer {
	return html.NodeRendererFunc(func(w io.Writer, source []byte, node ast.Node, entering bool, _ renderer.Context) (ast.WalkStatus, error) {
		before, after := tags(node, source)
		if entering {
			after = before
		}
		_, err := io.WriteString(w, after)
		return ast.WalkContinue, err
	})
}

// link shows where each link leads, since its words are the model's.
func link(node ast.Node, source []byte) (before, after string) {
	var address, label string
	switch node := node.(type) {
	case *ast.Link:
		address = node.Destination.Value(source)
	case *ast.Image:
		address = node.Destination.Value(source)
		label = "picture: "
	case *ast.AutoLink:
		address = node.Destination.Value(source)
		label = node.Label.Value(source)
	}
	escaped, label := template.HTMLEscapeString(display.Inert(address)), template.HTMLEscapeString(label)
	if parsed, err := url.Parse(address); err != nil || parsed.Host == "" || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return fmt.Sprintf(`<span title="%s">%s`, escaped, label), "</span>"
	}
	return fmt.Sprintf(`<a href="%s" title="%[1]s" target="_blank" rel="noopener noreferrer">%s`, escaped, label), "</a>"
}

// literal shows code, and any HTML, as it was written.
func (r *Renderer) literal(w io.Writer, source []byte, node ast.Node, entering bool, _ renderer.Context) (ast.WalkStatus, error) {
	if !entering {
		return ast.WalkContinue, nil
	}
	var text, language string
	switch node := node.(type) {
	case *ast.RawHTML:
		_, err := io.WriteString(w, template.HTMLEscapeString(node.Value.Value(source)))
		return ast.WalkContinue, err
	case *ast.HTMLBlock:
		text = node.Value.Str(source)
	case *ast.CodeBlock:
		text = node.Value.Str(source)
		language, _ = node.Language(source)
	}
	var code strings.Builder
	for _, line := range r.highlighter.Language(language, strings.Split(strings.TrimSuffix(text, "\n"), "\n")) {
		code.WriteString(string(line.HTML(nil)) + "\n")
	}
	_, err := io.WriteString(w, `<pre tabindex="0"><code>`+code.String()+"</code></pre>")
	return ast.WalkContinue, err
}

// heading keeps a text's headings below those of the page.
func heading(ast.Node, []byte) (before, after string) { return `<p class="heading">`, "</p>" }
