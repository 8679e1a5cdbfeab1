package backends

import (
	"sync"

	"github.com/berth/berth/backends/internal/wire"
)

// ExpectChanges has the next request bring the workspace's changes back behind
// its result, which saves a round trip. The next call on files must then be
// the workspace's Changes, or its List.
func (s *Sandbox) ExpectChanges() {
	s.reports.mu.Lock()
	defer s.reports.mu.Unlock()
	s.reports.expected = true
}

// reports holds the call on which changes wait to be read.
type reports struct {
	mu       sync.Mutex
	expected bool
	waiting  *wire.Call
	// stale says that another request has been made since that call's.
	stale bool
}

// begin notes a request, and returns whether it is to bring a report.
func (r *reports) begin() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	wanted := r.expected && r.waiting == nil
	r.expected, r.stale = false, !wanted
	return wanted
}

func (r *reports) keep(call *wire.Call) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.waiting = call
}

func (r *reports) take() (call *wire.Call, stale bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	call, r.waiting, r.expected = r.waiting, nil, false
	return call, r.stale
}
