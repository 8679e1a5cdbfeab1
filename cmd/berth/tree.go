package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/agent"
)

// tree shows a session's children and steps. A terminal has a row for each that
// is at work, redrawn in place. One that has ended gets a line that stays.
type tree struct {
	*progress
	steps    []agent.Step
	children []*branch // those at work
}

type branch struct {
	agent.ChildStarted
	doing string
	depth int
	since time.Time
}

func (t *tree) find(id string) *branch {
	if i := slices.IndexFunc(t.children, func(b *branch) bool { return b.Child == id }); i >= 0 {
		return t.children[i]
	}
	return nil
}

// show reports whether an event is about a child or a step, and so has been dealt with.
func (t *tree) show(record agent.Record) bool {
	from := t.find(record.Session)
	switch e := record.Event.(type) {
	case agent.Step:
		t.step(e)
	case agent.ChildStarted:
		t.add(record.Session, e)
	case agent.ChildFinished:
		if e.Step == "" || e.Item != "" { // else the step's own line follows
			t.lines(childLine(t.screen, e))
		}
		t.children = slices.DeleteFunc(t.children, func(b *branch) bool { return b.Child == e.Child })
	default:
		if from == nil {
			return false
		}
		t.hear(from, record)
	}
	t.setRows(t.rows())
	return true
}

func (t *tree) step(e agent.Step) {
	i := slices.IndexFunc(t.steps, func(s agent.Step) bool { return s.Step == e.Step })
	switch {
	case i < 0:
		t.steps = append(t.steps, e)
	case e.State == "running":
		t.steps[i] = e
	default:
		t.steps = slices.Delete(t.steps, i, i+1)
		t.lines(stepLine(t.screen, e))
	}
}

// add puts a child below its parent's others.
func (t *tree) add(parent string, e agent.ChildStarted) {
	b, at := &branch{ChildStarted: e, doing: "starting", since: time.Now()}, len(t.children)
	if above := t.find(parent); above != nil {
		b.depth, b.Step, at = above.depth+1, above.Step, slices.Index(t.children, above)+1
		for at < len(t.children) && t.children[at].depth > above.depth {
			at++
		}
	}
	t.children = slices.Insert(t.children, at, b)
	if !t.screen.terminal {
		t.lines(childStartLine(t.screen, e))
	}
}

func (t *tree) hear(b *branch, record agent.Record) {
	switch e := record.Event.(type) {
	case agent.ToolCall:
		b.doing = callText(e)
	case agent.Waiting:
		b.doing = cmp.Or(e.For, b.doing)
	case agent.Notice:
		t.note(b.Child + ": " + string(e))
	case agent.ApprovalRequested:
		b.doing = "waiting for approval"
		t.notices(record)
	case agent.Approval:
		t.notices(record)
	}
}

func (t *tree) rows() (rows []row) {
	below := func(step string, indent int) {
		for _, b := range t.children {
			if b.Step == step {
				rows = append(rows, row{indent + b.depth, b.Child + "  " + oneLine(cmp.Or(b.Item, b.Title), 32) + "  " + b.doing, b.since})
			}
		}
	}
	below("", 0)
	for _, step := range t.steps {
		state := "waiting"
		if slices.ContainsFunc(t.children, func(b *branch) bool { return b.Step == step.Step }) {
			state = "running"
		}
		rows = append(rows, row{text: step.Step + "  " + state})
		below(step.Step, 1)
	}
	return rows
}

func placeOf(step, item string) string {
	if item != "" {
		return step + " [" + oneLine(item, 40) + "] "
	}
	return strings.TrimLeft(step+" ", " ")
}

func childStartLine(s *screen, e agent.ChildStarted) string {
	return fmt.Sprintf("%s %s%s: %s\n", s.style(cyan, "+"), placeOf(e.Step, e.Item), e.Child, oneLine(e.Title, 80))
}

func childLine(s *screen, e agent.ChildFinished) string {
	mark, text := s.style(green, "✓"), endings[e.StopReason].words
	if e.StopReason != agent.Completed || len(e.Conflicts) > 0 {
		mark = s.style(red, "✗")
	}
	switch {
	case len(e.Conflicts) > 0:
		text += ", but conflicts in " + strings.Join(e.Conflicts, ", ")
	case e.Files > 0 && e.Step == "" && e.Merged:
		text += ", " + plural(e.Files, "file") + " merged"
	case e.Files > 0:
		text += ", " + plural(e.Files, "file")
	}
	if e.StopDetail != "" {
		text += ": " + e.StopDetail
	}
	name := placeOf(e.Step, e.Item) + e.Child
	return fmt.Sprintf("  %s %s %s\n", mark, name, s.style(dim, oneLine(text, max(40, s.columns()-6-len(name)))))
}

var stepMarks = map[string][2]string{"finished": {green, "✓"}, "failed": {red, "✗"}, "skipped": {yellow, "-"}}

func stepLine(s *screen, e agent.Step) string {
	mark, ended := stepMarks[e.State]
	if !ended {
		return ""
	}
	text := e.State
	if e.Reason != "" {
		text += ": " + oneLine(e.Reason, 200)
	}
	return fmt.Sprintf("%s %s %s\n", s.style(mark[0], mark[1]), s.style(bold, e.Step), s.style(dim, text))
}
