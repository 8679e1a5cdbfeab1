package agent

import (
	"context"
	"fmt"
	"strings"

	"github.com/berth/berth/agent/compress"
)

func (a *Agent) restore(state compress.State) {
	event := Compression{Outcome: string(compress.Restored), Before: a.Conversation.Tokens(), State: &state}
	a.Conversation.Restore(state)
	event.After = a.Conversation.Tokens()
	a.Journal.Emit(event)
}

// Compress has the conversation summarised now. It reports false if that has no steps to summarise.
func (a *Agent) Compress(ctx context.Context) bool {
	a.answerOpenCalls(unknownOutcome)
	defer a.Journal.Emit(Waiting{})
	tried := false
	_, _ = a.compress(ctx, a.Routes[0], func(ctx context.Context, target compress.Target) (*compress.Report, error) { // its event has the error
		r, err := a.Conversation.Force(ctx, target)
		tried = r != nil
		return r, err
	})
	return tried
}

func (a *Agent) fit(ctx context.Context, route Route) (changed bool, err error) {
	return a.compress(ctx, route, a.Conversation.Fit)
}

func (a *Agent) compress(ctx context.Context, route Route, how func(context.Context, compress.Target) (*compress.Report, error)) (changed bool, err error) {
	s := route.Summariser
	r, err := how(ctx, compress.Target{
		Window: route.Window, Summariser: s, Records: a.records, Before: func() { a.lastChance(ctx, route) },
		Alive: a.pulse(Waiting{For: "compressing: the summariser is answering", Silent: "compressing: waiting for more from the summariser", Limit: s.Silence}),
		Waiting: func(part, parts int) {
			what := "compressing: waiting for the summariser"
			if parts > 1 {
				what += fmt.Sprintf(", part %d of %d", part, parts)
			}
			a.Journal.Emit(Waiting{For: what, Limit: s.Silence})
		},
	})
	if r == nil {
		return false, err
	}
	event := Compression{Outcome: string(r.Outcome), Before: r.Before, After: r.After, Trigger: r.Trigger, Window: r.Window, Summariser: s.Name, State: r.State}
	if r.Err != nil {
		event.Error = r.Err.Error()
	}
	for _, usage := range r.Usage {
		a.Budget.Spend(&usage, false)
		event.Usage = event.Usage.Plus(usage)
	}
	a.Journal.Emit(event)
	if r.CutSaid {
		a.Journal.Emit(Notice("your own messages do not all fit the window, so the model gets some with their middle cut; long material belongs in a file"))
	}
	return r.State != nil, err
}

// records returns what is known of the work without asking any model.
func (a *Agent) records() string {
	var text strings.Builder
	if plan := a.Tools.Plan(); plan != "" {
		text.WriteString("## The todo list\n" + plan + "\n")
	}
	if a.Journal.Settle() != nil { // the next call reports that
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
