package hosted

import (
	"cmp"
	"time"

	"github.com/berth/berth/agent/loop"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/model/retry"
	"github.com/berth/berth/internal/awake"
)

// maxMends is how often an agent may change a request that the provider has refused, as by shortening it.
const maxMends = 5

// failures are the provider's failures since its last reply. An agent decides for itself whether to ask again,
// and some would for ever. So Berth decides how soon and for how long, by the rules of its own loop.
type failures struct {
	last  *model.Error
	count int
	// excused counts the refusals that count leaves out.
	excused int
	// since is the time of the first failure, and retryAt the earliest time for the next request.
	since, retryAt time.Time
}

// excuse reports whether the failure of a request for a second model can be overlooked. Agents try such a model for titles and the like.
func (f *failures) excuse(failure *model.Error) bool {
	if failure.Retryable() || f.excused == maxMends {
		return false
	}
	f.excused++
	return true
}

// add notes the failure of a request that has begun after a time, and reports whether the provider may be asked again.
func (f *failures) add(failure *model.Error, begun time.Time, route loop.Route, retries int) (again bool) {
	const usualPatience = time.Minute
	const wakingWait = 2 * time.Second
	f.last = failure
	if retry.DueToSleep(failure, begun) {
		f.retryAt = awake.Now().Add(wakingWait)
		return true
	}
	f.count++
	if f.count == 1 {
		f.since = awake.Now()
	}
	if !failure.Retryable() {
		return failure.Kind != model.BadKey && f.count <= maxMends
	}
	f.retryAt = awake.Now().Add(cmp.Or(failure.RetryAfter, retry.Backoff(f.count)))
	if f.count <= retries && failure.RetryAfter <= usualPatience {
		return true
	}
	return route.WaitsOut(failure) && f.retryAt.Sub(f.since) < route.Patience
}
