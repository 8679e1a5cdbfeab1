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

// reports holds the call on which changes wait to be read. There is one at a
// time, since the guest reports no change twice.
type reports struct {
	mu       sync.Mutex
	expected bool
	// asked says that a request which is to bring a report is under way.
	asked   bool
	waiting *wire.Call
	// stale says that another request has been under way since that one began.
	stale bool
}

// begin notes a request, and returns whether it is to bring a report.
func (r *reports) begin() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	wanted := r.expected && !r.asked && r.waiting == nil
	r.expected, r.asked, r.stale = false, r.asked || wanted, !wanted
	return wanted
}

// end notes the end of a request, and returns whether it has kept the call for its report.
func (r *reports) end(call *wire.Call, wanted bool, err error) (kept bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.asked, r.stale = r.asked && !wanted, r.stale || !wanted
	if kept = wanted && err == nil; kept {
		r.waiting = call
	}
	return kept
}

func (r *reports) take() (call *wire.Call, stale bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	call, r.waiting, r.expected = r.waiting, nil, false
	return call, r.stale
}

// drop gives up a report, since the guest keeps the workspace to itself until that is read.
func (r *reports) drop() {
	if report, _ := r.take(); report != nil {
		report.Close()
	}
}
