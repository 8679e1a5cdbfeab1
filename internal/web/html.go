package web

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// parseHTML always returns a document.
func parseHTML(text string) *html.Node {
	document, err := html.Parse(strings.NewReader(simplify(text, isNotDecoration)))
	if err != nil { // it is nested too deeply, which these tags cannot be
		document, _ = html.Parse(strings.NewReader(simplify(text, func(a atom.Atom) bool { return a == atom.Title || a == atom.P || a == atom.Br })))
	}
	return document
}

// isNotDecoration is false for tags that a parser opens again in each paragraph
// until they are closed, with which a small page could fill the memory.
func isNotDecoration(a atom.Atom) bool {
	switch a {
	case atom.B, atom.Big, atom.Em, atom.Font, atom.I, atom.Nobr, atom.S, atom.Small, atom.Strike, atom.Strong, atom.Tt, atom.U:
		return false
	}
	return true
}

// simplify writes a page again with the tags to keep, and without scripts, styles and comments.
func simplify(text string, keep func(atom.Atom) bool) string {
	var out strings.Builder
	tokens, inScript := html.NewTokenizer(strings.NewReader(text)), false
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		token := tokens.Token()
		switch token.DataAtom {
		case atom.Script, atom.Style, atom.Noscript, atom.Iframe, atom.Noembed, atom.Noframes:
			if inScript = kind == html.StartTagToken; !inScript { // XHTML has <script/>
				tokens.NextIsNotRawText()
			}
			continue
		case atom.Xmp, atom.Plaintext:
			token.Data = "pre"
		case atom.Code: // it is opened again too, but only three times if all are alike
			token.Attr = nil
		}
		if kind == html.TextToken && !inScript || kind != html.TextToken && kind != html.CommentToken && keep(token.DataAtom) {
			token.Attr = slices.DeleteFunc(token.Attr, isUnread)
			out.WriteString(token.String())
		}
	}
	return out.String()
}

func isUnread(a html.Attribute) bool {
	return len(a.Val) > maxURL || !slices.Contains([]string{"href", "class", "id", "role", "hidden", "aria-hidden", "style", "alt", "start"}, a.Key)
}

func attribute(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

func hasClass(n *html.Node, class string) bool {
	return slices.Contains(strings.Fields(attribute(n, "class")), class)
}

// textOf returns all the text below a node, with its spaces as they are.
func textOf(n *html.Node) string {
	var text strings.Builder
	for d := range n.Descendants() {
		// Highlighters put each line in a div, or each variant in a code, beside a button to copy it.
		beginsLine := d.DataAtom == atom.Div || d.DataAtom == atom.Code && d.PrevSibling != nil && d.PrevSibling.DataAtom == atom.Code
		if d.Type == html.TextNode && d.Parent.DataAtom != atom.Button {
			text.WriteString(d.Data)
		} else if d.DataAtom == atom.Br || beginsLine && !strings.HasSuffix(text.String(), "\n") {
			text.WriteByte('\n')
		}
	}
	return text.String()
}

// first returns the first element below a node that matches, or nil.
func first(n *html.Node, matches func(*html.Node) bool) *html.Node {
	for d := range n.Descendants() {
		if d.Type == html.ElementNode && matches(d) {
			return d
		}
	}
	return nil
}
