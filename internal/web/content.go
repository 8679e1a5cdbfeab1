package web

import (
	"net/url"
	"slices"
	"strings"

	"github.com/JohannesKaufmann/dom"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// fromHTML returns a page's own content as Markdown, without what a site puts around each page.
func fromHTML(u *url.URL, text string) (page Page) {
	document, cut := parseHTML(text)
	if title := dom.FindFirstNode(document, func(n *html.Node) bool { return n.DataAtom == atom.Title && n.Namespace == "" }); title != nil {
		page.Title = textOf(title)
	}
	if base := dom.FindFirstNode(document, func(n *html.Node) bool { return n.DataAtom == atom.Base }); base != nil {
		if other, err := u.Parse(attribute(base, "href")); err == nil {
			u = other
		}
	}
	// Each try takes in more, for a page that has all its text where others have none.
	for _, try := range []struct {
		root *html.Node
		skip func(*html.Node) bool
	}{{dom.FindFirstNode(document, isMain), isFurniture}, {document, isFurniture}, {document, isUnseen}} {
		if try.root != nil && page.Text == "" {
			p := &pruner{base: u, skip: try.skip}
			if content := p.copy(try.root, 0); content != nil {
				page.Text = toMarkdown(content)
			}
			page.Partial = cut || p.full()
		}
	}
	return page
}

func isMain(n *html.Node) bool {
	return (n.DataAtom == atom.Main || attribute(n, "role") == "main") && !isUnseen(n)
}

// isUnseen reports whether an element shows no prose.
func isUnseen(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Head, atom.Title, atom.Template, atom.Svg, atom.Canvas, atom.Object, atom.Audio, atom.Video,
		atom.Select, atom.Datalist, atom.Textarea, atom.Dialog, atom.Annotation:
		return true
	case atom.Html, atom.Body: // hidden, if at all, only until a script has run
		return false
	}
	return isHidden(n)
}

// isHidden goes by an element's attributes alone.
func isHidden(n *html.Node) bool {
	style := strings.ToLower(strings.ReplaceAll(attribute(n, "style"), " ", ""))
	return strings.Contains(style, "display:none") || strings.Contains(style, "visibility:hidden") || attribute(n, "aria-hidden") == "true" ||
		slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == "hidden" && a.Val != "until-found" })
}

var (
	furnitureRoles = []string{"navigation", "search", "contentinfo", "complementary", "menu", "menubar", "toolbar", "dialog"}
	furnitureNames = []string{"nav", "navbar", "navigation", "sidebar", "footer", "breadcrumb", "breadcrumbs", "cookie-banner"}
)

// isFurniture reports whether an element is unseen, or is the site's rather than the page's.
func isFurniture(n *html.Node) bool {
	if isUnseen(n) || slices.Contains(furnitureRoles, attribute(n, "role")) {
		return true
	}
	switch n.DataAtom {
	case atom.Nav:
		return true
	case atom.Button: // in a heading, it is the question of a list that folds
		return !isHeading(n.Parent)
	case atom.Aside, atom.Footer:
		return !inArticle(n)
	case atom.Header:
		return !inArticle(n) && !dom.ContainsNode(n, isHeading)
	case atom.Div, atom.Ul, atom.Ol:
		return slices.ContainsFunc(furnitureNames, func(name string) bool { return dom.HasClass(n, name) || attribute(n, "id") == name }) && !inArticle(n)
	}
	return false
}

func inArticle(n *html.Node) bool {
	for above := range n.Ancestors() {
		if above.DataAtom == atom.Article || isMain(above) {
			return true
		}
	}
	return false
}

func isHeading(n *html.Node) bool { return dom.NameIsHeading(dom.NodeName(n)) }
