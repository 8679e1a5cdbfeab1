// Package graph lays out a session's children, or a pipeline's steps, from left to right.
package graph

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/session"
)

// Sizes in pixels, and of a text in columns.
const (
	boxWidth   = 232
	lineHeight = 22
	padding    = 6
	gapX, gapY = 48, 14
	textWidth  = 28
)

// A Graph is boxes with the edges between them. Each edge is the data of an SVG path.
type Graph struct {
	Width, Height int
	Boxes         []*Box
	Edges         []string
}

// A Box is a session, or a step with its sessions.
type Box struct {
	X, Y, Width, Height int
	// Status is that of the session, or the step's state.
	Status string
	Lines  []Line

	column int
	after  []*Box
}

// A Line is a line of text in a box, with its baseline at Y. If Session is set, it links there, and has that session's Status.
type Line struct {
	Y                     int
	Text, Session, Status string
}

// New returns the graph of a session, or nil if it has neither steps nor children other than attempts.
func New(info session.Info, steps []agent.Step) *Graph {
	g := &Graph{}
	switch {
	case len(steps) > 0:
		g.addSteps(info, steps)
	case len(helpersOf(info)) > 0:
		g.addSession(info, nil)
	default:
		return nil
	}
	g.place()
	return g
}

func helpersOf(info session.Info) []session.Info {
	return slices.DeleteFunc(slices.Clone(info.Children), func(child session.Info) bool { return child.Role == session.RoleAttempt })
}

func (g *Graph) addSession(info session.Info, parent *Box) {
	box := &Box{Status: string(info.Status), Lines: []Line{{Text: info.Title}, sessionLine(info, info.Session)}}
	if parent != nil {
		box.after = []*Box{parent}
		box.column = parent.column + 1
	}
	g.Boxes = append(g.Boxes, box)
	for _, child := range helpersOf(info) {
		g.addSession(child, box)
	}
}

func sessionLine(info session.Info, name string) Line {
	status := " · " + string(info.Status)
	return Line{Text: display.OneLine(name, textWidth-len(status)) + status, Session: info.Session, Status: string(info.Status)}
}

func (g *Graph) addSteps(info session.Info, steps []agent.Step) {
	byName := map[string]*Box{}
	for _, step := range steps {
		byName[step.Step] = &Box{Status: step.State, Lines: []Line{{Text: step.Step + " · " + step.State}}}
		g.Boxes = append(g.Boxes, byName[step.Step])
	}
	for _, step := range steps {
		for _, need := range step.Needs {
			if byName[need] != nil {
				byName[step.Step].after = append(byName[step.Step].after, byName[need])
			}
		}
	}
	for range steps { // no chain is longer than all the steps
		for _, box := range g.Boxes {
			for _, earlier := range box.after {
				box.column = max(box.column, earlier.column+1)
			}
		}
	}
	for _, child := range helpersOf(info) {
		box := byName[child.Step]
		if box == nil {
			g.addSession(child, nil)
			continue
		}
		box.Lines = append(box.Lines, sessionLine(child, cmp.Or(child.Item, child.Session)))
		for _, below := range helpersOf(child) {
			g.addSession(below, box)
		}
	}
}

// place stacks each column's boxes, with none above the first box that it comes after.
func (g *Graph) place() {
	slices.SortStableFunc(g.Boxes, func(a, b *Box) int { return a.column - b.column })
	free := map[int]int{}
	for _, box := range g.Boxes {
		box.X = 1 + box.column*(boxWidth+gapX)
		box.Y = max(1, free[box.column])
		if len(box.after) > 0 {
			box.Y = max(box.Y, box.after[0].Y)
		}
		box.Width = boxWidth
		box.Height = len(box.Lines)*lineHeight + 2*padding
		for i := range box.Lines {
			box.Lines[i].Y = (i + 1) * lineHeight
			box.Lines[i].Text = display.OneLine(box.Lines[i].Text, textWidth)
		}
		free[box.column] = box.Y + box.Height + gapY
		g.Width = max(g.Width, box.X+box.Width+1)
		g.Height = max(g.Height, box.Y+box.Height+1)
		for _, earlier := range box.after {
			g.Edges = append(g.Edges, edge(earlier, box))
		}
	}
}

func edge(from, to *Box) string {
	const level = padding + lineHeight/2
	x, y := from.X+from.Width, from.Y+level
	return fmt.Sprintf("M%d %d C%d %[2]d %[3]d %[5]d %[4]d %[5]d H%[6]d", x, y, x+gapX/2, x+gapX, to.Y+level, to.X)
}
