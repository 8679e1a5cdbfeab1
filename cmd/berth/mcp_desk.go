package main

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/session"
)

// maxSandboxes is how many a client keeps up. The session used longest ago loses its own until its next call.
const maxSandboxes = 8

// desk has the sessions that an MCP client works in.
type desk struct {
	// life ends when the client has gone.
	life   context.Context
	client *session.Client
	// start is what the flags say of a new session.
	start session.Start
	// calls is read-locked by each call, so that close can wait for them.
	calls sync.RWMutex

	mu sync.Mutex
	// current is for calls that name no session. chats has the latest used last.
	current *session.Chat
	chats   []*session.Chat
}

func openDesk(ctx context.Context, client *session.Client, start session.Start) (d *desk, err error) {
	d = &desk{life: ctx, client: client, start: start}
	d.start.Driven, d.start.Resume = true, ""
	if start.Resume == "" {
		d.current, err = client.Chat(ctx, d.start)
		d.chats = []*session.Chat{d.current}
		return d, err
	}
	d.current, err = d.chat(ctx, start.Resume)
	return d, usage(err)
}

// serve runs one call, which ends early when the client goes away.
func (d *desk) serve(ctx context.Context, call func(context.Context) error) error {
	d.calls.RLock()
	defer d.calls.RUnlock()
	if d.life.Err() != nil {
		return errors.New("the server is stopping")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(d.life, cancel)()
	if err := call(ctx); err != nil {
		return errors.New(d.client.Mask(err.Error()))
	}
	return nil
}

// resolve returns the whole id of one of this repository's sessions. No id is the current one.
func (d *desk) resolve(ctx context.Context, id string) (string, error) {
	d.mu.Lock()
	if id = strings.TrimPrefix(id, "berth/"); id == "" && d.current != nil {
		id = d.current.ID()
	}
	if d.mu.Unlock(); id == "" {
		return "", hint.Errorf("no session has been started on this connection").
			Hint("give session, which may be \"last\"; list_sessions lists them")
	} else if d.held(id) != nil {
		return id, nil
	}
	sessions, err := d.client.List(ctx, false, 0)
	if err != nil {
		return "", err
	}
	var matches []string
	for i, info := range sessions {
		if info.Session == id || id == "last" && i == 0 {
			return info.Session, nil
		} else if strings.HasPrefix(info.Session, id) {
			matches = append(matches, info.Session)
		}
	}
	switch len(matches) {
	case 0:
		return "", hint.Errorf("this repository has no session %q", id).Hint("list_sessions or `berth ls` lists them")
	case 1:
		return matches[0], nil
	}
	return "", hint.Errorf("%q begins the ids of %d sessions", id, len(matches)).Hint("give more of it")
}

func (d *desk) held(id string) *session.Chat {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.find(id)
}

func (d *desk) find(id string) *session.Chat {
	if i := slices.IndexFunc(d.chats, func(c *session.Chat) bool { return c.ID() == id }); i >= 0 {
		return d.chats[i]
	}
	return nil
}

// chat returns the session with an id, or else the current one, which begins with its first use.
func (d *desk) chat(ctx context.Context, id string) (chat *session.Chat, err error) {
	if id == "" {
		return d.use(nil, false), nil
	}
	if id, err = d.resolve(ctx, id); err != nil {
		return nil, err
	}
	if chat = d.held(id); chat == nil {
		chat, err = d.resume(ctx, id)
	}
	if err != nil {
		return nil, err
	}
	return d.use(chat, false), nil
}

func (d *desk) resume(ctx context.Context, id string) (*session.Chat, error) {
	info, err := d.client.Show(ctx, id)
	if err != nil {
		return nil, err
	}
	start := d.start
	start.Resume, start.Title, start.From, start.Dirty = id, info.Title, "", false
	return d.client.Chat(ctx, start)
}

// begin starts a new session, and makes it the current one.
func (d *desk) begin(ctx context.Context, start session.Start) (session.Info, error) {
	chat, err := d.client.Chat(ctx, start)
	if err != nil {
		return session.Info{}, err
	}
	info, err := chat.Refresh(ctx)
	if chat.ID() != "" {
		d.use(chat, err == nil)
	}
	return info, err
}

// use returns the desk's own chat for the same session, and for nil the current one.
func (d *desk) use(chat *session.Chat, makeCurrent bool) *session.Chat {
	d.mu.Lock()
	defer d.mu.Unlock()
	if chat == nil {
		chat = d.current
	} else if own := d.find(chat.ID()); own != nil {
		chat = own
	}
	if makeCurrent {
		d.current = chat
	}
	d.chats = append(slices.DeleteFunc(d.chats, func(c *session.Chat) bool { return c == chat }), chat)
	if n := len(d.chats) - maxSandboxes; n > 0 { // which may be in the middle of a long call
		go d.chats[n-1].Close() //nolint:errcheck // its record has the error, and its next turn saves the rest
	}
	return chat
}

// close puts every session's work on its branch, and then reports each. The desk's life has ended.
func (d *desk) close(report func(id string)) error {
	d.calls.Lock()
	defer d.calls.Unlock()
	errs := make([]error, len(d.chats))
	var closing sync.WaitGroup
	for i, chat := range d.chats {
		closing.Go(func() { errs[i] = chat.Close() })
	}
	closing.Wait()
	for _, chat := range d.chats {
		if chat.ID() != "" {
			report(chat.ID())
		}
	}
	return errors.Join(errs...)
}
