package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/berth/berth/agent/loop"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/internal/config/provider"
	"github.com/berth/berth/session/internal/models"
)

const (
	// replyLimit bounds a probe. A local server gets localReplyLimit, since it may have to load its model first.
	replyLimit      = time.Minute
	localReplyLimit = 5 * time.Minute
	// leastWindow leaves room for some work beside the prompt and the tools.
	leastWindow = 16_000
)

// A Probe is the outcome of one request that has the shape of a session's first request.
type Probe struct {
	// Warnings say what a session would have to put up with.
	Warnings []string
	// Window is the window that the server has loaded the model with, if the reply shows that.
	Window int
}

// Try sends an endpoint a session's prompt, tools and parameters, and asks for one word. No tool is run.
func Try(ctx context.Context, e provider.Endpoint) (probe Probe, err error) {
	limit := replyLimit
	if e.Local {
		limit = localReplyLimit
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("%s gave no answer in %s", e.Model, limit))
	defer cancel()
	opened := models.Open(e)
	request := model.Request{
		System:   loop.Place{Workspace: "/workspace", Dir: "/workspace"}.Prompt(),
		Tools:    tools.New(tools.Options{Toolsets: []string{"terminal", "file", "todo"}}).Describe(),
		Messages: []model.Message{{Role: model.User, Text: "This is a test of the connection. Call no tool, and answer with the one word: ready"}},
		CacheKey: "berth-doctor",
		OnNotice: func(text string) { probe.Warnings = append(probe.Warnings, text) },
	}
	reply, err := opened.Complete(ctx, request)
	if failure, ok := errors.AsType[*model.Error](err); ok && failure.Kind == model.NoAnswer { // a session would nudge the model too
		probe.Warnings = append(probe.Warnings, "it had to be asked twice: "+failure.Message)
		request.Messages = append(request.Messages, model.Message{Role: model.User, Text: loop.Nudge, Origin: model.FromBerth})
		reply, err = opened.Complete(ctx, request)
	}
	if err != nil {
		return probe, cmp.Or(context.Cause(ctx), err)
	}
	probe.Window = reply.Window
	if probe.Window > 0 && probe.Window < leastWindow {
		probe.Warnings = append(probe.Warnings, fmt.Sprintf("the server runs %s with a window of %d tokens, which is too small for most work; "+
			"for Ollama, start it with OLLAMA_CONTEXT_LENGTH=32768 or more", e.Model, probe.Window))
	}
	return probe, nil
}
