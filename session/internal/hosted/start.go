package hosted

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/loop"
	"github.com/berth/berth/internal/acpclient"
	"github.com/berth/berth/internal/awake"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/dialogue"
)

const (
	// startLimit is the time that an agent has to open its session. Many may start at once on a small machine.
	startLimit = 2 * time.Minute
	// saveLimit bounds the copying of an agent's state.
	saveLimit = 5 * time.Minute
)

// start has the agent's program run in a sandbox that is up, with its conversation, unless that is so already.
func (w *worker) start(ctx context.Context) error {
	if p := w.process; p != nil && p.client.Err() != nil {
		w.env.Ledger().Notify(fmt.Sprintf("%s starts again, since %v", w.agent.Name(), p.explain(p.client.Err(), w.env.Mask)))
		w.stop()
	}
	sandbox, err := w.env.Box.Ready(ctx)
	if err != nil {
		return loop.SandboxFailure{Err: err}
	}
	if w.process != nil {
		return nil
	}
	w.env.Journal.Emit(agent.Waiting{For: "starting " + w.agent.Name(), Limit: startLimit})
	l, err := w.agent.newLaunch(ctx, sandbox, w.meter, w.agent.Profile.Command)
	if err != nil {
		return loop.SandboxFailure{Err: err}
	}
	w.process = startProcess(l, w.transcript.observe)
	ctx, cancel := awake.WithTimeoutCause(ctx, startLimit, fmt.Errorf("it has not opened a session in %s", startLimit))
	defer cancel()
	if err := w.openSession(ctx); err != nil {
		w.process.session = acpclient.Session{}
		err = w.failure(err)
		w.stop()
		return err
	}
	return nil
}

// openSession has the agent go on with its own conversation, or else begin one. It notes what the agent must be told.
func (w *worker) openSession(ctx context.Context) (err error) {
	p, record := w.process, w.env.Record()
	dir := path.Join(w.env.Site.Layout.Workspace, record.Dir)
	if p.can, err = p.client.Initialize(ctx); err != nil {
		return err
	}
	earlier, err := history(w.env)
	if err != nil {
		return loop.SandboxFailure{Err: err}
	}
	if stored := record.Hosted; stored.Session != "" && (p.ownState || stored.Saved > 0) {
		p.session, err = p.client.LoadSession(ctx, p.can, stored.Session, dir)
		if err == nil && !p.ownState {
			w.briefing = recap(earlier[min(stored.Saved, len(earlier)):])
		}
		if _, refused := errors.AsType[*acpclient.Refusal](err); !refused {
			return err
		}
		w.env.Journal.Emit(agent.Notice(fmt.Sprintf("%s gets a recap in place of its own conversation, since %v", w.agent.Name(), err)))
	}
	if p.session, err = p.client.NewSession(ctx, dir); err != nil {
		return err
	}
	if p.can.Titles {
		_ = p.session.SetTitle(ctx, record.Title) // without it, the agent asks its model for a title
	}
	w.briefing = strings.TrimSpace(w.env.Mask(dialogue.DescribePlace(w.env).Note()) + "\n\n" + recap(earlier))
	return nil
}

// noteSession stores the agent's id for its conversation, which is about to have its first message.
func (w *worker) noteSession() {
	w.env.Ledger().Edit(func(r *store.Session) {
		if id := string(w.process.session.ID); id != r.Hosted.Session {
			r.Hosted.Session = id
			r.Hosted.Saved = 0
		}
	})
}

// stop ends the agent's program, and keeps its state.
func (w *worker) stop() {
	if w.process == nil {
		return
	}
	w.process.stop()
	w.saveState()
	w.process = nil
	w.briefing = ""
}

// saveState keeps the state of an agent that has all of the session's messages. Without the state, a later sandbox's agent gets a recap.
func (w *worker) saveState() {
	p := w.process
	if p == nil || p.session.ID == "" || w.briefing != "" || p.sandbox.Lost() {
		return
	}
	ctx, cancel := p.sandbox.WithLimit(context.Background(), saveLimit)
	defer cancel()
	messages, err := history(w.env)
	if err == nil {
		err = w.agent.saveState(ctx, w.env, p.sandbox, len(messages))
	}
	if err != nil {
		w.env.Ledger().Notify(fmt.Sprintf("the state of %s stays only in the sandbox: %v", w.agent.Name(), err))
	}
}
