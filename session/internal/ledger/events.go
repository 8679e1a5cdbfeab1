package ledger

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/compress"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/policy"
	"github.com/berth/berth/worktree"
)

// ByUnattended is the decider of an approval that was denied because nobody was there to ask.
const ByUnattended = "unattended"

// longWait is the shortest pause before a retry for which a session counts as waiting.
const longWait = 10 * time.Second

// WaitsForModel reports whether a running session is waiting out an outage or a rate limit. A try between two pauses is part of the wait.
func WaitsForModel(r store.Session) bool { return time.Since(r.RetryAt) < longWait }

// toRow returns an event as it is stored, with what it adds to the conversation.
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
		if e.Entry.Role != "" { // and not the result of the user's own command, or of a hosted agent's call
			row.Message, err = json.Marshal(e.Entry)
		}
	}
	row.Type = record.Event.Type()
	if err == nil {
		row.JSON, err = record.MarshalJSON()
	}
	return row, err
}

// apply brings a record's counts and summaries up to date with an event.
func apply(r *store.Session, event agent.Event) {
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
		ForgetPass(r)
	case agent.Compression:
		spend(r, e.Usage)
	case agent.LastChance:
		spend(r, e.Usage)
	case agent.ReplyDiscarded:
		spend(r, e.Usage)
	case agent.ModelRequest:
		spend(r, e.Usage)
		if !e.Failed {
			r.RetryAt = time.Time{}
			r.Turns++
		}
	case agent.SessionStarted:
		r.RetryAt = time.Time{}
	case agent.ModelRetry:
		if wait := time.Duration(e.WaitSeconds * float64(time.Second)); wait >= longWait {
			r.RetryAt = time.Now().UTC().Add(wait)
		}
	case agent.Reset:
		r.Said = 0
		r.SaidAt = time.Time{}
		r.Pending = ""
		r.PendingImages = nil
	case agent.Message:
		applyMessage(r, e)
	}
}

func applyMessage(r *store.Session, message agent.Message) {
	r.SaidAt = time.Now().UTC()
	r.RetryAt = time.Time{}
	if message.Usage != nil {
		spend(r, *message.Usage)
		if !message.Summary {
			r.Turns++
		}
	}
	if message.Role == model.Assistant {
		return
	}
	r.Pending = ""
	r.PendingImages = nil
	if fromUser := message.Entry.Origin == ""; fromUser {
		r.Said++
	}
}

func spend(r *store.Session, more model.Usage) {
	sum := Usage(*r).Plus(more)
	r.InputTokens = sum.Input
	r.OutputTokens = sum.Output
	r.CachedTokens = sum.Cached
	r.Cost = sum.Cost
}

// ForgetPass is for a session whose files have changed. Its check has passed on other files.
func ForgetPass(r *store.Session) {
	if r.Passed() {
		r.Verified = nil
	}
}

// withDenial adds a denial to a list that it keeps short, since the record is stored at every step. The events have every denial.
func withDenial(denied []store.Denial, e agent.Approval) []store.Denial {
	const most, longest = 100, 2000
	denial := store.Denial{Command: fmt.Sprintf("%.*s", longest, e.Command), Reason: fmt.Sprintf("%.*s", longest, e.Reason), Unattended: e.By == ByUnattended}
	if e.Decision != policy.Deny || len(denied) == most || slices.Contains(denied, denial) {
		return denied
	}
	return append(slices.Clip(denied), denial)
}

// Conversation visits a session's stored messages, in order. A compression or a reset replaces all messages before it with a state.
// Only the pictures that are in the conversation at the end have their data.
func (b *Book) Conversation(record store.Session, add func(model.Message), restore func(compress.State)) error {
	// state and messages wait until it is known whether a later state replaces them.
	var state *compress.State
	var messages []model.Message
	visit := func() {
		if state != nil {
			restore(*state)
		}
		for _, message := range messages {
			add(message)
		}
	}
	err := b.Store.Conversation(&record, agent.Compression{}.Type(), agent.Reset{}.Type(), func(text []byte, replaces bool) error {
		if replaces {
			visit()
			state, messages = new(compress.State), nil
			return json.Unmarshal(text, state)
		}
		messages = append(messages, model.Message{})
		return json.Unmarshal(text, &messages[len(messages)-1])
	})
	if err != nil {
		return err
	}
	last := messages
	if state != nil {
		last = slices.Concat(state.Messages, messages)
	}
	for _, message := range last {
		b.loadImages(record.ID, message.Images)
	}
	visit()
	return nil
}
