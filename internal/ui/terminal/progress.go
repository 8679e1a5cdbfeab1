package terminal

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/internal/ui/view"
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

// Progress is standard error while something runs: lines that stay, and below
// them one that says what Berth is waiting for.
type Progress struct {
	// compact leaves out the calls that have worked.
	compact atomic.Bool

	mu sync.Mutex
	canvas
	// asked says that a question is up, for which no spinner turns.
	asked bool
	// task is what the foreground waits for. sandbox, which starts beside it, is shown first.
	task, sandbox wait
	timer         *time.Timer
	// tail is the running command's last lines, which are shown below what is waited for.
	tail string
	// rows are the children and steps at work. They are shown in that line's place, on a terminal.
	rows []view.Activity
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

func newProgress(s *Screen) *Progress { return &Progress{canvas: canvas{screen: s}} }

// SetCompact says whether the calls that have worked are left out.
func (p *Progress) SetCompact(compact bool) { p.compact.Store(compact) }

// Compact reports whether the calls that have worked are left out.
func (p *Progress) Compact() bool { return p.compact.Load() }

// Screen returns the screen that the progress is shown on.
func (p *Progress) Screen() *Screen { return p.screen }

// Update calls change under the lock that drawing takes, and then draws anew.
func (p *Progress) Update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	p.paint("")
}

// Busy says what is being waited for. The empty text says nothing is.
func (p *Progress) Busy(what string) { p.waiting(agent.Waiting{For: what}) }

func (p *Progress) waiting(w agent.Waiting) {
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
	slot.heard = time.Now()
	if p.timer == nil && w.For != "" {
		p.timer = time.AfterFunc(tick, p.draw)
	}
	if p.task.For+p.sandbox.For == "" && len(p.rows) == 0 {
		p.erase()
	}
}

// Stop ends all waits, and the line that is being written.
func (p *Progress) Stop() {
	p.setActivities(nil)
	p.setTail("")
	p.waiting(agent.Waiting{Sandbox: true})
	p.Busy("")
	p.Lines("")
}

func (p *Progress) setTail(tail string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tail = tail
}

// pause clears the line, and holds back all output until resume is called.
func (p *Progress) pause() (resume func()) {
	p.Lines("")
	p.mu.Lock()
	p.erase()
	return p.mu.Unlock
}

func (p *Progress) draw() {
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
	p.timer.Reset(tick)
	if p.asked {
		return
	}
	if len(p.rows) > 0 {
		p.drawActivities()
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
		text := fmt.Sprintf("%c %s%s", spinner[int(elapsed/tick)%len(spinner)], display.OneLine(w.For, p.screen.Columns()-3-len(rest)), rest)
		p.redraw(append([]string{display.OneLine(text, p.screen.Columns()-1)}, view.Tail(p.tail, p.screen.Columns())...)...)
	case elapsed > mentionDelay && !w.mentioned:
		p.endLine()
		p.screen.Printf("... %s%s\n", display.OneLine(w.For, 120), w.limit(", for at most %.0f s"))
		w.mentioned = true
	}
}

func (p *Progress) redraw(lines ...string) {
	for i, line := range lines {
		lines[i] = p.screen.Style(view.Faint, line)
	}
	p.waits = lines
	p.paint("")
}

func (p *Progress) erase() {
	if len(p.waits) > 0 {
		p.redraw()
	}
}

func (p *Progress) endLine() {
	if p.midLine {
		p.screen.Printf("\n")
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

// Text continues the line that is being written.
func (p *Progress) Text(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	if text != "" {
		p.screen.Printf("%s", text)
		p.midLine = !strings.HasSuffix(text, "\n")
		p.written = time.Now()
		p.task.since = p.written // while text arrives, it shows the progress itself
	}
}

// LineEnded says that the user's Enter has ended the line.
func (p *Progress) LineEnded() { p.Update(func() { p.midLine = false }) }

// Lines ends the line that is being written, and adds whole ones.
func (p *Progress) Lines(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.endLine()
	if p.footer == nil {
		p.waits = nil
	}
	p.paint(text)
}

// Advance adds rows of output that is arriving, and shows its unfinished end.
func (p *Progress) Advance(rows, pending []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pending = pending
	p.waits = nil
	p.task.since = time.Now() // while text arrives, it shows the progress itself
	p.paint(asLines(rows))
}

// Show adds rows that stay.
func (p *Progress) Show(rows ...view.Row) { p.Lines(p.screen.render(rows)) }

// ShowEvent adds the wording of an event, if it has any.
func (p *Progress) ShowEvent(record agent.Record) {
	if row := view.Event(record, p.screen.Columns()); row != nil {
		p.Show(row)
	}
}

// ShowMarkdown adds a whole text in Markdown.
func (p *Progress) ShowMarkdown(text string) {
	renderer := p.screen.Markdown()
	p.Lines(asLines(append(renderer.Write(display.Inert(text)), renderer.Flush()...)))
}

// Note adds something that the user should know.
func (p *Progress) Note(text string) { p.Show(view.Note(text)) }

func asLines(rows []string) string {
	if len(rows) == 0 {
		return ""
	}
	return strings.Join(rows, "\n") + "\n"
}

// Notices shows what every command shows of a session's events.
func (p *Progress) Notices(record agent.Record) {
	switch e := record.Event.(type) {
	case agent.Notice:
		p.Note(string(e))
	case agent.Waiting:
		p.waiting(e)
	case agent.ApprovalRequested:
		if e.Queued {
			p.Show(view.Queued(e)...)
		}
	case agent.Approval:
		if e.Decision == policy.Deny && e.By != "user" {
			p.ShowEvent(record)
		}
	case agent.Message: // the wait for it is over
		p.Busy("")
	}
}
