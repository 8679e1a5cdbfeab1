package session

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/policy"
	"github.com/berth/berth/worktree"
)

// maxEventPaths bounds the paths that a checkpoint's event names.
const maxEventPaths = 20

// save stores the session's state and events as one, and then announces them.
func (s *session) save(events ...agent.Event) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.saveLocked(events)
}

// change stores a change to the session's state.
func (s *session) change(edit func(*store.Session)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit(&s.record)
	return s.saveLocked(nil)
}

func (s *session) saveLocked(events []agent.Event) error {
	records, rows := make([]agent.Record, len(events)), make([]store.Event, len(events))
	pending := s.record.Pending
	for i, event := range events {
		records[i] = agent.Record{Session: s.id, Time: time.Now().UTC(), Event: s.client.mask.event(event)}
		var err error
		if rows[i], err = toRow(records[i]); err != nil {
			return err
		}
		s.count(records[i].Event)
	}
	if now := time.Now(); !s.clock.IsZero() {
		s.record.Seconds, s.clock = s.record.Seconds+now.Sub(s.clock).Seconds(), now
	}
	s.record.Answer, s.record.StopDetail = s.client.mask.text(s.record.Answer), s.client.mask.text(s.record.StopDetail)
	if err := s.client.store.Save(&s.record, rows...); err != nil {
		s.record.Pending = pending // a later save that finds room must not drop the task
		return err
	}
	for i := 0; i < len(records) && !s.quiet; i++ {
		s.client.announce(records[i])
	}
	return nil
}

func toRow(record agent.Record) (row store.Event, err error) {
	switch e := record.Event.(type) {
	case agent.Message:
		row.Message, err = json.Marshal(e.Entry)
	case agent.Compression:
		if e.State != nil {
			row.Message, err = json.Marshal(e.State)
		}
	case agent.Reset:
		row.Message = []byte("{}")
	case agent.ToolResult:
		if e.ID != "" { // and not the result of the user's own command
			row.Message, err = json.Marshal(e.Entry)
		}
	}
	row.Type = record.Event.Type()
	if err == nil {
		row.JSON, err = record.MarshalJSON()
	}
	return row, err
}

func (s *session) count(event agent.Event) {
	r := &s.record
	spend := func(more model.Usage) {
		sum := usageOf(*r).Plus(more)
		r.InputTokens, r.OutputTokens, r.CachedTokens, r.Cost = sum.Input, sum.Output, sum.Cached, sum.Cost
	}
	switch e := event.(type) {
	case agent.Approval:
		r.Denied = withDenial(r.Denied, e)
	case agent.Verify:
		r.Verified = &store.Verified{Passed: e.Passed, Attempts: e.Attempt}
	case agent.Saved:
		r.Saved++
	case agent.ChildStarted:
		r.HasChildren = true
	case agent.Checkpoint:
		r.Worked = r.Worked || e.Reason == string(worktree.Work)
		s.filesChanged()
	case agent.Compression:
		spend(e.Usage)
	case agent.LastChance:
		spend(e.Usage)
	case agent.Reset:
		r.Said, r.SaidAt, r.Pending = 0, time.Time{}, ""
	case agent.Message:
		if r.SaidAt = time.Now().UTC(); e.Usage == nil {
			if r.Pending = ""; e.Entry.Origin == "" {
				r.Said++
			}
			return
		}
		spend(*e.Usage)
		if !e.Summary {
			r.Turns++
		}
	}
}

// filesChanged forgets that the session has passed its check, since that was with other files.
func (s *session) filesChanged() {
	if v := s.record.Verified; v != nil && v.Passed {
		s.record.Verified = nil
	}
}

// withDenial keeps the list short, since it is stored again at every step. The events have all of it.
func withDenial(denied []store.Denial, e agent.Approval) []store.Denial {
	const most, longest = 100, 2000
	denial := store.Denial{Command: fmt.Sprintf("%.*s", longest, e.Command), Reason: fmt.Sprintf("%.*s", longest, e.Reason)}
	if e.Decision != policy.Deny || len(denied) == most || slices.Contains(denied, denial) {
		return denied
	}
	return append(slices.Clip(denied), denial)
}

func (s *session) saveCheckpoint(c worktree.Checkpoint) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	event := agent.Checkpoint{
		Number: len(s.checkpoints), Commit: c.Commit, Reason: string(c.Reason),
		Files: len(c.Paths), Paths: append([]string{}, c.Paths[:min(len(c.Paths), maxEventPaths)]...),
	}
	var events []agent.Event
	if c.Reason == worktree.Work {
		events, s.held = s.held, nil
	}
	if State(s.record.State) != Running { // a running one would be seen to have crashed
		s.record.Unpublished = true
	}
	if err := s.saveLocked(append(events, event)); err != nil {
		return err
	}
	if n := len(s.checkpoints); s.showsEdits && (c.Reason == worktree.Work || c.Reason == worktree.Child) && n > 0 {
		s.showEdits(s.checkpoints[n-1].Commit, c.Commit)
	}
	s.checkpoints = append(s.checkpoints, event)
	return nil
}

func (s *session) showEdits(from, to string) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	patch := &capped{room: 256 << 10}
	_ = s.repo.Edits(ctx, patch, from, to) // what there is by then is shown
	s.client.show(s.id, agent.Edits(patch.data))
}
