package detach

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/box"
	"github.com/berth/berth/session/internal/children"
	"github.com/berth/berth/session/internal/detach/protocol"
	"github.com/berth/berth/session/internal/site"
	"github.com/berth/berth/session/internal/usage"
	"github.com/berth/berth/session/internal/work"
)

// A Departure is a command whose turns are to run on a host.
type Departure struct {
	// Sessions are drafted or, if Resumed, taken. [Hosts.Send] closes them.
	Sessions []*work.Session
	Resumed  bool
	Work     protocol.Work
	// IsContest says that the one session makes attempts.
	IsContest bool
	// Team returns the agents that would work with some settings.
	Team func(*config.Config) ([]children.Agent, error)
}

// A sender hands one departure over.
type sender struct {
	Departure
	hosts *Hosts
	// first stands for all sessions, which differ only in their ids, tasks and bases.
	first *work.Session
	site  *site.Site
	host  backends.Host
	link  *link
	job   protocol.Job
	// pinned is for [store.Session.Pinned].
	pinned []string
	// agents is for [store.Detached.Agents].
	agents []string
	// stored says that the sessions are stored as away.
	stored bool
}

// Send starts the sessions on the host of the ssh backend, and stores them as away.
// After an error nothing was started, unless the error says that this is not known.
func (h *Hosts) Send(ctx context.Context, d Departure) error {
	h.mayAsk.Store(true)
	s := &sender{Departure: d, hosts: h, first: d.Sessions[0], job: protocol.Job{Turn: rand.Text(), Work: d.Work, Resumed: d.Resumed}}
	err := s.send(ctx)
	h.book().Show("", agent.Waiting{Sandbox: true})
	if s.site != nil {
		_ = s.site.Close() // no work depends on it
	}
	for _, session := range d.Sessions {
		if !s.stored && !d.Resumed {
			session.Abandon()
			continue
		}
		session.Ledger.ReleaseNotices(false)
		err = errors.Join(err, session.Close())
	}
	return err
}

func (s *sender) send(ctx context.Context) (err error) {
	if err := cmp.Or(s.checkSession(), s.checkBackend()); err != nil {
		return err
	}
	if err := s.plan(ctx); err != nil {
		return err
	}
	team, err := s.packSettings()
	if err != nil {
		return err
	}
	if err := s.packSessions(ctx); err != nil {
		return err
	}
	if err := s.packCheckout(ctx); err != nil {
		return err
	}
	s.job.Notices = s.whatStays(ctx, team)
	if s.link, err = s.hosts.connect(ctx, s.host, true); err != nil {
		return err
	}
	s.hosts.remoteOf(s.place()).adopt(s.link)
	if err := s.sendAgents(ctx, team); err != nil {
		return err
	}
	if err := s.sendHistory(ctx); err != nil {
		return err
	}
	return s.start(ctx)
}

func (s *sender) checkSession() error {
	switch r := s.first.Record(); {
	case r.Private:
		return usage.Errorf("--detach needs a git repository").Hint("run `git init`, and commit your files")
	case r.Location() != store.InWorktree:
		return usage.Errorf("with worktree: false there is no copy of the files that could go to the host").Hint("add --worktree")
	case s.first.Repo.IsPartial():
		return usage.Errorf("this is a partial clone, whose missing files the host could not fetch").Hint("use a whole or a shallow clone, or --bg in place of --detach")
	}
	return nil
}

func (s *sender) checkBackend() error {
	settings, err := s.hosts.planner.SettingsFor(s.first.Record())
	switch {
	case err != nil:
		return usage.Wrap(err)
	case settings.Backend.HostKey == "":
		return usage.Errorf("--detach moves the run to an SSH host, and the backend is %s", settings.Terminal.Backend).
			Hint("add --backend ssh, or use --bg to go on in the background of this machine")
	case settings.Delegation.Backend != "" && settings.Delegation.Backend != settings.Terminal.Backend:
		return usage.Errorf("a detached run has only its host, and delegation.backend is %s", settings.Delegation.Backend).Hint("add --set delegation.backend=ssh")
	}
	return nil
}

// plan logs in, and refuses a host on which commands could read the keys in Berth's memory.
func (s *sender) plan(ctx context.Context) (err error) {
	if s.site, err = s.hosts.planner.Plan(ctx, box.SiteRequest(s.first)); err != nil {
		return err
	}
	s.host = s.site.Backend.(backends.Host)
	if !s.site.Layout.Confined {
		return usage.Errorf("commands are not confined on %s, so they could read the keys that a detached run needs there", s.host.Name()).
			Hint("`berth doctor --backend ssh` says why; --bg keeps the keys on this machine")
	}
	if r := s.first.Record(); r.Pipeline != nil && r.HasChildren && (r.Detached == nil || !r.Detached.Sandbox.Is(s.place().Sandbox)) {
		return usage.Errorf("the steps of the pipeline %s are not on %s", r.ID, s.host.Name()).Hint("resume it where it has begun")
	}
	return nil
}

// place says where the sessions go.
func (s *sender) place() *store.Detached {
	planned := s.site.Record
	return &store.Detached{Sandbox: planned.Sandboxes[len(planned.Sandboxes)-1], Host: s.host.Name()}
}

func (s *sender) sendAgents(ctx context.Context, team []children.Agent) error {
	for _, a := range team {
		if a.Profile == nil {
			continue
		}
		bundle, err := a.Profile.Programs(s.site)
		if err == nil && bundle != nil {
			err = s.host.Deliver(ctx, *bundle)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// start stores the sessions as away first, so that no run can be on the host without this machine knowing of it.
func (s *sender) start(ctx context.Context) error {
	before := s.first.Record()
	for i, session := range s.Sessions {
		if err := s.storeAsAway(session, i); err != nil {
			return errors.Join(err, s.takeBack(before, i))
		}
	}
	if err := s.hosts.book().Store.Sync(); err != nil {
		return errors.Join(err, s.takeBack(before, len(s.Sessions)))
	}
	s.hosts.book().Show("", agent.Waiting{For: "starting on " + s.host.Name(), Sandbox: true})
	err := s.link.call(ctx, protocol.PathStart, s.job, nil)
	if err != nil && !backends.Unavailable(err) {
		return errors.Join(err, s.takeBack(before, len(s.Sessions)))
	}
	s.stored = true
	if err != nil {
		return hint.Errorf("it is not known whether %s has begun: %w", before.ID, err).Hint("`berth show %s` finds out", before.ID)
	}
	if earlier := before.Detached; earlier != nil && !earlier.Sandbox.Is(s.place().Sandbox) {
		if err := s.hosts.Remove(ctx, before); err != nil {
			s.first.Ledger.Notify(fmt.Sprintf("the session's earlier files are still on %s: %s", earlier.Host, hint.Cause(err)))
		}
	}
	return nil
}

func (s *sender) storeAsAway(session *work.Session, index int) error {
	place, planned := s.place(), s.site.Record
	place.Turn = s.job.Turn
	place.Sent = time.Now().UTC()
	place.Away = true
	place.Fetched = len(s.job.Sessions[index].Events)
	place.Checkpoint = lastCommit(session)
	place.Agents = s.agents
	session.Ledger.Edit(func(r *store.Session) {
		r.BeginTurn()
		r.Detached = place
		r.Backend = planned.Backend
		r.Confined = planned.Confined
		r.Network = planned.Network
		r.Terminal = planned.Terminal
		r.Hosted = store.Hosted{} // the agent's conversation goes on there
		if s.Work.Line == "" {
			r.Answer = ""
		}
		if s.Work.Pipeline != nil {
			r.Pipeline = &store.Pipeline{File: s.Work.Pipeline.File, Inputs: maps.Clone(s.Work.Pipeline.Inputs)}
			maps.DeleteFunc(r.Pipeline.Inputs, func(_, value string) bool { return s.hosts.book().Mask.HasSecret(value) })
		} else if s.Work.Line == "" { // in case the turn never arrives
			r.Pending = strings.TrimSpace(r.Pending + "\n\n" + s.Work.Tasks[index])
		}
		if s.pinned != nil {
			r.Pinned = s.pinned
		}
		if s.IsContest {
			r.Role = store.Contest
		}
	})
	if s.Resumed {
		return session.Ledger.Save()
	}
	return session.Ledger.Create()
}

// takeBack undoes [sender.storeAsAway] for so many sessions.
func (s *sender) takeBack(before store.Session, count int) (err error) {
	if s.Resumed {
		return s.first.Ledger.Update(func(r *store.Session) { *r = before })
	}
	for _, session := range s.Sessions[:count] {
		err = errors.Join(err, s.hosts.book().Store.Delete(new(session.Record())))
	}
	return err
}
