package wire

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
)

const (
	// awayBeats is the silence after which the host looks for a new carrier.
	awayBeats = 5
	// silenceLimit is the least silence for which the host gives a carrier up.
	silenceLimit = 30 * time.Second
	// The pause between two attempts at a new carrier doubles from firstPause to longestPause.
	firstPause   = 100 * time.Millisecond
	longestPause = 5 * time.Second
	// lastPacketLimit is how long Close waits for its last packet to be written.
	lastPacketLimit = time.Second
)

// ErrAway is wrapped by the error of a link for which the host has waited in vain. The sandbox may still be there.
var ErrAway = errors.New("Berth has stopped waiting") //nolint:staticcheck // a name

var (
	errSilent    = errors.New("no heartbeat for half a minute")
	errGuestGone = errors.New("its guest has ended")
)

// Redial opens a stream to [Attach] on the sandbox's side, for the socket of that name. It may run beside the backend's methods.
type Redial func(ctx context.Context, socket string) (io.ReadWriteCloser, error)

// Resumption says how the two ends of a link wait for each other.
type Resumption struct {
	// Patience is how long the host tries to get a new carrier, in time awake.
	Patience time.Duration
	// Linger is how long a sandbox that owes no result waits for the host.
	Linger time.Duration
	// Beat is the time between heartbeats. Zero is the default.
	Beat time.Duration
	// OnWait, if set, is told when the host begins to wait for the place with that name, and calls done when the wait is over.
	OnWait func(place string) (done func())
}

// HostLink is the host's end of a [Link]. A nil HostLink stands for a stream that needs none, such as a pipe, and is never away.
type HostLink struct {
	Link
	place  string
	redial Redial
	close  func() error
	// announcing counts the calls of OnWait that are not done.
	announcing sync.WaitGroup

	// Set by Resume.
	options Resumption
	agreed  terms
	passing func(error) bool

	// owed counts the results that the host waits for, and hurried the callers that will not wait for a new carrier.
	owed, hurried int
	// outage is the sum of all the time without the other end.
	outage time.Duration
	// wait is nil unless the host is looking for a new carrier.
	wait *wait
	// retired are the carriers that are closed only after the next has come, since the other end would take that for a kill.
	retired []io.Closer
	attempt uint64
}

// A wait is one search for a new carrier.
type wait struct {
	length time.Duration
	// cause is what became of the old carrier, and failure is why the latest attempt has failed.
	cause, failure error
	cancel         context.CancelFunc
}

// NewHostLink starts the host's end on its first carrier, which leads to the place with that name. It ends with that carrier until [HostLink.Resume].
func NewHostLink(stream io.ReadWriteCloser, place string, redial Redial) *HostLink {
	h := &HostLink{place: place, redial: redial}
	h.close = sync.OnceValue(h.hangUp)
	h.onPacket = h.hear
	h.onDrop = h.drop
	h.begin(stream, h.tick)
	return h
}

// LinkOf returns the link that a stream is, or runs over. It may be nil.
func LinkOf(stream any) *HostLink {
	if linked, ok := stream.(interface{ HostLink() *HostLink }); ok {
		return linked.HostLink()
	}
	return nil
}

// HostLink is what [LinkOf] looks for.
func (h *HostLink) HostLink() *HostLink { return h }

// Resume has the two ends wait for each other from now on. passing reports whether an error of the redial is worth another attempt.
func (h *HostLink) Resume(options Resumption, passing func(error) bool) {
	if h == nil {
		return
	}
	t := terms{Socket: rand.Text(), Beat: cmp.Or(options.Beat, defaultBeat), Linger: min(silenceLimit+options.Linger, LongestWait)}
	_, _ = rand.Read(t.HostKey[:]) // it never fails
	_, _ = rand.Read(t.GuestKey[:])
	h.mu.Lock()
	defer h.mu.Unlock()
	h.options, h.agreed, h.passing = options, t, passing
	h.terms, _ = json.Marshal(t) // plain data
	h.setInterval(t.Beat)
	h.sendSoon()
}

// Expect tells the other end, with the next packet, that the host waits for a result until done is called.
func (h *HostLink) Expect() (done func()) {
	if h == nil {
		return func() {}
	}
	count := func(more int) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.owed += more
		h.flags &^= packetOwed
		if h.owed > 0 {
			h.flags |= packetOwed
		}
	}
	count(1)
	return sync.OnceFunc(func() { count(-1) })
}

// Expects reports whether the host waits for a result.
func (h *HostLink) Expects() (expects bool) {
	h.locked(func() { expects = h.owed > 0 })
	return expects
}

// Hurry has the link end in place of a wait for a new carrier, from the end of ctx until release is called.
func (h *HostLink) Hurry(ctx context.Context) (release func()) {
	if h == nil {
		return func() {}
	}
	stop := context.AfterFunc(ctx, func() {
		h.locked(func() {
			if h.hurried++; h.wait != nil && h.hurried > 0 {
				h.giveUp()
			}
		})
	})
	return sync.OnceFunc(func() {
		if !stop() {
			h.locked(func() { h.hurried-- })
		}
	})
}

// Outage returns the sum of the time in which the other end was not heard, and whether that is so now.
func (h *HostLink) Outage() (sum time.Duration, now bool) {
	if h == nil {
		return 0, false
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.outage, h.err == nil && h.inDoubt()
}

func (h *HostLink) inDoubt() bool { return h.wait != nil || h.unheard > quietBeats }

func (h *HostLink) hear(p packet) error {
	if p.beat != h.beat {
		h.beat = p.beat
		h.sendSoon()
	}
	h.stopWaiting() // the carrier was only slow
	return nil
}

func (h *HostLink) tick() {
	if h.inDoubt() {
		h.outage += h.interval
	}
	switch {
	case h.wait != nil:
		if h.wait.length += h.interval; h.wait.length >= h.options.Patience {
			h.giveUp()
		}
	case h.options.Patience > 0 && h.unheard > awayBeats:
		h.startWaiting(errors.New("its connection has fallen silent"))
	case h.options.Patience == 0 && h.silence() > silenceLimit:
		h.end(errSilent)
	}
}

func (h *HostLink) drop(cause error) {
	if h.options.Patience == 0 {
		h.end(cause)
		return
	}
	h.retired = append(h.retired, h.detach())
	if h.wait == nil {
		h.startWaiting(cause)
	}
}

func (h *HostLink) startWaiting(cause error) {
	if errors.Is(cause, io.EOF) || errors.Is(cause, io.ErrUnexpectedEOF) {
		cause = errStreamEnded
	}
	ctx, cancel := context.WithCancel(context.Background())
	h.wait = &wait{cause: cause, cancel: cancel}
	if h.hurried > 0 {
		h.giveUp()
		return
	}
	go h.reconnect(ctx, h.wait)
	h.announcing.Go(func() { h.announce(ctx) })
}

// announce keeps quiet about a wait that is over in a moment, as it is if the guest has ended.
func (h *HostLink) announce(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-time.After(h.agreed.Beat / 2):
		if h.options.OnWait != nil {
			defer h.options.OnWait(h.place)()
			<-ctx.Done()
		}
	}
}

func (h *HostLink) stopWaiting() {
	if h.wait != nil {
		h.wait.cancel()
		h.wait = nil
	}
}

func (h *HostLink) giveUp() {
	h.end(fmt.Errorf("%w for %s: %w", ErrAway, h.place, cmp.Or(h.wait.failure, h.wait.cause)))
	h.stopWaiting()
}

func (h *HostLink) reconnect(ctx context.Context, w *wait) {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		again, err := h.tryCarrier(ctx, w)
		h.locked(func() {
			w.failure = err
			if h.wait == w && !again {
				h.end(w.explain(err))
				h.stopWaiting()
			}
		})
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// explain adds why there can be no new carrier to what became of the old carrier.
func (w *wait) explain(err error) error {
	if strings.Contains(w.cause.Error(), err.Error()) || errors.Is(err, errGuestGone) && strings.Contains(w.cause.Error(), "guest") {
		return w.cause
	}
	return fmt.Errorf("%w, and %w", w.cause, err)
}

// tryCarrier makes one attempt, which ends the wait if it succeeds. again says that a later attempt may succeed.
func (h *HostLink) tryCarrier(ctx context.Context, w *wait) (again bool, err error) {
	stream, err := h.redial(ctx, h.agreed.Socket)
	if err != nil {
		return h.passing(err), err
	}
	shaken := make(chan error, 1)
	go func() { shaken <- h.shakeHands(stream, w) }()
	select {
	case err = <-shaken:
	case <-time.After(helloLimit):
		err = errors.New("its guest does not answer")
	}
	if err != nil {
		go stream.Close() //nolint:errcheck // the error says more
	}
	return !errors.Is(err, errGuestGone) && !errors.As(err, new(linkViolation)), err
}

func (h *HostLink) shakeHands(stream io.ReadWriteCloser, w *wait) error {
	greeting := make([]byte, 1)
	if _, err := io.ReadFull(stream, greeting); err != nil {
		return err
	}
	if greeting[0] != endIsThere {
		return errGuestGone
	}
	ours, wanted := h.leaveCarrier(w)
	if !wanted {
		return context.Canceled
	}
	var theirs hello
	if err := binary.Write(stream, binary.BigEndian, ours); err != nil {
		return err
	}
	if err := binary.Read(stream, binary.BigEndian, &theirs); err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.wait != w || h.attempt != ours.Attempt:
		return context.Canceled
	case !theirs.Key.equals(h.agreed.GuestKey):
		return linkViolation{errors.New("another program has answered in place of its guest")}
	case !h.has(theirs.Received):
		return linkViolation{errors.New("it has asked for bytes that were never sent")}
	}
	h.use(stream, theirs.Received)
	h.sendSoon()
	h.stopWaiting()
	for _, old := range h.retired {
		go old.Close() //nolint:errcheck // it has failed already
	}
	h.retired = nil
	return nil
}

// leaveCarrier stops reading the old carrier, so that the hello stays true. It does nothing if the wait is over.
func (h *HostLink) leaveCarrier(w *wait) (ours hello, wanted bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.wait != w {
		return ours, false
	}
	if old := h.detach(); old != nil {
		h.retired = append(h.retired, old)
	}
	h.attempt++
	return hello{Key: h.agreed.HostKey, Attempt: h.attempt, Received: h.received}, true
}

// Close ends the other end, and says why if that had failed. It does not wait for an end that is away.
func (h *HostLink) Close() error { return h.close() }

func (h *HostLink) hangUp() error {
	h.mu.Lock()
	c, retired, away := h.carrier, h.retired, h.unheard > awayBeats
	h.flags |= packetLast
	h.end(io.ErrClosedPipe)
	h.stopWaiting()
	cause := h.err
	h.mu.Unlock()
	h.announcing.Wait()
	for _, old := range retired {
		go old.Close() //nolint:errcheck // it has failed already
	}
	if c == nil {
		return cause
	}
	closeCarrier := func() error {
		select {
		case <-c.idle:
		case <-time.After(lastPacketLimit):
		}
		return c.Close()
	}
	if away {
		go closeCarrier() //nolint:errcheck // nobody waits for it
		return fmt.Errorf("%s does not answer", h.place)
	}
	return closeCarrier()
}
