package terminal

import (
	"fmt"
	"strings"
	"time"

	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/internal/ui/view"
)

func (p *Progress) setActivities(rows []view.Activity) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.screen.terminal {
		return
	}
	p.rows = rows
	if len(rows) == 0 {
		p.erase()
	} else if p.timer == nil {
		p.timer = time.AfterFunc(tick, p.draw)
	}
}

// drawActivities keeps within the window, since a line that has scrolled away cannot be erased.
func (p *Progress) drawActivities() {
	p.endLine()
	var lines []string
	for i, r := range p.rows {
		if left := len(p.rows) - i; i >= p.screen.rows()-6 && left > 1 {
			lines = append(lines, fmt.Sprintf("  and %d more", left))
			break
		}
		indent, mark, age := strings.Repeat("  ", min(r.Depth, 4)), '·', ""
		if elapsed := time.Since(r.Since); !r.Since.IsZero() {
			mark, age = spinner[int(elapsed/tick)%len(spinner)], fmt.Sprintf(" %ds", int(elapsed.Seconds()))
		}
		lines = append(lines, fmt.Sprintf("%s%c %s%s", indent, mark, display.OneLine(r.Text, p.screen.Columns()-3-len(indent)-len(age)), age))
	}
	p.redraw(lines...)
}
