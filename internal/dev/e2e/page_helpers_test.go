package e2e

import (
	"fmt"
	"strings"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab/browser"
	"github.com/berth/berth/internal/dev/testenv"
)

// serveUI starts `berth ui`, and returns it with its link and the address of its board.
func (w *world) serveUI(flags ...string) (ui *running, link, board string) {
	w.Helper()
	w.lendGoCaches()
	ui = w.spawn(append([]string{"ui", "--no-open"}, flags...)...)
	ui.deadline.Stop()
	w.until("the link", func() bool { return strings.HasSuffix(ui.stdout.String(), "\n") })
	link = strings.TrimSpace(ui.stdout.String())
	board, _, _ = strings.Cut(link, "?")
	return ui, link, board
}

// A visit is a user with the page open in Chromium.
type visit struct {
	*world
	tab   *browser.Tab
	ui    *running
	board string
}

// visit opens the link of a new `berth ui`. The test fails if a script of the page does.
func (w *world) visit() *visit {
	w.Helper()
	testenv.NeedServer(w, browser.Missing)
	tab, err := browser.Start()
	expect.NoError(w, err)
	ui, link, board := w.serveUI()
	v := &visit{world: w, tab: tab, ui: ui, board: board}
	w.Cleanup(func() {
		defer tab.Close()
		if w.Failed() {
			text, _ := tab.Eval("location + '\\n' + document.body.innerText")
			w.Logf("the page ended as:\n%.4000s\nthe console had:\n%s", text, tab.Console())
		}
		expect.Lacks(w, tab.Console(), "Uncaught", "TypeError", "ReferenceError")
	})
	expect.NoError(w, tab.Open(link))
	return v
}

// open goes to a path below the board.
func (v *visit) open(path string) {
	v.Helper()
	expect.NoError(v, v.tab.Open(v.board+path))
}

func (v *visit) reload() {
	v.Helper()
	expect.NoError(v, v.tab.Open(v.eval("location.href")))
}

func (v *visit) eval(expression string) string {
	v.Helper()
	value, err := v.tab.Eval(expression)
	expect.NoError(v, err)
	return value
}

// await waits until an expression is true of a page that has loaded.
func (v *visit) await(expression string) {
	v.Helper()
	v.until(expression, func() bool {
		value, _ := v.tab.Eval("document.readyState === 'complete' && !!(" + expression + ")") // the page may be loading
		return value == "true"
	})
}

// sees waits until the elements that match a selector show each of some texts.
func (v *visit) sees(selector string, texts ...string) {
	v.Helper()
	for _, text := range texts {
		v.await(fmt.Sprintf("%s.includes(%q)", textOf(selector), text))
	}
}

func textOf(selector string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%q)].map(e => e.value || e.innerText || e.textContent).join('\\n')", selector)
}

func (v *visit) text(selector string) string { return v.eval(textOf(selector)) }

func (v *visit) click(selector string) {
	v.Helper()
	v.clickWith(selector, false)
}

func (v *visit) clickWith(selector string, shift bool) {
	v.Helper()
	v.until("a click on "+selector, func() bool {
		clicked, err := v.tab.Click(selector, shift)
		expect.NoError(v, err)
		return clicked
	})
}

func (v *visit) keys(keys string) {
	v.Helper()
	expect.NoError(v, v.tab.Type(keys))
}

func (v *visit) fill(selector, text string) {
	v.Helper()
	v.click(selector)
	v.keys(text)
}

// submit clicks a button that starts a job, waits for that job's end, and returns its text.
func (v *visit) submit(selector, state string) string {
	v.Helper()
	earlier := v.eval("new URLSearchParams(location.search).get('job')")
	v.click(selector)
	v.await(fmt.Sprintf("document.querySelector('.job:not(.running):not(#job-%s)')", earlier))
	text := v.text(".job")
	if v.text(".job .pill") != state {
		v.Fatalf("the job is not %s:\n%s", state, text)
	}
	return text
}

// confirm opens a session's dialog, and answers yes.
func (v *visit) confirm(dialog, state string) string {
	v.Helper()
	v.click("#do-" + dialog)
	return v.submit("#"+dialog+" .buttons > button:last-child", state)
}
