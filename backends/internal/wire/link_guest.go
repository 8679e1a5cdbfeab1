package wire

import (
	"crypto/subtle"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"net"
	"runtime"
	"time"
)

const (
	// LongestWait is how long the sandbox's end waits for a host to which it owes a result.
	LongestWait = 24 * time.Hour
	// firstWait is how long it waits for a host that has not sent its terms.
	firstWait = 5 * time.Minute
	// greetingLimit is how long a guest may take to notice a new carrier, before it counts as stuck.
	greetingLimit = 20 * time.Second
	// helloLimit is how long a new carrier may take to show its key, and maxStrangers how many carriers may be doing so.
	helloLimit   = time.Minute
	maxStrangers = 16
)

// The first byte on a new carrier says whether the sandbox's end is still there.
const (
	endIsThere byte = 'y'
	endIsGone  byte = 'n'
)

// terms tell the sandbox's end how to wait for the host.
type terms struct {
	// Socket names the socket for new carriers. Commands can connect to it, so a carrier must
	// show HostKey. Another program could take its name after the guest, so the guest shows GuestKey.
	Socket            string
	HostKey, GuestKey key
	Beat              time.Duration
	// Linger is how long to wait for a host to which nothing is owed.
	Linger time.Duration
}

type key [32]byte

func (k key) equals(other key) bool { return subtle.ConstantTimeCompare(k[:], other[:]) == 1 }

// A hello is what each end says first on a new carrier.
type hello struct {
	Key key
	// Attempt counts the host's carriers, so that a carrier which was held up cannot displace a later one.
	Attempt  uint64
	Received uint64
}

// socketAddress is abstract where that can be, since nothing can then remove or replace the socket.
func socketAddress(name string) string {
	if runtime.GOOS == "linux" {
		return "@berth-" + name
	}
	return "/tmp/berth-" + name
}

// GuestLink is the sandbox's end of a [Link]. If its carrier closes while the host
// answers its beats, the host has been killed, and the link ends. After silence it waits.
type GuestLink struct {
	Link
	// agreed is nil until the host has sent its terms, and again after [GuestLink.StopWaiting].
	agreed   *terms
	patience time.Duration
	listener net.Listener
	owed     bool
	// answered is the latest beat that the host has heard. Bytes alone prove nothing, since a network that comes back delivers old ones.
	answered uint32
	attempt  uint64
}

// NewGuestLink starts the sandbox's end on its first carrier.
func NewGuestLink(stream io.ReadWriteCloser) *GuestLink {
	g := &GuestLink{patience: firstWait}
	g.onPacket = g.hear
	g.onDrop = g.drop
	g.begin(stream, g.tick)
	return g
}

func (g *GuestLink) tick() {
	g.beat++
	g.sendSoon()
	limit := g.patience
	if g.owed && g.agreed != nil {
		limit = LongestWait
	}
	if g.unheard > quietBeats && g.silence() > limit {
		g.end(errors.New("the host has stayed away"))
	}
}

func (g *GuestLink) hear(p packet) error {
	g.answered = p.beat
	g.owed = p.flags&packetOwed != 0
	if p.flags&packetLast != 0 {
		g.end(io.EOF)
	}
	if p.flags&packetTerms == 0 || g.listener != nil {
		return nil
	}
	var t terms
	if json.Unmarshal(p.data, &t) != nil || t.Beat <= 0 {
		return linkViolation{errors.New("it sent malformed terms")}
	}
	g.setInterval(t.Beat)
	g.agreed = &t
	g.patience = t.Linger
	if listener, err := net.Listen("unix", socketAddress(t.Socket)); err == nil { // else only the first carrier can bring the host back
		g.listener = listener
		go g.accept(listener, t)
	}
	return nil
}

func (g *GuestLink) drop(cause error) {
	if fresh := g.beat-g.answered <= quietBeats; fresh || g.agreed == nil || g.listener == nil {
		g.end(cause)
		return
	}
	go g.detach().Close() //nolint:errcheck // it has failed already
}

func (g *GuestLink) accept(listener net.Listener, t terms) {
	strangers := make(chan struct{}, maxStrangers)
	for {
		strangers <- struct{}{}
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		go func() {
			defer func() { <-strangers }()
			if err != nil {
				time.Sleep(time.Second) // as for lack of descriptors
			} else if !g.admit(conn, t) {
				_ = conn.Close() // it is a stranger's
			}
		}()
	}
}

// admit makes a connection the carrier, if it comes from the host.
func (g *GuestLink) admit(conn net.Conn, t terms) bool {
	var theirs hello
	_ = conn.SetDeadline(time.Now().Add(helloLimit)) // a closed connection fails the read too
	_, _ = conn.Write([]byte{endIsThere})
	if binary.Read(conn, binary.BigEndian, &theirs) != nil || !theirs.Key.equals(t.HostKey) {
		return false
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.err != nil || theirs.Attempt <= g.attempt || !g.has(theirs.Received) {
		return false
	}
	if binary.Write(conn, binary.BigEndian, hello{Key: t.GuestKey, Received: g.received}) != nil { // an empty socket has room for it
		return false
	}
	_ = conn.SetDeadline(time.Time{})
	g.attempt = theirs.Attempt
	if old := g.detach(); old != nil {
		go old.Close() //nolint:errcheck // the host has left it
	}
	g.beat += quietBeats + 1 // the host is in doubt until it has answered on this carrier
	g.use(conn, theirs.Received)
	g.sendSoon()
	return true
}

// HostIsThere reports whether the host has been heard lately.
func (g *GuestLink) HostIsThere() (there bool) {
	g.locked(func() { there = g.unheard <= quietBeats })
	return there
}

// Owes reports whether the host was waiting for a result when it was last heard.
func (g *GuestLink) Owes() (owes bool) {
	g.locked(func() { owes = g.owed })
	return owes
}

// StopWaiting has the link end as soon as the host is away.
func (g *GuestLink) StopWaiting() {
	g.locked(func() {
		g.agreed = nil
		g.patience = 0
	})
}

// Close ends the link. It leaves the carrier to the end of the process, for which the host waits.
func (g *GuestLink) Close() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.end(io.ErrClosedPipe)
	if g.listener != nil {
		_ = g.listener.Close() // also if it is closed already
	}
	return nil
}

// Attach makes a stream from the host a new carrier of the [GuestLink] with that socket, until either ends.
func Attach(stream io.ReadWriter, socket string) error {
	conn, err := net.DialTimeout("unix", socketAddress(socket), greetingLimit)
	greeting := make([]byte, 1)
	if err == nil {
		defer conn.Close()
		_ = conn.SetReadDeadline(time.Now().Add(greetingLimit)) // a closed connection fails the read too
		_, err = conn.Read(greeting)
		_ = conn.SetReadDeadline(time.Time{})
	}
	if err != nil {
		_, err = stream.Write([]byte{endIsGone})
		return err
	}
	if _, err := stream.Write(greeting); err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(conn, stream) // the two ends notice a failure
		_ = conn.(Duplex).CloseWrite()
	}()
	_, _ = io.Copy(Lenient{stream}, conn)
	return nil
}
