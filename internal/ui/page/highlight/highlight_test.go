package highlight

import (
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
)

func TestTheLexerColoursAndIsReplacedWhenItDies(t *testing.T) {
	testenv.Need(t, "go")
	h := Start(t.Context(), t.TempDir(), func(text string) { t.Log(text) })
	t.Cleanup(h.Close)
	<-h.made
	source := []string{"/* a", "<b> */ return \"c\""}
	const want = `<span class="remark">&lt;b&gt; */</span> <span class="keyword">re</span><mark><span class="keyword">turn</span></mark> <span class="string">&#34;c&#34;</span>`
	expect.Equal(t, "the line", string(h.File("dir/a.go", source)[1].HTML([]int{9, 13})), want)

	h.lexer.kill()
	expect.Equal(t, "a line without a lexer", h.Language("go", source)[1].text(), source[1])
	expect.Contains(t, string(h.Language("go", source)[1].HTML(nil)), "keyword")
	expect.Lacks(t, string(h.File("a.unknown", source)[1].HTML(nil)), "span")
	expect.Lacks(t, string(h.File("a.go", []string{strings.Repeat("return ", longestLine)})[0].HTML(nil)), "span")
}

func TestWithoutALexerCodeIsPlainAndTheUserIsTold(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	var told string
	h := Start(t.Context(), t.TempDir(), func(text string) { told = text })
	t.Cleanup(h.Close)
	expect.Equal(t, "the line", string(h.File("a.go", []string{"return <"})[0].HTML(nil)), "return &lt;")
	<-h.made
	expect.Contains(t, told, "without colours", "make build")
}
