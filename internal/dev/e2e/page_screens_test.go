package e2e

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

// axeScript returns axe-core, from where .ci/run installs it.
func axeScript(t *testing.T) string {
	script, err := os.ReadFile(cmp.Or(os.Getenv("TEST_AXE"), "/opt/berth-page/node_modules/axe-core/axe.min.js"))
	if err != nil {
		testenv.Skip(t, "axe-core is not installed: %v", err)
	}
	return string(script)
}

// inspect has axe-core judge the screen at both widths and in both themes. With TEST_SCREENSHOTS, it leaves pictures in that folder.
func (v *visit) inspect(name, axe string) {
	v.Helper()
	expect.NoError(v, v.tab.Run(axe))
	for _, width := range []int64{390, 1280} {
		for _, theme := range []string{"dark", "light"} {
			screen := fmt.Sprint(name, "-", width, "-", theme)
			expect.NoError(v, v.tab.Emulate(width, theme))
			faults := v.eval(`axe.run({resultTypes: ["violations"]}).then(r => r.violations.filter(v => ["serious", "critical"].includes(v.impact)).map(v => v.id + " " + v.nodes[0].html))`)
			expect.Equal(v, "the faults of "+screen, faults, "")
			expect.Equal(v, screen+" is too wide", v.eval("document.documentElement.scrollWidth > innerWidth"), "false")
			if folder := os.Getenv("TEST_SCREENSHOTS"); folder != "" {
				picture, err := v.tab.Screenshot()
				expect.NoError(v, cmp.Or(err, os.WriteFile(filepath.Join(folder, screen+".png"), picture, 0o600)))
			}
		}
	}
}

const (
	redSquare = `<svg xmlns="http://www.w3.org/2000/svg" width="40" height="30"><script>fetch("/")</script><rect width="40" height="30" fill="red"/></svg>`
	onePixel  = "R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw=="
)

func TestEveryScreenOfThePage(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	axe := axeScript(t)
	w := newWorld(t, "sum/sum.go", "package sum\n\n// Of adds.\nfunc Of(a, b int) int { return a - b }\n", "old", "moved\n")
	w.serveCast(cast{
		"Fix": scripted.Steps(
			terminal("sed -i 's/a - b/a + b/' sum/sum.go"), terminal("false"),
			terminal("mv old new; seq 5000 > huge; touch Makefile; echo "+onePixel+" | base64 -d > dot.gif; echo '"+redSquare+"' > red.svg"),
			scripted.Say("# Done\n`Of` **adds** now.\n\n| a | b |\n|--:|---|\n| 1 | 2 |\n\n```go\nsum.Of(1, 2) // 3\n```")),
		"Share": calling(delegating("Write a", "Write b")), "Write": doing("true"), "Try": doing("echo $$ > tried"), "Ask": doing("touch asked"),
	})
	fixed := w.berth("run", "--json", "--verify", "echo all is well", "Fix the sum").want(0).info()
	shared := w.berth("run", "--json", "Share it").want(0).info()
	tried := w.berth("run", "--json", "--attempts", "2", "--verify", "true", "Try it").want(0).info()
	piped := w.berth("pipeline", "--json", w.pipelineFile("steps: [{id: one, run: touch 1}, {id: two, needs: one, for_each: [x, y], run: 'true'}, {id: end, needs: [one, two], run: 'false'}]")).info()
	asking := w.berth("run", "--json", "--bg", "--set", "approvals.unattended=queue", "--set", "approvals.ask=['touch *']", "Ask me").want(0).info()
	defer w.berth("stop", asking.Session)
	v := w.visit()

	v.sees("main", "asks for your approval", "Waiting for you", "Stuck", "To review", "Ready to merge", "Done")
	v.inspect("board", axe)
	v.keys("n")
	v.inspect("new-task", axe)
	v.reload()
	v.keys("/sum.go")
	v.await("document.querySelectorAll('.session').length === 1 && location.search === '?q=sum.go'")
	v.open("?status=merged")
	v.sees("main", "No session matches")
	v.keys("?")
	v.inspect("keys", axe)
	v.open("queue?id=" + fixed.Session + "&id=" + shared.Session)
	v.inspect("queue", axe)
	v.open("s/nobody")
	v.sees("main", `there is no session "nobody"`)
	v.inspect("error", axe)

	v.open("s/" + fixed.Session)
	v.sees("main", "Makefile runs on your machine", "Fix the sum", "all is well", "4 turns")
	v.inspect("overview", axe)
	for _, dialog := range []string{"merge", "pr", "discard", "tell", "review"} {
		v.reload()
		v.click("#do-" + dialog)
		v.inspect(dialog, axe)
	}
	v.reload()
	v.keys("3")
	v.sees(".entry .code", "a + b")
	v.inspect("conversation", axe)
	v.keys("2")
	v.sees(".file", "old → new", "This large change is folded")
	v.await("[...document.querySelectorAll('.pictures img')].map(i => (i.loading = 'eager', i.naturalWidth)).join() === '1,40'")
	expect.Equal(t, "the changed words", v.text("mark"), "-\n+")
	v.until("the highlighter", func() bool { v.reload(); return strings.Contains(v.text(".code .keyword"), "func") })
	v.click(".tree li:last-child a")
	v.keys(kb.ArrowDown + kb.Enter)
	v.sees(".editing", "Comment on line 1")
	v.inspect("files", axe)
	v.click("[data-cancels]")
	v.keys("s")
	v.await("document.querySelector('.split')")
	v.inspect("split", axe)
	v.open("s/" + fixed.Session + "/files")
	v.click("[data-replaces*=unfolded]")
	v.sees(".split .code", "5000")

	v.open("s/" + shared.Session)
	v.sees(".graph", "Write a", "Write b")
	v.inspect("children", axe)
	v.open("s/" + piped.Session)
	v.sees(".graph", "one · finished", "x · merged", "end · failed")
	expect.Equal(t, "the edges", v.eval("document.querySelectorAll('.graph path').length"), "3")
	v.inspect("pipeline", axe)
	v.open("s/" + tried.Session)
	v.await("document.querySelectorAll('.attempts .code').length === 2")
	expect.Equal(t, "the attempts are side by side", v.eval("attempts.children[0].offsetTop === attempts.children[1].offsetTop"), "true")
	v.inspect("attempts", axe)

	v.keys("d")
	v.reload()
	expect.Equal(t, "the chosen theme", v.eval("getComputedStyle(document.documentElement).colorScheme"), "dark")
	expect.Lacks(t, v.tab.Console(), "Content Security Policy")
}

func TestThePageLoadsLongListsPieceByPiece(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	s := w.exec("for i in $(seq 100 349); do echo $i > file-$i; done")
	for range 31 {
		w.exec("true")
	}
	v := w.visit()
	v.sees("#group-review", s.Session)
	v.open("s/" + s.Session + "/files")
	expect.Equal(t, "the files at first", v.eval("document.querySelectorAll('.file').length < 100"), "true")
	v.await("(scrollTo(0, 1e9), document.querySelectorAll('.file').length >= 60)")
	v.click(".tree li:last-child a")
	v.sees("main", "249 earlier files")
	expect.Equal(t, "the last file", v.text(".code"), "349")
}
