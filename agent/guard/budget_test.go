package guard_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/dev/expect"
)

func TestABudgetWarnsOnceAndLeavesRoomForASummary(t *testing.T) {
	for want, c := range map[string]struct{ limit, used guard.Amount }{
		"max_tokens_total: warned after [80], stopped after 98": {limit: guard.Amount{Tokens: 100_000}},
		"max_tokens_total: warned after [4], stopped after 8":   {limit: guard.Amount{Tokens: 10_000}},
		"max_tokens_total: warned after [30], stopped after 48": {guard.Amount{Tokens: 100_000}, guard.Amount{Tokens: 50_000}},
		"max_cost_usd: warned after [41], stopped after 49":     {limit: guard.Amount{Dollars: 25.2}},
		"max_seconds: warned after [48], stopped after 60":      {limit: guard.Amount{Time: time.Minute, Tokens: 1e6}},
		"max_seconds: warned after [28], stopped after 40":      {guard.Amount{Time: time.Minute}, guard.Amount{Time: 20 * time.Second}},
	} {
		synctest.Test(t, func(t *testing.T) {
			b, steps, warned := guard.NewBudget(c.limit, c.used, guard.Price{}), 0, []int{}
			for b.Short(0) == nil {
				steps++
				time.Sleep(time.Second)
				b.Spend(&model.Usage{Input: 900, Output: 100, Cost: new(0.5)}, true)
				if b.Low() != nil {
					warned = append(warned, steps)
				}
			}
			expect.Equal(t, "the end", fmt.Sprintf("%s: warned after %v, stopped after %d", b.Short(0).Rule, warned, steps), want)
			expect.Equal(t, want+": room for a summary", b.Closing(0), true)
		})
	}
}

func TestTheNextRequestMayBeLargerThanTheLast(t *testing.T) {
	for _, limit := range []guard.Amount{{Tokens: 10_000}, {Dollars: 10}} {
		b := guard.NewBudget(limit, guard.Amount{}, guard.Price{Input: 1000})
		b.Spend(&model.Usage{Input: 1000}, true)
		expect.Equal(t, "room for two of 4,000 and 5,000, and one of 8,000 and 9,500",
			[4]bool{b.Short(4000) == nil, b.Short(5000) == nil, b.Closing(8000), b.Closing(9500)}, [4]bool{true, false, true, false})
	}
}

func TestASummarisersRequestIsNoMeasureOfTheNext(t *testing.T) {
	b := guard.NewBudget(guard.Amount{Tokens: 10_000}, guard.Amount{}, guard.Price{})
	b.Spend(&model.Usage{Input: 1000}, true)
	b.Spend(&model.Usage{Input: 6000}, false)
	expect.Equal(t, "with 3,000 left", b.Short(0), nil)
	b.Spend(&model.Usage{Input: 1500}, false)
	expect.Equal(t, "with 1,500 left", b.Short(0) != nil, true)
}

func TestCost(t *testing.T) {
	for want, c := range map[float64]struct {
		price    guard.Price
		reported *float64
		used     guard.Amount
	}{
		0.25: {price: guard.Price{Input: 2}, reported: new(0.25)},
		0:    {reported: new(0.0)},
		12.5: {price: guard.Price{Input: 2, Output: 10, Cached: 0.5}},
		14:   {price: guard.Price{Input: 2, Output: 10}},
		9:    {used: guard.Amount{Tokens: 1e6, Dollars: 3}}, // at the rate so far
	} {
		b, usage := guard.NewBudget(guard.Amount{Dollars: 99}, c.used, c.price), model.Usage{Input: 2e6, Cached: 1e6, Output: 1e6, Cost: c.reported}
		b.Spend(&usage, true)
		expect.NoError(t, b.Blind())
		expect.Equal(t, "dollars", *usage.Cost, want)
	}
}

func TestOnlyABudgetInDollarsNeedsAPrice(t *testing.T) {
	for limit, want := range map[guard.Amount]error{{Dollars: 1}: guard.ErrNoPrice, {Tokens: 99}: nil} {
		b, usage := guard.NewBudget(limit, guard.Amount{}, guard.Price{}), model.Usage{Input: 1}
		expect.NoError(t, b.Blind())
		b.Spend(&usage, true)
		expect.Equal(t, "after a reply", b.Blind(), want)
		expect.Equal(t, "its cost", usage.Cost, nil)
	}
}

func TestDeadlines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for limit, grace := range map[time.Duration]time.Duration{20 * time.Second: 5 * time.Second, 5 * time.Minute: 30 * time.Second, time.Hour: time.Minute} {
			b := guard.NewBudget(guard.Amount{Time: limit}, guard.Amount{Time: time.Second}, guard.Price{})
			work, _ := b.Deadline(false)
			summary, _ := b.Deadline(true)
			expect.Equal(t, "work and summary", [2]time.Duration{time.Until(work), summary.Sub(work)}, [2]time.Duration{limit - time.Second, grace})
		}
	})
}

func TestSessionsAtWorkTogetherStayWithinOneBudget(t *testing.T) {
	const request = 100
	parent := guard.NewBudget(guard.Amount{Tokens: 1110}, guard.Amount{}, guard.Price{})
	var admitted []*guard.Budget
	for range 10 {
		if child := parent.Share(request); child.Short(0) == nil {
			admitted = append(admitted, child)
		}
	}
	expect.Equal(t, "children with room for a request and a summary", len(admitted), 5)
	for _, child := range admitted {
		child.Spend(&model.Usage{Input: request}, true)
		expect.Equal(t, "room for its summary", child.Closing(request), true)
	}
	expect.Equal(t, "the parent is short", parent.Short(request) != nil, true)
	for _, child := range admitted {
		child.Release()
	}
	expect.Equal(t, "once they have ended", parent.Short(request) != nil, false)
	expect.Equal(t, "but what they spent is gone", parent.Short(3*request) != nil, true)
}

func TestSessionsThatWaitSpendASharedBudgetNearlyWhole(t *testing.T) {
	const request, limit = 100, 3000
	for _, steps := range []int{1, 2, 5, 100} {
		synctest.Test(t, func(t *testing.T) { // which fails if all wait for ever
			shared := guard.NewBudget(guard.Amount{Tokens: limit}, guard.Amount{}, guard.Price{}).WithWaiting(true)
			var spent atomic.Int64
			var all sync.WaitGroup
			for range 40 {
				all.Go(func() { spent.Add(int64(request * work(shared.Share(request), steps, request))) })
			}
			all.Wait()
			if left := limit - spent.Load(); left < 0 || left > 2*request {
				t.Errorf("sessions of %d steps have left %d tokens", steps, left)
			}
		})
	}
}

// work takes up to so many steps as the loop does, and returns the number of its requests.
func work(b *guard.Budget, steps, tokens int) (requests int) {
	defer b.Release()
	for requests < steps {
		short, freed := b.ShortUntil(tokens)
		switch {
		case freed != nil:
			<-freed
			continue
		case short != nil && (requests == 0 || !b.Closing(tokens)):
			return requests
		case short != nil:
			steps = 0 // the summary is its last request
		}
		time.Sleep(time.Second)
		b.Spend(&model.Usage{Input: tokens}, true)
		requests++
	}
	return requests
}

func TestAChildDoesNotWaitForWhatItsParentHolds(t *testing.T) {
	shared := guard.NewBudget(guard.Amount{Tokens: 300}, guard.Amount{}, guard.Price{}).WithWaiting(true)
	expect.Equal(t, "the parent", shared.Share(100).Short(0), nil)
	_, freed := shared.Share(100).ShortUntil(0)
	expect.Equal(t, "another session waits", freed != nil, true)
	short, freed := shared.WithWaiting(false).Share(100).ShortUntil(0)
	expect.Equal(t, "the child stops", short != nil && freed == nil, true)
}
