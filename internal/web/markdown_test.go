package web

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

var here = &url.URL{Scheme: "https", Host: "site.test", Path: "/docs/page"}

var pages = map[string]string{
	"<h2>A <em>b</em><a href='#a'>¶</a></h2><p>one\n  t<b>w</b>o&nbsp;&amp; 10<sup>3</sup><br>four<p><p>five": "## A b\n\none two & 10^3  \nfour\n\nfive",

	"<ol start=3><li>a<ul><li>b<li><li>c</ul><li><p>d<p>e</ol>f":         "3. a\n   \n   - b\n   - c\n4. d\n   \n   e\n\nf",
	"<pre><code>a</code><code>b</code><div>c</div><button>copy</button>": "```\na\nb\nc\n```",
	"<blockquote>a<br>b</blockquote>c":                                   "> a  \n> b\n\nc",
	"<p>Use <code>a &lt; b</code>.<pre><code>if a {\n\t<i>b</i>\n}\n":    "Use `a < b`.\n\n```\nif a {\n\tb\n}\n```",
	"<table><tr><th>a<th>b<tr><td><p>1 &lt; 2<td></table>":               "| a | b |\n|---|---|\n| 1 < 2 |  |",
	"<table><tr><td><h1>Layout</h1><td>text</table>":                     "# Layout\n\ntext",
	"<a href='../a_(b)'> x </a>y <a href=javascript:f()>z</a><a href=c>": "[x](https://site.test/a_%28b%29) y z",
	"<base href=//other.test/><a href=a><img alt=Logo></a>":              "[[image: Logo]](https://other.test/a)",

	"<nav>a</nav><header>b</header><div class='x sidebar'>c</div><p>text<aside>d</aside><footer>e</footer>": "text",
	"a<main>text<nav>b</nav><aside>note</aside></main>c":                                                    "text\n\nnote",
	"<main></main><form><header><h1>Title</h1></header>text<button>Go</button></form>":                      "# Title\n\ntext",
	"<nav>all there is</nav>": "all there is",
	"text<script>a('<p>b')</script><style>c</style><noscript>d</noscript><!-- e --><template>f</template><svg><title>g</title></svg>": "text",
	"text<p hidden>a<p style='DISPLAY: none'>b<p aria-hidden=true>c":                                                                  "text",
	"<p>a <i aria-hidden=true>icon</i><b>b</b> <font style=display:none>order</font>c":                                                "a b c",

	strings.Repeat("<div>", 1000) + "deep<script>a</script>": "deep",
}

func TestHTMLBecomesMarkdown(t *testing.T) {
	for page, want := range pages {
		expect.Equal(t, fmt.Sprintf("%.100s", page), fromHTML(here, page).Text, want)
	}
	expect.Equal(t, "the title", fromHTML(here, "<title>a &amp; <b></title><svg><title>c</title></svg>").Title, "a & <b>")
}

func TestASmallPageStaysSmall(t *testing.T) {
	var page strings.Builder
	for i := range 100 {
		fmt.Fprintf(&page, "<p><b id=%d><i hidden id=%[1]d><code id=%[1]d></p>", i)
	}
	document, _ := parseHTML(page.String() + strings.Repeat("<p>x", 1000))
	nodes := 0
	for range document.Descendants() {
		nodes++
	}
	expect.Equal(t, "few nodes", nodes < 10_000, true)

	dense := fromHTML(here, strings.Repeat("<p>x", maxTags+10))
	expect.Equal(t, "bounded tags", dense.Partial && strings.Count(dense.Text, "x") <= maxTags, true)

	wide := fromHTML(here, "text<table><tr>"+strings.Repeat("<td>a", 20_000)+strings.Repeat("<tr><td>b", 20_000))
	expect.Equal(t, "bounded cells", wide.Partial && len(wide.Text) < maxBody, true)

	deep := fromHTML(here, strings.Repeat("<blockquote>", 200)+"<pre>"+strings.Repeat("a\n", 100_000))
	expect.Equal(t, "bounded indentation", deep.Partial && len(deep.Text) < maxBody, true)

	links := fromHTML(here, "<base href=/"+strings.Repeat("a", 1900)+"/>"+strings.Repeat("<a href=b>c</a>", 10_000))
	expect.Equal(t, "bounded text", links.Partial && len(links.Text) < maxBody+2*maxURL, true)
}

func FuzzHTML(f *testing.F) {
	for page := range pages {
		f.Add(page)
	}
	f.Fuzz(func(t *testing.T, page string) {
		if text := fromHTML(here, page).Text; strings.HasPrefix(text, "\n") || strings.HasSuffix(text, "\n") {
			t.Errorf("stray line breaks in %q", text)
		}
	})
}
