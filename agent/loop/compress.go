package loop

import (
	"context"
	"fmt"
	"strings"

	"github.com/berth/berth/agent"

	"github.com/berth/berth/agent/compress"
)

// restore undoes a compression.
func (a *Agent) restore(state compress.State) {
	event := agent.Compression{Outcome: string(compress.Restored), Before: a.Conversation.Tokens(), State: &state}
	a.Conversation.Restore(state)
	event.After = a.Conversation.Tokens()
	a.Journal.Emit(event)
}

// Compress summarises the conversation now. It reports false if the conversation has no steps to summarise.
func (a *Agent) Compress(ctx context.Context) bool {
	a.answerOpenCalls(unknownOutcome)
	defer a.Journal.Emit(agent.Waiting{})
	report, _ := a.compress(ctx, a.Routes[0], a.Conversation.Force) // the event reports any error
	return report != nil
}

// boundImages drops old pictures if the conversation has too many for a request.
func (a *Agent) boundImages(ctx context.Context) {
	_, _ = a.compress(ctx, a.Routes[0], a.Conversation.BoundImages) // it never fails
}

// compress shortens the conversation in the given way, and emits what came of it.
func (a *Agent) compress(ctx context.Context, route Route, how func(context.Context, compress.Target) (*compress.Report, error)) (*compress.Report, error) {
	s := route.Summariser
	r, err := how(ctx, compress.Target{
		Window: route.Window, Summariser: s, Records: a.knownFacts, Before: func() { a.lastChance(ctx, route) },
		Alive: a.heartbeat(agent.Waiting{For: "compressing: the summariser is answering", Silent: "compressing: waiting for more from the summariser", Limit: s.Silence}),
		Waiting: func(part, parts int) {
			what := "compressing: waiting for the summariser"
			if parts > 1 {
				what += fmt.Sprintf(", part %d of %d", part, parts)
			}
			a.Journal.Emit(agent.Waiting{For: what, Limit: s.Silence})
		},
	})
	if r == nil {
		return nil, err
	}
	event := agent.Compression{Outcome: string(r.Outcome), Before: r.Before, After: r.After, Trigger: r.Trigger, Window: r.Window, Summariser: s.Name, State: r.State}
	if r.Err != nil {
		event.Error = r.Err.Error()
	}
	for _, usage := range r.Usage {
		a.Budget.Spend(&usage, false)
		event.Usage = event.Usage.Plus(usage)
	}
	a.Journal.Emit(event)
	if r.CutSaid {
		a.Journal.Emit(agent.Notice("your own messages do not all fit the window, so the model gets some with their middle cut; long material belongs in a file"))
	}
	if len(r.LostImages) > 0 {
		a.Journal.Emit(agent.Notice("to make room, the model no longer gets these pictures of yours: " + strings.Join(r.LostImages, ", ")))
	}
	return r, err
}

// knownFacts returns what Berth knows of the work without asking a model: the todo list, the guidance that was read, and the changed files.
func (a *Agent) knownFacts() string {
	var text strings.Builder
	if plan := a.Tools.Plan(); plan != "" {
		text.WriteString("## The todo list\n" + plan + "\n")
	}
	if guidance := a.Tools.Guidance(); guidance != "" {
		text.WriteString("## Guidance that was read, and still holds\n" + guidance + "\n")
	}
	if a.Journal.Settle() != nil { // the next tool call reports the failure
		return text.String()
	}
	const most = 200
	if files := a.Workspace.Changed(); len(files) > 0 {
		text.WriteString("## Files changed in this session\n" + strings.Join(files[:min(len(files), most)], "\n") + "\n")
		if len(files) > most {
			fmt.Fprintf(&text, "and %d more\n", len(files)-most)
		}
	}
	return text.String()
}
