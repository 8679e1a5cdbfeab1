package tunnel

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"time"

	"github.com/berth/berth/internal/awake"
)

const (
	dialLimit = 30 * time.Second
	// headStart is how long an address is tried alone, as where IPv6 leads nowhere.
	headStart = 300 * time.Millisecond
)

type attempt struct {
	conn *net.TCPConn
	err  error
}

// dialAny connects to the first of the addresses to answer. There must be one.
func dialAny(ctx context.Context, addrs []netip.AddrPort) (stream, error) {
	ctx, cancel := awake.WithTimeout(ctx, dialLimit)
	defer cancel()
	attempts, over := make(chan attempt), make(chan struct{})
	defer close(over)
	var first error
	for next, failed := 0, 0; failed < len(addrs); {
		var impatient <-chan time.Time
		if next < len(addrs) {
			go try(ctx, addrs[next], attempts, over)
			next, impatient = next+1, time.After(headStart)
		}
		select {
		case a := <-attempts:
			if a.err == nil {
				return a.conn, nil
			}
			first, failed = cmp.Or(first, a.err), failed+1
		case <-impatient:
		}
	}
	return nil, first
}

func try(ctx context.Context, addr netip.AddrPort, attempts chan<- attempt, over <-chan struct{}) {
	conn, err := new(net.Dialer).DialTCP(ctx, "tcp", netip.AddrPort{}, addr)
	select {
	case attempts <- attempt{conn, err}:
	case <-over:
		if err == nil {
			_ = conn.Close() // it has not been used
		}
	}
}

func withPort(addrs []netip.Addr, port uint16) (all []netip.AddrPort) {
	for _, addr := range addrs {
		all = append(all, netip.AddrPortFrom(addr, port))
	}
	return all
}
