package session

import (
	"slices"
	"sync"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/store"
)

// earlyNotices holds the notices of turns that are still beginning. They wait
// for their turn's first event, since a new session is not stored before that.
type earlyNotices struct {
	mu   sync.Mutex
	held map[string][]agent.Notice
}

// hold begins to keep back the notices of a session.
func (e *earlyNotices) hold(id string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.held == nil {
		e.held = map[string][]agent.Notice{}
	}
	e.held[id] = nil
}

// add reports whether it has kept the notice back.
func (e *earlyNotices) add(id string, notice agent.Notice) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	notices, holding := e.held[id]
	if holding {
		e.held[id] = append(notices, notice)
	}
	return holding
}

// release stops keeping back a session's notices, and returns those that it has kept.
func (e *earlyNotices) release(id string) []agent.Notice {
	e.mu.Lock()
	defer e.mu.Unlock()
	notices := e.held[id]
	delete(e.held, id)
	return notices
}

// notify stores a notice with a session, and then announces it. A notice of no
// session, such as one about an MCP server, is stored with each that is running here.
func (c *Client) notify(id string, notice agent.Notice) {
	if c.early.add(id, notice) {
		return
	}
	record := agent.Record{Session: id, Time: time.Now().UTC(), Event: c.mask.event(notice)}
	if id != "" {
		c.storeNotice(record)
	} else {
		for running := range c.activities.Range {
			c.storeNotice(agent.Record{Session: running.(string), Time: record.Time, Event: record.Event})
		}
	}
	c.announce(record)
}

func (c *Client) storeNotice(record agent.Record) {
	if row, err := toRow(record); err == nil {
		_ = c.store.Append(record.Session, row) // the notice may be about that very failure, and is still shown
	}
}

// remark tells the user of the command at hand something that is no part of any session's history.
func (c *Client) remark(text string) {
	c.announce(agent.Record{Time: time.Now().UTC(), Event: c.mask.event(agent.Notice(text))})
}

// releaseNotices passes on the notices that have waited for a turn to begin. If it has not, they are only shown.
func (c *Client) releaseNotices(id string, begun bool) {
	for _, notice := range c.early.release(id) {
		if begun {
			c.notify(id, notice)
		} else {
			c.remark(string(notice))
		}
	}
}

// lastNotices returns a session's notices since its last turn began, each once.
func (c *Client) lastNotices(r store.Session) (texts []string) {
	// The session is worth describing without them.
	since, _ := c.store.PositionOfLast(&r, agent.SessionStarted{}.Type())
	notices, _, _ := store.Events[agent.Notice](c.store, &r, agent.Notice("").Type(), since, -1)
	for _, notice := range notices {
		if !slices.Contains(texts, string(notice)) {
			texts = append(texts, string(notice))
		}
	}
	return texts
}
