package terminal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/internal/ui/editor"
)

// canvas is the bottom of a terminal, which is redrawn in place below the lines that stay.
type canvas struct {
	screen *Screen
	// pending is output that has not ended its line, and waits say what is being waited for.
	pending, waits []string
	// footer, if set, comes last and has the cursor.
	footer func() editor.View

	// widths are those of the rows that have been drawn, up to the cursor.
	widths []int
}

// paint adds text that stays, and draws the rest below it, all in one write.
func (c *canvas) paint(text string) {
	var footer editor.View
	if c.footer != nil {
		footer = c.footer()
	}
	// A row that has scrolled away could not be erased.
	above := slices.Concat(c.pending, c.waits)
	above = above[max(len(above)+len(footer.Rows)-c.screen.rows()+1, 0):]
	rows, out := append(above, footer.Rows...), c.erasure()+text //nolint:gocritic // above is a copy
	out += strings.Join(rows, "\n")
	c.widths = c.widths[:0]
	for _, row := range rows {
		c.widths = append(c.widths, display.Width(row))
	}
	if len(footer.Rows) > 0 {
		c.widths = append(c.widths[:len(above)+footer.Row], footer.Column)
		out += "\r" + moveCursor(len(footer.Rows)-1-footer.Row, 'A') + moveCursor(footer.Column, 'C')
	}
	if out != "" {
		c.screen.Printf("%s", out)
	}
}

// erasure counts rows by today's width, since a terminal that is made narrower wraps them anew.
func (c *canvas) erasure() string {
	if len(c.widths) == 0 {
		return ""
	}
	rows, columns := 0, c.screen.Columns()
	for _, width := range c.widths {
		rows += max(width-1, 0)/columns + 1
	}
	if rows == 1 && c.footer == nil {
		return "\r\x1b[K"
	}
	return "\r" + moveCursor(rows-1, 'A') + "\x1b[J"
}

func moveCursor(steps int, direction rune) string {
	if steps == 0 {
		return ""
	}
	return fmt.Sprintf("\x1b[%d%c", steps, direction)
}
