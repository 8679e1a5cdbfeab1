package session

import (
	"cmp"
	"math"
	"slices"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/ledger"
)

// describe returns what a session's own record says.
func describe(s store.Session) Info {
	info := Info{
		Session: s.ID, State: State(s.State), Answer: s.Answer,
		StopReason: optional(agent.StopReason(s.StopReason)), StopDetail: optional(s.StopDetail),
		Backend: s.Backend, Confined: s.Confined, Network: s.Network,
		Branch: optional(s.Branch), Worktree: optional(s.Worktree), Base: cmp.Or(s.WorkBase, s.Base), Head: s.Head,
		Turns: s.Turns, Usage: ledger.Usage(s),
		LeftOut: []LeftOut{}, ReviewFlags: []ReviewFlag{}, Denied: []Denial{}, Children: []Info{},
		Title: s.Title, Created: s.Created, Model: s.Model, Checkout: s.Checkout, InPlace: s.InPlace, RemoteFolder: s.Project,
		Error: s.Error, Exit: s.ExitCode, Parent: s.Parent, Role: string(s.Role), Step: s.Step, Item: s.Item, Seconds: math.Round(s.Seconds*1000) / 1000,
		Verify: (*Verification)(s.Verified),
	}
	if s.Pipeline != nil {
		info.Pipeline = s.Pipeline.File
	}
	info.setChangedFiles(changedFiles(s.Changed))
	if len(s.BeganWith) > 0 {
		info.BeganWith = changedFiles(s.BeganWith)
	}
	for _, item := range s.LeftOut {
		info.LeftOut = append(info.LeftOut, LeftOut{Path: item.Path, Reason: item.Reason, Copy: item.Copy})
	}
	for _, denial := range s.Denied {
		info.Denied = append(info.Denied, Denial(denial))
	}
	for _, flag := range s.Flags {
		info.ReviewFlags = append(info.ReviewFlags, ReviewFlag{flag.Path, flag.Reason})
	}
	return info
}

func changedFiles(stored []store.Changed) []ChangedFile {
	files := make([]ChangedFile, len(stored))
	for i, file := range stored {
		files[i] = ChangedFile{Path: file.Path, Status: file.Status, Insertions: file.Insertions, Deletions: file.Deletions}
	}
	return files
}

func (i *Info) setChangedFiles(files []ChangedFile) {
	i.ChangedFiles = files
	i.Insertions, i.Deletions = 0, 0
	for _, file := range files {
		i.Insertions += file.Insertions
		i.Deletions += file.Deletions
	}
}

func optional[T ~string](value T) *T {
	if value == "" {
		return nil
	}
	return &value
}

func leftOutItems(items []ledger.LeftOut) []LeftOut {
	described := make([]LeftOut, len(items))
	for i, item := range items {
		described[i] = LeftOut{Path: item.Path, Reason: item.Reason, Copy: item.Copy, Session: item.Child}
	}
	return described
}

// describeTree describes a session with its children. A session waits if one of its children does.
func (c *Client) describeTree(r store.Session) Info {
	// The session's own record is worth having even if its events or its children cannot be read.
	info := describe(r)
	if r.Saved > 0 {
		info.Saved, _ = ledger.Events[agent.Saved](c.book, r)
	}
	if !r.HasChildren {
		return info
	}
	info.LeftOut = leftOutItems(c.book.LeftOut(r))
	below, _ := c.book.Store.Children(r.ID)
	for _, child := range slices.DeleteFunc(below, store.Session.Internal) {
		described := c.describeTree(c.book.Current(child))
		if described.State == Waiting && info.State == Running {
			info.State = Waiting
		}
		info.Children = append(info.Children, described)
	}
	return info
}

// conclusion describes a session that has ended, or the attempt that has taken its place.
func (c *Client) conclusion(record store.Session) Info {
	if record.Winner != "" {
		if winner, err := c.book.Lookup(record.Winner); err == nil {
			record = winner
		}
	}
	info := c.describeTree(record)
	info.Notices = c.book.LastNotices(record)
	return info
}
