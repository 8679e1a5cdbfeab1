package acpserver

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/coder/acp-go-sdk"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/markdown"
	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/policy"
	"github.com/berth/berth/session"
)

// width is the number of columns for which package view cuts its long texts.
const width = 100

// A thread shows one session's events in the editor.
type thread struct {
	ctx    context.Context
	editor *acp.AgentSideConnection
	folder folder
	// cancelPrompt is nil between prompts.
	cancelPrompt atomic.Pointer[context.CancelFunc]
	// undecided has, by session, the call of a request that the gate has yet to decide.
	undecided sync.Map

	mu     sync.Mutex
	client *session.Client
	// id is the editor's name for the session, and own is the session's full id.
	id  acp.SessionId
	own string
	// held has the notices from before the first prompt, when the editor has no place for them.
	held     []agent.Record
	released bool
	calls    calls
	// reply is the message that the model is streaming, if any.
	reply *acp.MessageId
}

func (t *thread) begin(client *session.Client, id acp.SessionId, own string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.client = client
	t.id = id
	t.own = own
}

// release shows what has been held back.
func (t *thread) release() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.released = true
	for _, record := range t.held {
		t.show(record, nil)
	}
	t.held = nil
}

// observe is [session.Options.Observe].
func (t *thread) observe(record agent.Record) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.released {
		t.held = append(t.held, record)
	} else {
		t.show(record, nil)
	}
}

// showStored shows an event of an earlier turn. Unlike in a live turn, the editor has seen neither side's words.
func (t *thread) showStored(record agent.Record, review *session.Review) {
	t.mu.Lock()
	defer t.mu.Unlock()
	message, isMessage := record.Event.(agent.Message)
	switch {
	case !isMessage:
		t.show(record, review)
	case message.Text == "" || message.Role == model.User && strings.HasPrefix(message.Text, "[Berth]"):
	case message.Role == model.User:
		typed, _, _ := strings.Cut(message.Text, "\n\n[Berth] ") // the rest is Berth's, such as the files that were mentioned
		update := acp.UpdateUserMessageText(typed)
		update.UserMessageChunk.MessageId = newMessageID()
		t.send(update)
	default:
		t.say(message.Text)
	}
}

// endTurn leaves no call or reply open.
func (t *thread) endTurn() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reply = nil
	for _, update := range t.calls.abandon() {
		t.send(update)
	}
}

// show leaves out a child's events, apart from its notices and the ends of its requests. Without a review, it opens one when it needs diffs.
func (t *thread) show(record agent.Record, review *session.Review) {
	if approval, isDecision := record.Event.(agent.Approval); isDecision {
		if id, found := t.undecided.LoadAndDelete(record.Session); found {
			t.send(acp.UpdateToolCall(id.(acp.ToolCallId), acp.WithUpdateStatus(statusOf(approval.Decision == policy.Allow))))
		}
	}
	if _, isNotice := record.Event.(agent.Notice); record.Session != t.own && !isNotice {
		return
	}
	switch e := record.Event.(type) {
	case agent.Text:
		t.reply = cmp.Or(t.reply, newMessageID())
		t.sayIn(t.reply, string(e))
	case agent.Message:
		t.reply = nil
	case agent.ModelRetry, agent.ModelFallback, agent.ReplyDiscarded:
		rows := view.Rows{view.Event(record, width)}
		if t.reply != nil { // the protocol cannot take words back
			rows = append(rows, view.Remark("the reply above does not count"))
		}
		t.reply = nil
		t.report(rows)
	case agent.ToolCall:
		t.send(t.calls.start(e))
	case agent.ToolResult:
		t.send(t.calls.finish(e))
	case agent.Checkpoint:
		if e.Reason == "work" || e.Reason == "child" {
			t.send(t.calls.attach(e, t.diffs(review, e.Number)))
		}
	case agent.Verify:
		t.send(t.calls.verdict("check: "+e.Command, e.Output, e.Passed))
	case agent.Hook:
		t.send(t.calls.verdict("hook: "+e.Name, e.Output, e.Passed))
	case agent.Notice, agent.Saved, agent.Approval, agent.Guardrail, agent.ChildStarted, agent.ChildFinished, agent.Attached:
		t.report(view.Rows{view.Event(record, width)})
	}
}

func (t *thread) diffs(review *session.Review, checkpoint int) []acp.ToolCallContent {
	if review == nil {
		var err error
		if review, err = t.client.Review(t.ctx, t.own); err != nil {
			return nil
		}
		defer review.Close()
	}
	return diffsOf(t.ctx, review, checkpoint, t.folder)
}

// send drops an update for an editor that has gone. The session has stored all that matters.
func (t *thread) send(update acp.SessionUpdate) {
	_ = t.editor.SessionUpdate(t.ctx, acp.SessionNotification{SessionId: t.id, Update: update})
}

func newMessageID() *acp.MessageId { return new(acp.MessageId(rand.Text())) }

// say shows a whole message, and sayIn a piece of one.
func (t *thread) say(text string) { t.sayIn(newMessageID(), text) }

func (t *thread) sayIn(id *acp.MessageId, text string) {
	update := acp.UpdateAgentMessageText(text)
	update.AgentMessageChunk.MessageId = id
	t.send(update)
}

// report shows Berth's own words.
func (t *thread) report(rows view.Rows) {
	if text := plain(rows); strings.TrimSpace(text) != "" {
		t.say(fenced("", text))
	}
}

func plain(rows view.Rows) string {
	var text strings.Builder
	for _, row := range rows {
		for _, span := range row {
			text.WriteString(span.Text)
		}
		text.WriteString("\n")
	}
	return text.String()
}

// fenced returns a block of code that stands apart from the text around it, since an editor may join messages.
func fenced(language, text string) string { return "\n\n" + markdown.Fence(language, text) + "\n\n" }
