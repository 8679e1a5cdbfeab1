package main

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/berth/berth/agent"
)

const (
	// spinnerDelay keeps quick things from flickering.
	spinnerDelay = 300 * time.Millisecond
	// Without a terminal, a wait gets one line after this long.
	mentionDelay = 5 * time.Second
	tick         = 100 * time.Millisecond
)

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// progress is standard error while something runs: lines that stay, and below
// them one that says what Berth is waiting for.
type progress struct {
	screen *screen

	mu sync.Mutex
	// task is what the foreground waits for. sandbox, which starts beside it, is shown first.
	task, sandbox wait
	timer         *time.Timer
	drawn         bool
	midLine       bool
}

type wait struct {
	agent.Waiting
	since     time.Time
	mentioned bool
}

func newProgress(s *screen) *progress { return &progress{screen: s} }

// busy says what is being waited for. The empty text says nothing is.
func (p *progress) busy(what string) { p.waiting(agent.Waiting{For: what}) }

func (p *progress) waiting(w agent.Waiting) {
	p.mu.Lock()
	defer p.mu.Unlock()
	slot := &p.task
	if w.Sandbox {
		slot = &p.sandbox
	}
	if slot.For != w.For {
		*slot = wait{since: time.Now()}
	}
	slot.Waiting = w
	if p.timer == nil && w.For != "" {
		p.timer = time.AfterFunc(tick, p.draw)
	}
	if p.task.For+p.sandbox.For == "" {
		p.erase()
	}
}

func (p *progress) stop() {
	p.waiting(agent.Waiting{Sandbox: true})
	p.busy("")
	p.lines("")
}

// pause clears the line, and holds back all output until resume is called.
func (p *progress) pause() (resume func()) {
	p.lines("")
	p.mu.Lock()
	p.erase()
	return p.mu.Unlock
}

func (p *progress) draw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	w := &p.sandbox
	if w.For == "" {
		w = &p.task
	}
	if w.For == "" {
		p.timer = nil
		return
	}
	p.timer.Reset(tick)
	switch elapsed := time.Since(w.since); {
	case p.midLine || elapsed < spinnerDelay:
	case p.screen.terminal:
		text := fmt.Sprintf("%c %s%s %ds%s", spinner[int(elapsed/tick)%len(spinner)], oneLine(w.For, p.screen.columns()-50), w.bar(), int(elapsed.Seconds()), w.limit(" of %.0fs"))
		p.screen.printf("\r\x1b[K%s", p.screen.style(dim, oneLine(text, p.screen.columns()-1)))
		p.drawn = true
	case elapsed > mentionDelay && !w.mentioned:
		p.screen.printf("... %s%s\n", oneLine(w.For, 120), w.limit(", for at most %.0f s"))
		w.mentioned = true
	}
}

func (w wait) limit(format string) string {
	if w.Limit == 0 {
		return ""
	}
	return fmt.Sprintf(format, w.Limit.Seconds())
}

func (w wait) bar() string {
	const length = 20
	if w.Total <= 0 {
		return ""
	}
	done := min(length, length*w.Done/w.Total)
	count := fmt.Sprintf("%d/%d", w.Done, w.Total)
	if w.Bytes {
		count = fmt.Sprintf("%.1f/%.1f MB", float64(w.Done)/1e6, float64(w.Total)/1e6)
	}
	return fmt.Sprintf(" [%s%s] %s", strings.Repeat("#", done), strings.Repeat("-", length-done), count)
}

func (p *progress) erase() {
	if p.drawn {
		p.screen.printf("\r\x1b[K")
		p.drawn = false
	}
}

// text continues the line that is being written.
func (p *progress) text(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	if text != "" {
		p.screen.printf("%s", text)
		p.midLine = !strings.HasSuffix(text, "\n")
	}
}

// lines ends the line that is being written, and adds whole ones.
func (p *progress) lines(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	if p.midLine {
		text, p.midLine = "\n"+text, false
	}
	if text != "" {
		p.screen.printf("%s", text)
	}
}

func (p *progress) note(text string) {
	p.lines(p.screen.style(yellow, "note:") + " " + inert(text) + "\n")
}

// notices shows what every command shows of a session's events.
func (p *progress) notices(record agent.Record) {
	switch e := record.Event.(type) {
	case agent.Notice:
		p.note(string(e))
	case agent.Waiting:
		p.waiting(e)
	}
}
