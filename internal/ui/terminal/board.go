package terminal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/internal/ui/view"
)

// A Board is rows that are redrawn in place. Its screen must be one that [Screen.CanRedraw].
type Board struct{ canvas }

// NewBoard returns a board that begins at the cursor's line.
func NewBoard(screen *Screen) *Board { return &Board{canvas{screen: screen}} }

// Show replaces the rows. It leaves out what does not fit into the window.
func (b *Board) Show(rows ...view.Row) {
	var lines []string
	for line := range strings.Lines(b.screen.render(rows)) {
		lines = append(lines, display.Cut(strings.TrimSuffix(line, "\n"), b.screen.Columns()-1))
	}
	if room := b.screen.rows() - 2; len(lines) > room {
		lines = append(lines[:room-1], fmt.Sprintf("and %d more", len(lines)-room+1))
	}
	lines = append(lines, "") // for the cursor
	if !slices.Equal(lines, b.pending) {
		b.pending = lines
		b.paint("")
	}
}
