package lab

import (
	"bytes"
	"net"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"
)

// Relay is a network that can be slow or fail, between a port on loopback and a target.
type Relay struct {
	listener       *net.TCPListener
	dial           func() (net.Conn, error)
	oneWay         time.Duration
	sent, received atomic.Int64
	refused        atomic.Int64
	running        sync.WaitGroup

	mu       sync.Mutex
	links    map[*relayLink]bool
	refusing bool
	closed   bool
}

// relayLink is one connection through a relay.
type relayLink struct {
	client, server net.Conn
	frozen         atomic.Bool
	cut            chan struct{}
}

// relayParcel is data on its way.
type relayParcel struct {
	data []byte
	due  time.Time
}

// StartRelay relays to a host:port, or to the absolute path of a unix socket.
// It adds delay to each round trip, half each way, and does not limit bandwidth.
func StartRelay(target string, delay time.Duration) (*Relay, error) {
	network := "tcp"
	if filepath.IsAbs(target) {
		network = "unix"
	}
	return startRelay(func() (net.Conn, error) { return net.Dial(network, target) }, delay)
}

func startRelay(dial func() (net.Conn, error), delay time.Duration) (*Relay, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	r := &Relay{listener: listener, dial: dial, oneWay: delay / 2, links: map[*relayLink]bool{}}
	r.running.Go(func() {
		for {
			client, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			r.running.Go(func() { r.serve(client) })
		}
	})
	return r, nil
}

// Port returns the port to connect to.
func (r *Relay) Port() int { return r.listener.Addr().(*net.TCPAddr).Port }

// Sent returns how many bytes have been passed to the target.
func (r *Relay) Sent() int64 { return r.sent.Load() }

// Received returns how many bytes have been passed back.
func (r *Relay) Received() int64 { return r.received.Load() }

// Refused returns how many connections have been turned away.
func (r *Relay) Refused() int64 { return r.refused.Load() }

// Live returns how many connections there are.
func (r *Relay) Live() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.links)
}

// Cut closes the present connections, frozen ones too.
func (r *Relay) Cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for link := range r.links {
		r.drop(link)
	}
}

// Freeze makes the present connections lose all that is sent on them, even
// the news that one end has closed. Later connections work.
func (r *Relay) Freeze() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for link := range r.links {
		link.frozen.Store(true)
	}
}

// Refuse sets whether new connections are reset at once. The relay goes on
// listening, or another process could take its port.
func (r *Relay) Refuse(refuse bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refusing = refuse
}

// Close ends the relay and its connections.
func (r *Relay) Close() error {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	err := r.listener.Close()
	r.Cut()
	r.running.Wait()
	return err
}

func (r *Relay) serve(client *net.TCPConn) {
	link := r.join(client)
	if link == nil {
		r.refused.Add(1)
		_ = client.SetLinger(0) // without it the client sees a plain close, which also does
		_ = client.Close()
		return
	}
	var directions sync.WaitGroup
	directions.Go(func() { r.carry(link, link.client, link.server, &r.sent) })
	r.carry(link, link.server, link.client, &r.received)
	directions.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.drop(link)
}

// join connects a client to the target, or returns nil.
func (r *Relay) join(client net.Conn) *relayLink {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.refusing || r.closed {
		return nil
	}
	server, err := r.dial()
	if err != nil {
		return nil
	}
	link := &relayLink{client: client, server: server, cut: make(chan struct{})}
	r.links[link] = true
	return link
}

// drop needs the lock.
func (r *Relay) drop(link *relayLink) {
	if r.links[link] {
		delete(r.links, link)
		close(link.cut)
		_, _ = link.client.Close(), link.server.Close()
	}
}

// carry moves one direction of a link, and then its end.
func (r *Relay) carry(link *relayLink, from, to net.Conn, count *atomic.Int64) {
	parcels := make(chan relayParcel, 4096)
	go r.collect(from, parcels)
	for parcel := range parcels {
		if !link.passes(parcel) {
			continue
		}
		if parcel.data == nil {
			_ = to.(interface{ CloseWrite() error }).CloseWrite() // it may have gone first
			continue
		}
		// Counted first, so that whoever has the bytes finds them in the count.
		count.Add(int64(len(parcel.data)))
		if _, err := to.Write(parcel.data); err != nil {
			// The sender learns of it as from a real peer, by a failing write.
			r.running.Go(func() { r.dropLater(link) })
			break
		}
	}
	// Draining lets collect finish.
	for range parcels { //nolint:revive // receiving is all there is to do
	}
}

// dropLater cuts a link once what is on its way back has had time to arrive.
func (r *Relay) dropLater(link *relayLink) {
	if link.passes(relayParcel{due: time.Now().Add(r.oneWay + 100*time.Millisecond)}) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.drop(link)
	}
}

// collect reads ahead, so that delays overlap. Its last parcel has no data.
func (r *Relay) collect(from net.Conn, parcels chan<- relayParcel) {
	defer close(parcels)
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		due := time.Now().Add(r.oneWay)
		if n > 0 {
			parcels <- relayParcel{bytes.Clone(buffer[:n]), due}
		}
		if err != nil {
			parcels <- relayParcel{nil, due}
			return
		}
	}
}

// passes waits until a parcel is due, and reports whether it arrives.
func (l *relayLink) passes(parcel relayParcel) bool {
	if wait := time.Until(parcel.due); wait > 0 {
		select {
		case <-time.After(wait):
		case <-l.cut:
			return false
		}
	}
	return !l.frozen.Load()
}
