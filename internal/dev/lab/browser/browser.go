// Package browser drives a real Chromium, which can reach nothing but the loopback.
package browser

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
)

// patience bounds each thing that the browser is asked to do.
const patience = 2 * time.Minute

// Missing returns why there is no browser here, or nil.
func Missing() error {
	_, err := program()
	return err
}

func program() (string, error) {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("chromium is not installed")
}

// A Tab is the one tab of a browser with a new profile.
type Tab struct {
	ctx context.Context
	end func()

	mu       sync.Mutex
	problems []string
}

// Start starts a browser. The caller closes its tab.
func Start() (*Tab, error) {
	path, err := program()
	if err != nil {
		return nil, err
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.WindowSize(1280, 860), chromedp.DisableGPU, chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	allocator, endAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, endTab := chromedp.NewContext(allocator)
	t := &Tab{ctx: ctx, end: func() { endTab(); endAllocator() }}
	if err := chromedp.Do(ctx); err != nil {
		t.end()
		return nil, err
	}
	messages := chromedp.Console(ctx)
	go func() {
		for message, err := range messages {
			if err == nil {
				t.mu.Lock()
				t.problems = append(t.problems, message.Text)
				t.mu.Unlock()
			}
		}
	}()
	return t, nil
}

// Close ends the browser, and removes its profile.
func (t *Tab) Close() { t.end() }

// Console returns what pages and the browser have logged, such as an exception or a breach of a content security policy.
func (t *Tab) Console() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.Join(t.problems, "\n")
}

func run[T any](t *Tab, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(t.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func (t *Tab) do(action chromedp.Action[chromedp.Void]) error {
	_, err := run(t, action)
	return err
}

// Open loads an address, as from the address bar.
func (t *Tab) Open(address string) error { return t.do(chromedp.Navigate(address)) }

// Eval returns the value of a JavaScript expression as a text. It waits for a promise.
func (t *Tab) Eval(expression string) (string, error) {
	return run(t, chromedp.Evaluate[string]("Promise.resolve("+expression+").then(String)", chromedp.EvalAwaitPromise))
}

// Run runs a script, whatever the page's content security policy.
func (t *Tab) Run(script string) error {
	_, err := run(t, chromedp.Evaluate[bool](script+"\n;true"))
	return err
}

// Click clicks with the mouse on the first element that matches a selector. It reports false if there is none that a user could click.
func (t *Tab) Click(selector string, shift bool) (bool, error) {
	place, err := t.Eval(fmt.Sprintf(`(element => {
		if (!element || element.disabled || document.readyState !== "complete") return "";
		element.scrollIntoView({block: "center"});
		const box = element.getClientRects()[0], x = box?.left + box?.width / 2, y = box?.top + box?.height / 2;
		return box && element.contains(document.elementFromPoint(x, y)) ? x + " " + y : "";
	})(document.querySelector(%q))`, selector))
	var x, y float64
	if _, notFound := fmt.Sscan(place, &x, &y); err != nil || notFound != nil {
		return false, nil //nolint:nilerr // the page may be loading
	}
	modifier := chromedp.ModifierNone
	if shift {
		modifier = chromedp.ModifierShift
	}
	return true, t.do(chromedp.MouseClickXY(x, y, chromedp.ButtonModifiers(modifier)))
}

// Type presses a key for each character. Package kb of chromedp has characters for the keys that print nothing.
func (t *Tab) Type(keys string) error {
	for _, key := range keys {
		var err error
		if key >= ' ' && key <= '~' {
			// KeyEvent would type the character even where the page has prevented that.
			_, err = chromedp.Call(t.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: string(key), Text: string(key)})
		} else {
			err = t.do(chromedp.KeyEvent(string(key)))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Emulate sets the window's width and the system's theme.
func (t *Tab) Emulate(width int64, theme string) error {
	if err := t.do(chromedp.EmulateViewport(width, 860)); err != nil {
		return err
	}
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}}
	_, err := chromedp.Call(t.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	return err
}

// Screenshot returns the window as a PNG.
func (t *Tab) Screenshot() ([]byte, error) { return run(t, chromedp.CaptureScreenshot()) }
