package hosted

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/loop"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/acpclient"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/attach"
	"github.com/berth/berth/session/internal/dialogue"
)

// cancelGrace is the time that an agent has to stop when it is asked to.
const cancelGrace = 3 * time.Second

// prompt gives the agent the messages, after those in the inbox, and returns its answer once it has stopped and its files have a checkpoint.
func (w *worker) prompt(ctx context.Context, messages []model.Message) (answer string, err error) {
	if err := w.start(ctx); err != nil {
		return "", err
	}
	turnsBefore, _ := w.meter.counts()
	w.inbox.turnsBefore = turnsBefore
	workBefore := w.env.Ledger().LastWork()
	blocks := w.compose(slices.Concat(w.inbox.take(), messages))
	w.transcript.open(ctx)
	shutGateway := w.meter.open(ctx)

	reason, err := w.exchange(ctx, blocks)

	providerFailure := shutGateway()
	if err != nil {
		_, hasAnswered := errors.AsType[*acpclient.Refusal](err)
		err = w.failure(err)
		if !hasAnswered { // the agent is dead, or does not stop
			w.stop()
		}
	}
	answer, active := w.transcript.shut()
	if err := w.transcript.checkpoint(); err != nil {
		return "", err
	}
	turns, _ := w.meter.counts()
	switch {
	case errors.Is(err, backends.ErrLost):
		return "", err
	case providerFailure != nil && w.process != nil: // some agents then end as if they had answered
		return "", providerFailure
	case err != nil:
		return "", err
	case len(w.inbox.messages) > 0: // Berth has asked the agent to stop
		return answer, nil
	case reason == acp.StopReasonEndTurn && !active && turns == turnsBefore && w.env.Ledger().LastWork() == workBefore:
		return "", w.failure(errors.New("it has stopped without a word, a change or a request to its model"))
	}
	return answer, w.judge(reason)
}

// judge returns an error unless an agent's reason for stopping means that it has answered.
func (w *worker) judge(reason acp.StopReason) error {
	switch reason {
	case acp.StopReasonEndTurn:
		return nil
	case acp.StopReasonMaxTurnRequests:
		return &loop.Limit{Reason: agent.MaxTurns, Text: "The agent's own limit on turns has been reached."}
	case acp.StopReasonMaxTokens:
		return errors.New("the model's answer is cut off at its limit on output")
	case acp.StopReasonRefusal:
		return errors.New("the model has refused to go on")
	default:
		return w.failure(fmt.Errorf("it has stopped unasked, and gives %.100q as its reason", reason))
	}
}

// compose stores the messages, and returns them as one prompt.
func (w *worker) compose(messages []model.Message) []acp.ContentBlock {
	w.noteSession()
	var texts []string
	var pictures []acp.ContentBlock
	for _, message := range messages {
		message.Role = model.User
		w.env.Journal.Emit(agent.Message{Role: model.User, Text: message.Text, Images: message.Images, Entry: message})
		texts = append(texts, w.env.Mask(message.Text))
		for _, image := range message.Images {
			if w.process.can.Images {
				pictures = append(pictures, acp.ImageBlock(base64.StdEncoding.EncodeToString(image.Data), image.Type))
			} else {
				w.env.Journal.Emit(agent.Notice(fmt.Sprintf("%s takes no pictures, so it does not get %s", w.agent.Name(), image)))
			}
		}
	}
	text := strings.Join(texts, "\n\n")
	if strings.HasPrefix(strings.TrimSpace(text), "/") { // agents would take "/logout is broken" for their own command
		text = "The user says: " + text
	}
	if w.briefing != "" {
		text += attach.Preface + w.briefing
		w.briefing = ""
	}
	return append([]acp.ContentBlock{acp.TextBlock(text)}, pictures...)
}

// exchange sends a prompt, and waits for its end. When ctx ends, it asks the agent to stop, and waits only a little longer.
func (w *worker) exchange(ctx context.Context, blocks []acp.ContentBlock) (acp.StopReason, error) {
	session := w.process.session
	waiting, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	defer context.AfterFunc(ctx, func() {
		session.Cancel()
		time.AfterFunc(cancelGrace, giveUp)
	})()
	return session.Prompt(waiting, blocks)
}

// beforeRequest takes the checkpoint of the step that a request follows. If the user has said something meanwhile, it has
// the agent stop there: the protocol takes a message only as a new prompt. An agent that does not stop gets the message once it has answered.
func (w *worker) beforeRequest(ctx context.Context, alone bool) error {
	w.process.client.Renew()
	betweenSteps := w.transcript.awaitResults() && alone
	if err := w.transcript.checkpoint(); err != nil {
		return err
	}
	turns, _ := w.meter.counts()
	mayStop := betweenSteps && turns > w.inbox.turnsBefore
	wasAskedToStop := len(w.inbox.messages) > 0
	if !mayStop || wasAskedToStop || !w.inbox.fill(w.conversation) {
		return nil
	}
	w.process.session.Cancel()
	return backends.Pause(ctx, cancelGrace)
}

// An inbox has what the user has said during a prompt, until the next. It is used between prompts, and by one request at a time during a prompt.
type inbox struct {
	messages []model.Message
	// turnsBefore counts the model's replies before the prompt, whose first request is no place to stop.
	turnsBefore int
}

// fill takes in the user's new messages, and reports whether the inbox has any.
func (i *inbox) fill(c *dialogue.Conversation) bool {
	i.messages = append(i.messages, c.ReadInbox()...)
	return len(i.messages) > 0
}

func (i *inbox) take() (messages []model.Message) {
	messages = i.messages
	i.messages = nil
	return messages
}

// keepUnheard makes what is left in the inbox part of the next turn's task.
func (w *worker) keepUnheard() {
	for _, message := range w.inbox.take() {
		w.env.Ledger().Edit(func(r *store.Session) {
			if !strings.Contains(r.Pending, message.Text) { // a told message is there already
				r.Pending = strings.TrimSpace(r.Pending + "\n\n" + message.Text)
			}
		})
	}
}
