package detach

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/session/internal/detach/protocol"
	"github.com/berth/berth/session/internal/ledger"
)

// arrivalLimit is how long a turn that the host knows nothing of may still be on its way.
const arrivalLimit = time.Minute

// fetch takes in the news of some sessions, until there is no more.
func (r *remote) fetch(ctx context.Context, patience Patience, ids []string) error {
	began := time.Now()
	l, err := r.reach(ctx, patience)
	if err != nil {
		return err
	}
	r.fetching.Lock()
	defer r.fetching.Unlock()
	// A link that has been open may have gone silent, so the first answer has a limit too.
	limit := max(time.Duration(patience)-time.Since(began), time.Second)
	if err := l.ping(ctx, limit); err != nil {
		return err
	}
	for len(ids) > 0 {
		more, err := r.fetchOnce(ctx, l, ids)
		if err != nil && !backends.Unavailable(err) { // a child's files go when it ends, which may be between a report and its intake
			more, err = r.fetchOnce(ctx, l, ids)
		}
		if ids = more; err != nil {
			return err
		}
	}
	return nil
}

// fetchOnce returns the sessions that have more news.
func (r *remote) fetchOnce(ctx context.Context, l *link, ids []string) (more []string, failures error) {
	looks, err := r.hosts.looksFor(ids)
	if err != nil {
		return nil, err
	}
	var reports []protocol.Report
	if err := l.call(ctx, protocol.PathLook, looks, &reports); err != nil {
		return nil, err
	}
	if len(reports) != len(looks) {
		return nil, fmt.Errorf("%s has reported on %d sessions, and not on %d", l.host, len(reports), len(looks))
	}
	for i, report := range reports {
		in := &intake{hosts: r.hosts, link: l, look: looks[i]}
		switch err := in.take(ctx, report); {
		case errors.Is(err, ledger.ErrBusy): // another process is taking in the same news
		case backends.Unavailable(err), ctx.Err() != nil:
			return nil, err
		case err != nil:
			failures = errors.Join(failures, fmt.Errorf("%s: %w", looks[i].ID, err))
		case report.More && (in.stored > 0 || i > 0): // the first session always has room
			more = append(more, looks[i].ID)
		}
	}
	return more, failures
}

// ping fails unless the host answers in time. The real answer may be large, and take longer.
func (l *link) ping(ctx context.Context, limit time.Duration) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("there was no answer in %s", limit.Round(100*time.Millisecond)))
	defer cancel()
	return l.call(ctx, protocol.PathLook, []protocol.Look{}, nil)
}

// looksFor says how much this machine has of those of some sessions that are still away.
func (h *Hosts) looksFor(ids []string) (looks []protocol.Look, err error) {
	for _, id := range ids {
		record, err := h.book().Lookup(id)
		if err != nil {
			return nil, err
		}
		if !record.IsAway() {
			continue
		}
		tree, err := h.book().WithDescendants(record)
		if err != nil {
			return nil, err
		}
		look := protocol.Look{ID: id, Turn: record.Detached.Turn, Digest: record.Detached.Digest, Fetched: map[string]int{}}
		for _, member := range tree {
			if member.Detached != nil {
				look.Fetched[member.ID] = member.Detached.Fetched
			}
		}
		looks = append(looks, look)
	}
	return looks, nil
}
