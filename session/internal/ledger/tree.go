package ledger

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/store"
)

// Descendants returns all sessions below a session. Each comes after its own descendants.
func (b *Book) Descendants(id string) ([]store.Session, error) {
	children, err := b.Store.Children(id)
	if err != nil {
		return nil, err
	}
	return b.WithDescendants(children...)
}

// WithDescendants puts each session's descendants before it.
func (b *Book) WithDescendants(records ...store.Session) (all []store.Session, err error) {
	for _, record := range records {
		if record.HasChildren && err == nil {
			var below []store.Session
			below, err = b.Descendants(record.ID)
			all = append(all, below...)
		}
		all = append(all, record)
	}
	return all, err
}

// Usage returns the tokens and the cost of one session's own requests.
func Usage(record store.Session) model.Usage {
	return model.Usage{Input: record.InputTokens, Output: record.OutputTokens, Cached: record.CachedTokens, Cost: record.Cost}
}

// TotalUsage adds up the usage of a session and its descendants. Beside an error, it has at least the session's own.
func (b *Book) TotalUsage(record store.Session) (total model.Usage, err error) {
	all, err := b.WithDescendants(record)
	for _, member := range all {
		total = total.Plus(Usage(member))
	}
	return total, err
}

// FinishedChildren returns the event that has ended each of a session's children, by the child's id.
func (b *Book) FinishedChildren(record store.Session) (map[string]agent.ChildFinished, error) {
	events, err := Events[agent.ChildFinished](b, record)
	finished := map[string]agent.ChildFinished{}
	for _, event := range events {
		finished[event.Child] = event
	}
	return finished, err
}

// LeftOut is work that is on no branch.
type LeftOut struct {
	store.LeftOut
	// Child is the subagent or the step whose work it is. It is empty for the session's own.
	Child string
}

// LeftOut returns the left-out work of a session, its subagents and its steps.
func (b *Book) LeftOut(record store.Session) (items []LeftOut) {
	for _, item := range record.LeftOut {
		items = append(items, LeftOut{LeftOut: item})
	}
	if !record.HasChildren {
		return items
	}
	children, _ := b.Store.Children(record.ID) // the session's own list is worth having without theirs
	for _, child := range children {
		if !child.Internal() && child.Role != store.Attempt && child.Role != store.Contest {
			items = append(items, OfChild(child.ID, b.LeftOut(child))...)
		}
	}
	return items
}

// OfChild returns a child's left-out work as its parent lists it.
func OfChild(id string, items []LeftOut) []LeftOut {
	items = slices.Clone(items)
	for i := range items {
		items[i].Child = cmp.Or(items[i].Child, id)
	}
	return items
}

// NameSome quotes the paths of the first few items and counts the others, for a sentence.
func NameSome(items []LeftOut) string {
	const most = 3
	var names []string
	for _, item := range items[:min(len(items), most)] {
		names = append(names, strconv.Quote(item.Path))
	}
	text := strings.Join(names, ", ")
	if len(items) > most {
		text += fmt.Sprintf(" and %d more", len(items)-most)
	}
	return text
}
