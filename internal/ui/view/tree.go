package view

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/ui/display"
)

// A Tree follows the events of a run, and knows which children and pipeline steps are at work.
// The zero value is an empty tree.
type Tree struct {
	steps []string
	// children are in the order of display: each child comes before its own children.
	children []*child
}

type child struct {
	agent.ChildStarted
	doing string
	depth int
	since time.Time
}

// An Activity is one line of a [Tree]. A non-zero time says when its work began.
type Activity struct {
	Depth int
	Text  string
	Since time.Time
}

// Update applies an event, and reports whether the event is about a child or a step.
func (t *Tree) Update(record agent.Record) bool {
	switch e := record.Event.(type) {
	case agent.Step:
		if i := slices.Index(t.steps, e.Step); i < 0 {
			t.steps = append(t.steps, e.Step)
		} else if e.State != "running" {
			t.steps = slices.Delete(t.steps, i, i+1)
		}
	case agent.ChildStarted:
		t.add(record.Session, e)
	case agent.ChildFinished:
		t.children = slices.DeleteFunc(t.children, func(c *child) bool { return c.Child == e.Child })
	default:
		i := t.index(record.Session)
		if i < 0 {
			return false
		}
		t.children[i].observe(e)
	}
	return true
}

func (t *Tree) index(id string) int {
	return slices.IndexFunc(t.children, func(c *child) bool { return c.Child == id })
}

// add puts a new child below the other children of its parent.
func (t *Tree) add(parentID string, e agent.ChildStarted) {
	added := &child{ChildStarted: e, doing: "starting", since: time.Now()}
	at := len(t.children)
	if i := t.index(parentID); i >= 0 {
		parent := t.children[i]
		added.depth = parent.depth + 1
		added.Step = parent.Step
		for at = i + 1; at < len(t.children) && t.children[at].depth > parent.depth; {
			at++
		}
	}
	t.children = slices.Insert(t.children, at, added)
}

func (c *child) observe(event agent.Event) {
	switch e := event.(type) {
	case agent.ToolCall:
		c.doing = CallSummary(e)
	case agent.Waiting:
		c.doing = cmp.Or(e.For, c.doing)
	case agent.ApprovalRequested:
		c.doing = "waiting for approval"
	}
}

// Activities returns the children that belong to no step, and then each step with its children. Their texts are not inert.
func (t *Tree) Activities() []Activity {
	all := t.childrenOf("", 0)
	for _, step := range t.steps {
		children, state := t.childrenOf(step, 1), "waiting"
		if len(children) > 0 {
			state = "running"
		}
		all = slices.Concat(all, []Activity{{Text: step + "  " + state}}, children)
	}
	return all
}

func (t *Tree) childrenOf(step string, depth int) (activities []Activity) {
	for _, c := range t.children {
		if c.Step == step {
			text := c.Child + "  " + display.OneLine(cmp.Or(c.Item, c.Title), 32) + "  " + c.doing
			activities = append(activities, Activity{Depth: depth + c.depth, Text: text, Since: c.since})
		}
	}
	return activities
}

// stepPrefix names a child's place in a pipeline, with a space behind it. It is empty outside a pipeline.
func stepPrefix(step, item string) string {
	if item != "" {
		return step + " [" + display.OneLine(item, 40) + "] "
	}
	return strings.TrimLeft(step+" ", " ")
}

func childEnd(e agent.ChildFinished, width int) Row {
	mark, text := Good.Text("✓"), endings[e.StopReason].Text
	if e.StopReason != agent.Completed || len(e.Conflicts) > 0 {
		mark = Bad.Text("✗")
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
	name := stepPrefix(e.Step, e.Item) + e.Child
	return Row{Plain.Text("  "), mark, Plain.Textf(" %s ", name), Faint.Text(display.OneLine(text, max(40, width-6-len(name))))}
}

var stepMarks = map[string]Span{"finished": {Good, "✓"}, "failed": {Bad, "✗"}, "skipped": {Warning, "-"}}

// stepEnd returns nil for a step that has not ended.
func stepEnd(e agent.Step) Row {
	mark, ended := stepMarks[e.State]
	if !ended {
		return nil
	}
	outcome := Faint.Textf("%s", e.State)
	if e.Reason != "" {
		outcome.Text += ": " + display.OneLine(e.Reason, 200)
	}
	return Row{mark, Plain.Text(" "), Strong.Text(e.Step), Plain.Text(" "), outcome}
}
