package prose

import (
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func TestHTML(t *testing.T) {
	for source, want := range map[string]string{
		"a <b onclick=x>c</b>":           "<p>a &lt;b onclick=x&gt;c&lt;/b&gt;</p>",
		"<script>\nx\n</script>":         "&lt;script&gt;\nx\n&lt;/script&gt;",
		"![alt](https://a.test/b.png)":   `<a href="https://a.test/b.png" title="https://a.test/b.png" target="_blank" rel="noopener noreferrer">picture: alt</a>`,
		"[a](javascript:alert(1))":       `<span title="javascript:alert(1)">a</span>`,
		"[a](../discard) [b](http:c)":    `<span title="../discard">a</span> <span title="http:c">b</span>`,
		`[a](<https://a.test/"x>)`:       `href="https://a.test/&#34;x"`,
		"```go\nreturn \"<\"\n```":       "<code>return &#34;&lt;&#34;\n</code>",
		"| a |\n|--:|\n| 1 |":            `<td align="right">1</td>`,
		"a\u202eb":                       "a&lt;U+202E&gt;b",
		strings.Repeat("[<", longest+10): "<pre>[&lt;[&lt;",
	} {
		expect.Contains(t, string(New(nil).HTML(source)), want)
	}
}
