package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

func TestUIOpensItsLinkAndKeepsItsAddress(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	w.hook("../browser", `echo "$1" > `+w.path("../opening")+"; mv "+w.path("../opening")+" "+w.path("../opened"))
	w.env = append(w.env, "BROWSER="+w.path("../browser"))
	w.lendGoCaches()
	first := w.spawn("ui")
	w.until("the browser", func() bool { return w.exists("../opened") })
	expect.NoError(t, first.cmd.Process.Signal(os.Interrupt))
	link := first.wait().want(0).stdout
	expect.Equal(t, "the link", w.read("../opened"), link)

	_, again, board := w.serveUI()
	before, _ := url.Parse(strings.TrimSpace(link))
	now, _ := url.Parse(board)
	expect.Equal(t, "the host and the path", now.Hostname()+now.Path, "127.0.0.1"+before.Path)
	expect.Lacks(t, again, before.RawQuery)
	expect.Contains(t, w.berth("ui", "--port", now.Port()).want(1).stderr, "address already in use", "give another --port")
}

// A hostile text would run a script, load a picture, or end an element or an attribute, if it were taken for HTML.
const hostileText = `"'></textarea></pre></title><img src=x onerror=alert(1) id=planted><script>alert(1)</script>`

func TestEveryTextOnThePageStaysText(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	var requested sync.Map
	remote := w.listen(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { requested.Store(r.URL.Path, true) }))
	name := `"'><img id=planted>.html`
	answer := fmt.Sprintf("%s\n\n<div id=planted>\n\n![a](%s/picture) [b](javascript:alert(1)) <%[2]s/link>\n```%[1]s\n%[1]s\n```", hostileText, remote)
	w.serve(scripted.Steps(scripted.Use("write_file", args{"path": name, "content": hostileText + "\u202e\n"}), terminal("cat ./*.html; exit 1"), scripted.Say(answer)))
	s := w.berth("run", "--json", "--verify", "cat ./*.html", hostileText).want(0).info()
	v := w.visit()
	for _, path := range []string{"", "?q=" + url.QueryEscape(hostileText), "queue?id=" + s.Session, "s/" + url.PathEscape(hostileText), "s/" + s.Session, "s/" + s.Session + "/conversation", "s/" + s.Session + "/files"} {
		v.open(path)
		v.sees("main", "<img src=x onerror")
		v.await("!document.querySelector('[data-load]')")
		expect.Equal(t, "planted elements at "+path, v.eval(`document.querySelectorAll('#planted, main script, main img, [href^="javascript"]').length`), "0")
	}
	v.sees(".code", hostileText+"<U+202E>")
	v.click("[data-side]")
	v.keys(hostileText)
	v.click(".editing .primary")
	v.sees(".commented p", hostileText)
	expect.Equal(t, "planted elements", v.eval("document.querySelectorAll('#planted').length"), "0")
	requested.Range(func(path, _ any) bool { t.Errorf("the page has loaded %s", path); return true })
}

// The test's own server stands for one that a sandbox has published. It is even told the secret path, which no real one can learn.
func TestAPageOnAnotherPortNeitherReadsNorDrivesThePage(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	var heard transcript
	other := w.listen(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintln(&heard, r.URL, r.Header)
		_, _ = io.WriteString(out, "<!doctype html><title>Other</title><main>the other page</main>")
	}))
	w.serve(scripted.Steps(terminal("touch a"), scripted.Say("See [the server]("+other+"/).")))
	s := w.berth("run", "--json", "work").want(0).info()
	v := w.visit()
	v.open("s/" + s.Session)
	v.eval("document.querySelector('.prose a').removeAttribute('target')")
	v.click(".prose a")
	v.sees("main", "the other page")
	address, _ := url.Parse(v.board)
	expect.Lacks(t, heard.String()+v.eval("document.cookie + document.referrer"), address.Path, "berth-")

	undo := v.board + "s/" + s.Session + "/undo"
	expect.Equal(t, "a read", v.eval(fmt.Sprintf("fetch(%q, {credentials: 'include'}).then(() => 'read', () => 'refused')", v.board)), "refused")
	v.eval(fmt.Sprintf("fetch(%q, {method: 'POST', mode: 'no-cors', credentials: 'include', body: new URLSearchParams({to: 0})}).catch(() => {})", undo))
	v.eval(fmt.Sprintf(`(document.body.innerHTML = '<form method=post action=%q><input name=to value=0></form>', document.forms[0].submit())`, undo))
	v.sees("main", "the request has come from another page")
	expect.Equal(t, "the work", w.show(s.Session).changes(), "added a")
}
