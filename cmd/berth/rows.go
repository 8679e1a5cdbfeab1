package main

import (
	"fmt"
	"strings"
	"time"
)

// row is one of a tree. With a time, it is at work since then.
type row struct {
	depth int
	text  string
	since time.Time
}

func (p *progress) setRows(rows []row) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.screen.terminal {
		return
	}
	if p.rows = rows; len(rows) == 0 {
		p.erase()
	} else if p.timer == nil {
		p.timer = time.AfterFunc(tick, p.draw)
	}
}

// drawRows keeps within the window, since a line that has scrolled away cannot be erased.
func (p *progress) drawRows() {
	p.endLine()
	var lines []string
	for i, r := range p.rows {
		if left := len(p.rows) - i; i >= p.screen.rows()-6 && left > 1 {
			lines = append(lines, fmt.Sprintf("  and %d more", left))
			break
		}
		indent, mark, age := strings.Repeat("  ", min(r.depth, 4)), '·', ""
		if elapsed := time.Since(r.since); !r.since.IsZero() {
			mark, age = spinner[int(elapsed/tick)%len(spinner)], fmt.Sprintf(" %ds", int(elapsed.Seconds()))
		}
		lines = append(lines, fmt.Sprintf("%s%c %s%s", indent, mark, oneLine(r.text, p.screen.columns()-3-len(indent)-len(age)), age))
	}
	p.redraw(lines...)
}
