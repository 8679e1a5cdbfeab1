package detach

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/detach/protocol"
	"github.com/berth/berth/session/internal/gate"
)

// orderLimit bounds the answer to an order. A removal may first have to stop a session.
const orderLimit = 2 * time.Minute

func (h *Hosts) order(ctx context.Context, record store.Session, path string, order protocol.Order) (done bool, err error) {
	l, err := h.remoteOf(record.Detached).reach(ctx, Visit)
	if err != nil {
		return false, fmt.Errorf("the session %s is on %s: %w", record.ID, record.Detached.Host, err)
	}
	ctx, cancel := context.WithTimeout(ctx, orderLimit)
	defer cancel()
	order.Session = record.ID
	err = l.call(ctx, path, order, &done)
	return done, err
}

// Tell gives a message to a session that is away. It reports false if the session takes none now.
func (h *Hosts) Tell(ctx context.Context, record store.Session, text string) (stored bool, err error) {
	if stored, err = h.order(ctx, record, protocol.PathTell, protocol.Order{Text: text}); err == nil {
		h.Fetch(ctx, Visit, record)
	}
	return stored, err
}

// Stop asks the host to interrupt a session that is away.
func (h *Hosts) Stop(ctx context.Context, record store.Session) error {
	_, err := h.order(ctx, record, protocol.PathStop, protocol.Order{})
	return err
}

// Answer is [gate.Queue.Forward]. A rule for always is kept on this machine, so the host only allows the request for the session.
func (h *Hosts) Answer(ctx context.Context, session string, number int64, answer gate.Answer) error {
	record, err := h.book().Lookup(session)
	if err != nil || !record.IsAway() {
		return err
	}
	order := protocol.Order{Answer: answer}
	if answer.Scope == gate.Always {
		order.Answer.Scope = gate.ForSession
	}
	for id, here := range record.Detached.Requests {
		if here == number {
			order.Request = id
		}
	}
	_, err = h.order(ctx, record, protocol.PathAnswer, order)
	return err
}

// Remove has the host remove what it has of a session, which it stops first if need be.
func (h *Hosts) Remove(ctx context.Context, record store.Session) error {
	_, err := h.order(ctx, record, protocol.PathRemove, protocol.Order{})
	return err
}

// GiveUp has a session whose host does not answer count as crashed, with the sessions below it, so that it can be discarded.
func (h *Hosts) GiveUp(record store.Session) error {
	tree, err := h.book().WithDescendants(record)
	if err != nil {
		return err
	}
	for _, member := range tree {
		if !member.IsAway() {
			continue
		}
		l, err := h.book().TakeReplica(member)
		if err != nil {
			return err
		}
		if err := errors.Join(l.Update(comeBack), l.Close()); err != nil {
			return err
		}
	}
	return nil
}

// comeBack notes that no other machine drives a session. One that is still stored as running has then crashed.
func comeBack(r *store.Session) {
	r.EditDetached(func(d *store.Detached) {
		d.Away = false
		d.Listening = false
		d.Requests = nil
	})
}
