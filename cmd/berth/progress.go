package main

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/policy"
)

const (
	// spinnerDelay keeps quick things from flickering.
	spinnerDelay = 300 * time.Millisecond
	// Without a terminal, a wait gets one line after this long.
	mentionDelay = 5 * time.Second
	// silenceDelay tells an answer that has stopped from one that is slow.
	silenceDelay = 3 * time.Second
	tick         = 100 * time.Millisecond
)

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// progress is standard error while something runs: lines that stay, and below
// them one that says what Berth is waiting for.
type progress struct {
	// compact leaves out the calls that have worked.
	compact atomic.Bool

	mu sync.Mutex
	canvas
	// asked says that a question is up, for which no spinner turns.
	asked bool
	// task is what the foreground waits for. sandbox, which starts beside it, is shown first.
	task, sandbox wait
	timer         *time.Timer
	// rows are shown in that line's place, on a terminal.
	rows []row
	// midLine says that the text that was last written, at that time, has no end yet.
	midLine bool
	written time.Time
}

type wait struct {
	agent.Waiting
	// heard is when the wait was last announced.
	since, heard time.Time
	mentioned    bool
}

func newProgress(s *screen) *progress { return &progress{canvas: canvas{screen: s}} }

func (p *progress) setCompact(compact bool) { p.compact.Store(compact) }

// update draws anew after a change.
func (p *progress) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	p.paint("")
}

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
	slot.Waiting, slot.heard = w, time.Now()
	if p.timer == nil && w.For != "" {
		p.timer = time.AfterFunc(tick, p.draw)
	}
	if p.task.For+p.sandbox.For == "" && len(p.rows) == 0 {
		p.erase()
	}
}

func (p *progress) stop() {
	p.setRows(nil)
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
	if w.For == "" && len(p.rows) == 0 {
		p.timer = nil
		return
	}
	if p.timer.Reset(tick); p.asked {
		return
	} else if len(p.rows) > 0 {
		p.drawRows()
		return
	}
	if w.Silent != "" && time.Since(w.heard) > silenceDelay {
		*w = wait{Waiting: agent.Waiting{For: w.Silent, Limit: w.Limit}, since: w.heard}
	}
	switch elapsed := time.Since(w.since); {
	case elapsed < spinnerDelay, p.midLine && time.Since(p.written) < mentionDelay:
	case p.screen.terminal:
		p.endLine()
		rest := fmt.Sprintf("%s %ds%s", w.bar(), int(elapsed.Seconds()), w.limit(" of %.0fs"))
		text := fmt.Sprintf("%c %s%s", spinner[int(elapsed/tick)%len(spinner)], oneLine(w.For, p.screen.columns()-3-len(rest)), rest)
		p.redraw(oneLine(text, p.screen.columns()-1))
	case elapsed > mentionDelay && !w.mentioned:
		p.endLine()
		p.screen.printf("... %s%s\n", oneLine(w.For, 120), w.limit(", for at most %.0f s"))
		w.mentioned = true
	}
}

func (p *progress) redraw(lines ...string) {
	for i, line := range lines {
		lines[i] = p.screen.style(dim, line)
	}
	p.waits = lines
	p.paint("")
}

func (p *progress) erase() {
	if len(p.waits) > 0 {
		p.redraw()
	}
}

func (p *progress) endLine() {
	if p.midLine {
		p.screen.printf("\n")
		p.midLine = false
	}
}

func (w wait) limit(format string) string {
	if w.Limit == 0 || w.Silent != "" {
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

// text continues the line that is being written.
func (p *progress) text(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	if text != "" {
		p.screen.printf("%s", text)
		p.midLine, p.written = !strings.HasSuffix(text, "\n"), time.Now()
		p.task.since = p.written // while text arrives, it shows the progress itself
	}
}

// lineEnded says that the user's Enter has ended the line.
func (p *progress) lineEnded() { p.update(func() { p.midLine = false }) }

// lines ends the line that is being written, and adds whole ones.
func (p *progress) lines(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.endLine(); p.footer == nil {
		p.waits = nil
	}
	p.paint(text)
}

// advance adds rows of output that is arriving, and shows its unfinished end.
func (p *progress) advance(rows, pending []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pending, p.waits, p.task.since = pending, nil, time.Now() // while text arrives, it shows the progress itself
	p.paint(asLines(rows))
}

func (p *progress) note(text string) {
	p.lines(noticeLine(p.screen, text))
}

// notices shows what every command shows of a session's events.
func (p *progress) notices(record agent.Record) {
	switch e := record.Event.(type) {
	case agent.Notice:
		p.note(string(e))
	case agent.Waiting:
		p.waiting(e)
	case agent.ApprovalRequested:
		if e.Queued {
			p.lines(requestLine(p.screen, e))
		}
	case agent.Approval:
		if e.Decision == policy.Deny && e.By != "user" {
			p.lines(approvalLine(p.screen, e))
		}
	case agent.Message: // the wait for it is over
		p.busy("")
	}
}
