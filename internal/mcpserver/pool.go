package mcpserver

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

// A pool has the sessions that an MCP client works in.
type pool struct {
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

func openPool(ctx context.Context, client *session.Client, start session.Start) (p *pool, err error) {
	p = &pool{life: ctx, client: client, start: start}
	p.start.Driven = true
	p.start.Resume = ""
	if start.Resume == "" {
		p.current, err = client.Chat(ctx, p.start)
		p.chats = []*session.Chat{p.current}
		return p, err
	}
	p.current, err = p.chat(ctx, start.Resume)
	if err != nil {
		return nil, &session.UsageError{Err: err}
	}
	return p, nil
}

// serve runs one call, which ends early when the client goes away.
func (p *pool) serve(ctx context.Context, call func(context.Context) error) error {
	p.calls.RLock()
	defer p.calls.RUnlock()
	if p.life.Err() != nil {
		return errors.New("the server is stopping")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.life, cancel)()
	if err := call(ctx); err != nil {
		return errors.New(p.client.Mask(err.Error()))
	}
	return nil
}

// resolve returns the whole id of one of this repository's sessions. No id is the current one.
func (p *pool) resolve(ctx context.Context, id string) (string, error) {
	p.mu.Lock()
	if id = strings.TrimPrefix(id, "berth/"); id == "" && p.current != nil {
		id = p.current.ID()
	}
	p.mu.Unlock()
	if id == "" {
		return "", hint.Errorf("no session has been started on this connection").
			Hint("give session, which may be \"last\"; list_sessions lists them")
	}
	if p.held(id) != nil {
		return id, nil
	}
	sessions, err := p.client.List(ctx, false, 0)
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

func (p *pool) held(id string) *session.Chat {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.find(id)
}

func (p *pool) find(id string) *session.Chat {
	if i := slices.IndexFunc(p.chats, func(c *session.Chat) bool { return c.ID() == id }); i >= 0 {
		return p.chats[i]
	}
	return nil
}

// chat returns the session with an id, or else the current one, which begins with its first use.
func (p *pool) chat(ctx context.Context, id string) (chat *session.Chat, err error) {
	if id == "" {
		return p.use(nil, false), nil
	}
	if id, err = p.resolve(ctx, id); err != nil {
		return nil, err
	}
	if chat = p.held(id); chat != nil {
		return p.use(chat, false), nil
	}
	info, err := p.client.Show(ctx, id)
	if err != nil {
		return nil, err
	}
	start := p.start.Resuming(id)
	if info.Model == "" { // otherwise the title is the user's task, which must not become a commit's subject
		start.Title = info.Title
	}
	if chat, err = p.client.Chat(ctx, start); err != nil {
		return nil, err
	}
	return p.use(chat, false), nil
}

// use returns the pool's own chat for the same session, and for nil the current one.
func (p *pool) use(chat *session.Chat, makeCurrent bool) *session.Chat {
	p.mu.Lock()
	defer p.mu.Unlock()
	if chat == nil {
		chat = p.current
	} else if own := p.find(chat.ID()); own != nil {
		chat = own
	}
	if makeCurrent {
		p.current = chat
	}
	p.chats = append(slices.DeleteFunc(p.chats, func(c *session.Chat) bool { return c == chat }), chat)
	if n := len(p.chats) - maxSandboxes; n > 0 { // which may be in the middle of a long call
		go p.chats[n-1].Close() //nolint:errcheck // its record has the error, and its next turn saves the rest
	}
	return chat
}

// close puts every session's work on its branch, and then reports each. The pool's life has ended.
func (p *pool) close(report func(id string)) error {
	p.calls.Lock()
	defer p.calls.Unlock()
	errs := make([]error, len(p.chats))
	var closing sync.WaitGroup
	for i, chat := range p.chats {
		closing.Go(func() { errs[i] = chat.Close() })
	}
	closing.Wait()
	for _, chat := range p.chats {
		if chat.ID() != "" {
			report(chat.ID())
		}
	}
	return errors.Join(errs...)
}
