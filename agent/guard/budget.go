package guard

import (
	"cmp"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/awake"
	"github.com/berth/berth/internal/hint"
)

// Amount is what a session may use, where zero is no limit, or what it has used.
type Amount struct {
	Tokens  int
	Dollars float64
	Time    time.Duration
}

// Price is in dollars for a million tokens. Without Cached, those cost as much as any input.
type Price struct{ Input, Output, Cached float64 }

// ErrNoPrice is the error of a budget in dollars that cannot be kept.
var ErrNoPrice = hint.Errorf("agent.max_cost_usd is set, but the provider reports no cost, the catalogue has no price and model.price is not set").
	Hint("set model.price.input and model.price.output, in dollars for a million tokens")

// Budget is one session's view of the account that it shares with its children.
// Its methods may be called at the same time.
type Budget struct {
	*purse
	// last is what the latest request took, and so roughly what the next one will.
	last   Amount
	warned map[string]bool
	// waits is set by [Budget.WithWaiting].
	waits bool
	// bare is set by [Budget.WithoutSummary].
	bare bool
}

type purse struct {
	limit Amount
	price Price
	begun time.Time
	// countable is closed once a request can be weighed against every limit.
	countable     chan struct{}
	markCountable func()

	mu     sync.Mutex
	used   Amount
	priced bool
	// held has the tokens that each session at work has been promised, for its next request and its summary.
	held map[*Budget]float64
	// waiting has the sessions that have found no room since freed was last closed.
	waiting map[*Budget]bool
	// freed is closed, and replaced, whenever a session has spent or released what it held.
	freed chan struct{}
}

// NewBudget starts the clock of a session that has used so much in earlier turns.
func NewBudget(limit, used Amount, price Price) *Budget {
	p := &purse{limit: limit, used: used, price: price, begun: awake.Now(), priced: used.Dollars > 0, held: map[*Budget]float64{}}
	p.waiting = map[*Budget]bool{}
	p.freed = make(chan struct{})
	p.countable = make(chan struct{})
	p.markCountable = sync.OnceFunc(func() { close(p.countable) })
	if p.priced || limit.Dollars == 0 {
		p.markCountable()
	}
	return &Budget{purse: p, warned: map[string]bool{}}
}

// Countable returns a channel that is closed once [Budget.Short] can weigh a request against every limit.
// For a limit in dollars, that takes a reply with a cost.
func (b *Budget) Countable() <-chan struct{} { return b.countable }

// Share returns the view of a child whose first request has about so many tokens.
func (b *Budget) Share(tokens int) *Budget {
	b.mu.Lock()
	defer b.mu.Unlock()
	return &Budget{purse: b.purse, last: Amount{Tokens: tokens, Dollars: b.used.rate() * float64(tokens)}, warned: map[string]bool{}, waits: b.waits}
}

// WithWaiting returns a view that, with its shares, does or does not wait for room: see [Budget.ShortUntil].
// A child must not wait, since its parent holds room until the child has ended.
func (b *Budget) WithWaiting(waits bool) *Budget {
	return &Budget{purse: b.purse, warned: map[string]bool{}, waits: waits}
}

// WithoutSummary returns the view of a session that is asked for no summary at a limit, and so needs no room for one.
func (b *Budget) WithoutSummary() *Budget {
	return &Budget{purse: b.purse, warned: map[string]bool{}, waits: b.waits, bare: true}
}

// Counts reports whether there is a limit on tokens or dollars.
func (b *Budget) Counts() bool { return b.limit.Tokens > 0 || b.limit.Dollars > 0 }

// Release lets others have what was held for a session that has ended.
func (b *Budget) Release() {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.held, b)
	b.wakeWaiting()
}

func (p *purse) wakeWaiting() {
	clear(p.waiting)
	close(p.freed)
	p.freed = make(chan struct{})
}

// Spend counts one request, and fills in its cost where the provider has not.
// A request of the loop's own is taken as the measure of the next one.
func (b *Budget) Spend(usage *model.Usage, measure bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	spent := Amount{Tokens: usage.Input + usage.Output}
	if usage.Cost == nil && b.price != (Price{}) {
		usage.Cost = new(b.price.Of(*usage))
	}
	if usage.Cost != nil {
		spent.Dollars, b.priced = *usage.Cost, true
		b.markCountable()
	} else if b.limit.Dollars > 0 && b.priced { // a fallback or a summariser, at the rate so far
		spent.Dollars = b.used.rate() * float64(spent.Tokens)
		usage.Cost = new(spent.Dollars)
	}
	b.held[b] = max(0, b.held[b]-float64(spent.Tokens))
	b.used.Tokens += spent.Tokens
	b.used.Dollars += spent.Dollars
	if measure {
		b.last = spent
	}
	b.wakeWaiting()
}

// What a write to the cache costs beyond any input, as a share of that price. These are Claude's rates.
const (
	writeSurcharge     = 0.25
	hourWriteSurcharge = 1.0
)

// Of returns the cost of a request in dollars.
func (p Price) Of(u model.Usage) float64 {
	cached := cmp.Or(p.Cached, p.Input)
	surcharge := writeSurcharge*float64(u.CacheWrites-u.HourWrites) + hourWriteSurcharge*float64(u.HourWrites)
	input := (float64(u.Input-u.Cached) + surcharge) * p.Input
	return (input + float64(u.Cached)*cached + float64(u.Output)*p.Output) / 1e6
}

// Blind returns [ErrNoPrice] once a reply has shown that dollars cannot be counted.
func (b *Budget) Blind() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.limit.Dollars > 0 && b.last.Tokens > 0 && !b.priced {
		return ErrNoPrice
	}
	return nil
}

// account is one kind of budget.
type account struct {
	rule              string
	limit, used, step float64
	show              func(float64) string
}

// heldByOthers returns the tokens that the other sessions have been promised.
func (b *Budget) heldByOthers() (sum float64) {
	for holder, tokens := range b.held {
		if holder != b {
			sum += tokens
		}
	}
	return sum
}

// accounts takes the next request to be like the last, or to have so many tokens if that is more.
// Others is the number of tokens that count as used, though they are only promised.
func (b *Budget) accounts(tokens int, others float64) []account {
	step, like := float64(max(tokens, b.last.Tokens)), b.last
	if like.Tokens == 0 {
		like = b.used
	}
	return []account{
		{"max_tokens_total", float64(b.limit.Tokens), float64(b.used.Tokens) + others, step,
			func(n float64) string { return fmt.Sprintf("%.0f tokens", n) }},
		{"max_cost_usd", b.limit.Dollars, b.used.Dollars + like.rate()*others, like.rate() * step,
			func(n float64) string { return fmt.Sprintf("$%.4g", n) }},
		b.clock(),
	}
}

func (b *Budget) clock() account {
	return account{"max_seconds", b.limit.Time.Seconds(), (b.used.Time + awake.Since(b.begun)).Seconds(), 0,
		func(n float64) string { return fmt.Sprintf("%.0f seconds", math.Ceil(n)) }}
}

// rate is in dollars for one token.
func (a Amount) rate() float64 { return a.Dollars / float64(max(a.Tokens, 1)) }

func (a account) lacks(requests float64) bool {
	return a.limit > 0 && (a.used >= a.limit || a.used+requests*a.step > a.limit)
}

func (a account) stop() *Finding {
	return &Finding{Rule: a.rule, Action: Stop, Text: fmt.Sprintf("The budget of %s is used up.", a.show(a.limit))}
}

// requestsAhead counts the requests that need room: the next one and the summary, which is larger by a step.
func (b *Budget) requestsAhead() float64 {
	if b.bare {
		return 1
	}
	return 2.2
}

// Short returns a finding unless there is room for a request of so many tokens, and for a summary after it.
func (b *Budget) Short(tokens int) *Finding {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.reserve(tokens)
}

// ShortUntil is [Budget.Short] with a channel, which is nil unless the session should wait: it may do so, and the room
// that it lacks is only promised to others. The channel is closed when the session should ask again.
func (b *Budget) ShortUntil(tokens int) (*Finding, <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	finding := b.reserve(tokens)
	if finding == nil || !b.waits || b.shortfall(tokens, 0) != nil || !b.mayGetRoom() {
		return finding, nil
	}
	b.waiting[b] = true
	return finding, b.freed
}

// mayGetRoom reports whether another session is bound to release what it holds. Of the sessions that hold room for a summary,
// the last to find no room must stop, or all would wait for ever.
func (b *Budget) mayGetRoom() bool {
	for holder, tokens := range b.held {
		if holder != b && tokens > 0 && (!b.waiting[holder] || b.held[b] == 0) {
			return true
		}
	}
	return false
}

// UsedUp returns a finding if nothing is left of a budget. What is only promised does not count.
func (b *Budget) UsedUp() *Finding {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, a := range b.accounts(0, 0) {
		if a.lacks(0) {
			return a.stop()
		}
	}
	return nil
}

func (b *Budget) reserve(tokens int) *Finding {
	finding := b.shortfall(tokens, b.heldByOthers())
	if finding == nil {
		b.held[b] = b.requestsAhead() * float64(max(tokens, b.last.Tokens))
	}
	return finding
}

func (b *Budget) shortfall(tokens int, others float64) *Finding {
	for _, a := range b.accounts(tokens, others) {
		if a.lacks(b.requestsAhead()) {
			return a.stop()
		}
	}
	return nil
}

// Closing reports whether there is room for that summary. It may take a little more time than was left.
func (b *Budget) Closing(tokens int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	accounts := b.accounts(tokens, b.heldByOthers())
	return !accounts[0].lacks(1) && !accounts[1].lacks(1) && (b.limit.Time == 0 || b.used.Time < b.limit.Time)
}

// Grace returns how long a summary may take after a limit on time.
func Grace(limit time.Duration) time.Duration { return min(max(limit/10, 5*time.Second), time.Minute) }

// Deadline returns when, by [awake.Now], the time is up for the work, or with closing for the
// summary. The finding is nil without a limit on time.
func (b *Budget) Deadline(closing bool) (time.Time, *Finding) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.limit.Time == 0 {
		return time.Time{}, nil
	}
	deadline := b.begun.Add(b.limit.Time - b.used.Time)
	if closing {
		deadline = deadline.Add(Grace(b.limit.Time))
	}
	return deadline, b.clock().stop()
}

// Low returns a warning, once for each budget, when a fifth of it is left or only a few requests.
func (b *Budget) Low() *Finding {
	const fewRequests = 6
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, a := range b.accounts(0, b.heldByOthers()) {
		if left := a.limit - a.used; a.limit > 0 && !b.warned[a.rule] && left <= max(a.limit/5, fewRequests*a.step) {
			b.warned[a.rule] = true
			return &Finding{Rule: a.rule, Action: Warn, Text: fmt.Sprintf("Little of this session's budget is left: about %s of %s. "+
				"Bring the work to a sound state, and finish.", a.show(max(left, 0)), a.show(a.limit))}
		}
	}
	return nil
}
