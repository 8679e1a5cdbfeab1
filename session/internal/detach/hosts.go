// Package detach moves a turn to an SSH host, where Berth goes on with it alone, and keeps this machine's replica of the session up to date.
// Nothing from the host is trusted: its files and commits are checked as a sandbox's are, and the diff and the flags are worked out here.
package detach

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/cleanup"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/site"
	"github.com/berth/berth/session/internal/work"
)

// Patience says how long a command waits for a host's first answer.
type Patience time.Duration

const (
	// Glance is for a list of sessions. It asks the user nothing.
	Glance = Patience(1500 * time.Millisecond)
	// Visit is for a session that the user has named.
	Visit = Patience(10 * time.Second)
)

const (
	// pollInterval is how often a host is asked for news.
	pollInterval = 500 * time.Millisecond
	// restAfterFailure is how long a host that has not answered is left alone.
	restAfterFailure = 5 * time.Second
)

// Hosts reaches the hosts of one client's sessions. Its methods may be called at the same time.
type Hosts struct {
	Opener  *work.Opener
	Cleaner *cleanup.Cleaner
	// Program is the path of the berth command. Without it, a host must have its own.
	Program string

	planner *site.Planner
	// mayAsk is set once a command has named a session. asking counts the questions that wait for the user.
	mayAsk atomic.Bool
	asking atomic.Int32
	// ctx ends with Close, and with it all logins.
	ctx    context.Context
	cancel context.CancelFunc
	// known has a [remote] for each address.
	known sync.Map
}

// New returns hosts that log in as a planner's sandboxes do. The caller closes them.
func New(opener *work.Opener, cleaner *cleanup.Cleaner, program string) *Hosts {
	h := &Hosts{Opener: opener, Cleaner: cleaner, Program: program, planner: &site.Planner{Settings: opener.Settings}}
	h.ctx, h.cancel = context.WithCancel(context.Background())
	if ask := cleaner.Planner.Ask; ask != nil {
		h.planner.Ask = func(ctx context.Context, question string, secret bool) (string, error) {
			if !h.mayAsk.Load() {
				return "", errors.New("the login needs an answer from you")
			}
			h.asking.Add(1)
			defer h.asking.Add(-1)
			return ask(ctx, question, secret)
		}
	}
	return h
}

// Close ends all connections.
func (h *Hosts) Close() {
	h.cancel()
	for _, known := range h.known.Range {
		known.(*remote).hangUp()
	}
}

func (h *Hosts) book() *ledger.Book { return h.Opener.Book }

// A remote is one host, with the connection to it.
type remote struct {
	hosts *Hosts
	place store.Detached
	// fetching is held while news is asked for and taken in.
	fetching sync.Mutex

	mu    sync.Mutex
	login *login
	// silent says that the last try has brought no news, and warned that the user knows that.
	silent, warned bool
}

// A login goes on in the background, also after a command has stopped waiting for it.
type login struct {
	done  chan struct{}
	link  *link
	err   error
	ended time.Time
	// sending is set while the host gets this program, which may take long.
	sending atomic.Bool
	// since is when the wait for the host began, in Unix nanoseconds. All of a command's waits count from there.
	since atomic.Int64
}

func (h *Hosts) remoteOf(place *store.Detached) *remote {
	known, _ := h.known.LoadOrStore(string(place.Sandbox.Address), &remote{hosts: h, place: *place})
	return known.(*remote)
}

// current returns the login that is under way or has given a working link. Otherwise it begins one, unless the last has only just failed.
func (r *remote) current() *login {
	r.mu.Lock()
	defer r.mu.Unlock()
	if l := r.login; l != nil {
		select {
		case <-l.done:
			if l.err == nil && !l.link.isBroken() || l.err != nil && time.Since(l.ended) < restAfterFailure {
				return l
			}
			if l.err == nil {
				l.link.close()
			}
		default:
			return l
		}
	}
	l := &login{done: make(chan struct{})}
	l.since.Store(time.Now().UnixNano())
	r.login = l
	go func() {
		defer close(l.done)
		l.link, l.err = r.logIn(l)
		l.ended = time.Now()
	}()
	return l
}

// adopt makes a new link the host's.
func (r *remote) adopt(l *link) {
	r.hangUp()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.login = &login{done: make(chan struct{}), link: l}
	close(r.login.done)
}

func (r *remote) logIn(l *login) (*link, error) {
	h := r.hosts
	request := site.Request{Record: store.Session{ID: "host"}, Show: func(event agent.Event) {
		if l.sending.Load() {
			h.book().Show("", event)
		}
	}}
	request.ShowNow = func(event agent.Event) {
		if h.mayAsk.Load() {
			h.book().Show("", event)
		}
	}
	backend, err := h.planner.Reach(request, r.place.Sandbox)
	if err != nil {
		return nil, err
	}
	defer backend.Close()
	host, isHost := backend.(backends.Host)
	if !isHost {
		return nil, fmt.Errorf("%s runs no detached session", r.place.Sandbox.Backend)
	}
	connected, err := h.connect(h.ctx, host, false)
	if errors.Is(err, errUnsent) && h.mayAsk.Load() {
		l.sending.Store(true)
		return h.connect(h.ctx, host, true)
	}
	return connected, err
}

// reach returns a link. The time in which the user answers a question, or the host gets this program, does not count.
func (r *remote) reach(ctx context.Context, patience Patience) (*link, error) {
	if patience > Glance {
		r.hosts.mayAsk.Store(true)
	}
	l := r.current()
	for {
		select {
		case <-l.done:
			return l.link, l.err
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(ledger.PollInterval):
		}
		if patience > Glance && (r.hosts.asking.Load() > 0 || l.sending.Load()) {
			l.since.Store(time.Now().UnixNano())
		}
		if time.Since(time.Unix(0, l.since.Load())) > time.Duration(patience) {
			return nil, &backends.UnavailableError{Err: fmt.Errorf("%s has not answered in %s", r.place.Host, time.Duration(patience))}
		}
	}
}

func (r *remote) hangUp() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if l := r.login; l != nil {
		select {
		case <-l.done:
			if l.err == nil {
				l.link.close()
			}
		case <-time.After(200 * time.Millisecond): // it has been cancelled, and may have a proxy to end
		}
	}
}

// noteOutcome tells the user once that a host has brought no news.
func (r *remote) noteOutcome(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.silent = err != nil; r.silent && !r.warned {
		r.hosts.book().Remark(fmt.Sprintf("no news from %s, so its sessions are shown as they were last seen: %s", r.place.Host, hint.Cause(err)))
	}
	r.warned = r.silent
}

// IsSilent reports whether a session is away, and the last try has brought no news of it.
func (h *Hosts) IsSilent(record store.Session) bool {
	if !record.IsAway() {
		return false
	}
	r := h.remoteOf(record.Detached)
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.silent
}

// Fetch brings those of some sessions that are away up to date, as far as their hosts answer. It reports whether any was away.
func (h *Hosts) Fetch(ctx context.Context, patience Patience, records ...store.Session) bool {
	byHost := map[*remote][]string{}
	for _, record := range records {
		if record = h.sentAbove(record); record.IsAway() {
			r := h.remoteOf(record.Detached)
			if !slices.Contains(byHost[r], record.ID) {
				byHost[r] = append(byHost[r], record.ID)
			}
		}
	}
	var fetching sync.WaitGroup
	for r, ids := range byHost {
		fetching.Go(func() {
			if err := r.fetch(ctx, patience, ids); ctx.Err() == nil {
				r.noteOutcome(err)
			}
		})
	}
	fetching.Wait()
	return len(byHost) > 0
}

// FetchAll is [Hosts.Fetch] for all sessions.
func (h *Hosts) FetchAll(ctx context.Context, patience Patience) bool {
	away, _ := h.book().Store.Away() // the command's own query reports a failure
	return h.Fetch(ctx, patience, away...)
}

// FetchNamed is [work.Opener.Fetch].
func (h *Hosts) FetchNamed(ctx context.Context, records ...store.Session) bool {
	if len(records) == 0 {
		return h.FetchAll(ctx, Visit)
	}
	return h.Fetch(ctx, Visit, records...)
}

// sentAbove returns the session whose turn a child that is away belongs to. It returns any other session as it is.
func (h *Hosts) sentAbove(record store.Session) store.Session {
	for record.IsAway() && record.Parent != "" {
		parent, err := h.book().Lookup(record.Parent)
		if err != nil || !parent.IsAway() {
			break
		}
		record = parent
	}
	return record
}

// Follow keeps those of some sessions that are away up to date, until stop is called. It waits out a host that does not answer.
func (h *Hosts) Follow(ctx context.Context, records ...store.Session) (stop func()) {
	records = slices.DeleteFunc(slices.Clone(records), func(r store.Session) bool { return !r.IsAway() })
	ctx, cancel := context.WithCancel(ctx)
	var following sync.WaitGroup
	following.Go(func() {
		for len(records) > 0 && backends.Pause(ctx, pollInterval) == nil {
			for i, record := range records {
				if fresh, err := h.book().Lookup(record.ID); err == nil {
					records[i] = fresh
				}
			}
			h.Fetch(ctx, Visit, records...)
		}
	})
	return func() {
		cancel()
		following.Wait()
	}
}
