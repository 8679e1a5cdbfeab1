package web

import (
	"slices"
	"strings"

	"github.com/JohannesKaufmann/dom"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// maxTags bounds a document's tree, which takes a hundred times the memory of a short tag.
const maxTags = 200_000

// parseHTML always returns a document. It says whether tags were left over.
func parseHTML(text string) (_ *html.Node, cut bool) {
	simple, cut := simplify(text, func(atom.Atom) bool { return true })
	document, err := html.Parse(strings.NewReader(simple))
	if err != nil { // it is nested too deeply, which these tags cannot be
		simple, cut = simplify(text, func(a atom.Atom) bool { return a == atom.Title || a == atom.P || a == atom.Br })
		document, _ = html.Parse(strings.NewReader(simple))
	}
	return document, cut
}

// simplify writes a page again with the tags to keep, and without scripts, styles and comments.
func simplify(text string, keep func(atom.Atom) bool) (_ string, cut bool) {
	var out strings.Builder
	tokens, inScript, tags := html.NewTokenizer(strings.NewReader(text)), false, 0
	for tags < maxTags && tokens.Next() != html.ErrorToken {
		token := tokens.Token()
		switch token.DataAtom {
		case atom.Script, atom.Style, atom.Noscript, atom.Iframe, atom.Noembed, atom.Noframes:
			if inScript = token.Type == html.StartTagToken; !inScript { // XHTML has <script/>
				tokens.NextIsNotRawText()
			}
			continue
		case atom.B, atom.Big, atom.Em, atom.Font, atom.I, atom.Nobr, atom.S, atom.Small, atom.Strike, atom.Strong, atom.Tt, atom.U:
			// A parser opens these again in each paragraph until they are closed, with which a
			// small page could fill the memory. One that hides its text stays, under another name.
			if token.Type != html.EndTagToken && !isHidden(&html.Node{Attr: token.Attr}) {
				continue
			}
			token.Data = "x-" + token.Data
		case atom.Code: // it is opened again too, but only three times if all are alike
			token.Attr = nil
		case atom.Xmp, atom.Plaintext:
			token.Data = "pre"
		}
		switch {
		case token.Type == html.TextToken && !inScript:
			out.WriteString(token.String())
		case token.Type != html.TextToken && token.Type != html.CommentToken && keep(token.DataAtom):
			token.Attr = slices.DeleteFunc(token.Attr, isUnread)
			out.WriteString(token.String())
			tags++
		}
	}
	return out.String(), tags == maxTags
}

func isUnread(a html.Attribute) bool {
	return len(a.Val) > maxURL || !slices.Contains([]string{"href", "class", "id", "role", "hidden", "aria-hidden", "style", "alt", "start"}, a.Key)
}

func attribute(n *html.Node, name string) string { return dom.GetAttributeOr(n, name, "") }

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
