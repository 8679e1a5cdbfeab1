package tunnel

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/hint"
)

// Publication puts a port of the sandbox's loopback on the host's. The host's port 0 is any that is free.
type Publication struct{ Host, Sandbox uint16 }

// ParsePublication reads PORT or HOST:SANDBOX.
func ParsePublication(text string) (Publication, error) {
	outer, inner, both := strings.Cut(text, ":")
	if !both {
		inner = outer
	}
	host, hostErr := strconv.ParseUint(outer, 10, 16)
	sandbox, sandboxErr := strconv.ParseUint(inner, 10, 16)
	if hostErr != nil || sandboxErr != nil || sandbox == 0 {
		return Publication{}, hint.Errorf("--publish: %q names no port", text).
			Hint("write 3000, or 8080:3000 for the sandbox's 3000 at 127.0.0.1:8080")
	}
	return Publication{uint16(host), uint16(sandbox)}, nil
}

// Published returns the publications with the ports that they have got.
func (t *Tunnel) Published() []Publication { return t.published }

func (t *Tunnel) publishes(port uint16) bool {
	return slices.ContainsFunc(t.options.Publish, func(p Publication) bool { return p.Sandbox == port })
}

func (t *Tunnel) takePorts() error {
	for _, p := range t.options.Publish {
		listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", p.Host))
		if err != nil {
			return hint.Errorf("cannot publish the sandbox's port %d: %w", p.Sandbox, err).
				Hint("--publish HOST:%d puts it on another port, and 0:%[1]d on any free one", p.Sandbox)
		}
		if p.Host == p.Sandbox && t.sharesLoopback() { // the command itself is to have the port
			_ = listener.Close()
		} else {
			t.listeners[listener] = p.Sandbox
		}
		p.Host = listener.Addr().(*net.TCPAddr).AddrPort().Port()
		t.published = append(t.published, p)
	}
	return nil
}

func (t *Tunnel) publish(listener net.Listener, port uint16) {
	slots := semaphore.NewWeighted(backends.MaxConnections)
	for slots.Acquire(t.ctx, 1) == nil {
		client, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil { // such as too many open files, which passes
			time.Sleep(50 * time.Millisecond)
			slots.Release(1)
			continue
		}
		go func() {
			defer slots.Release(1)
			defer client.Close() // which is all that it can be told of a failure
			if server, err := t.box.Load().Dial(t.ctx, fmt.Sprint("localhost:", port)); err == nil {
				server.Join(client.(*net.TCPConn))
			}
		}()
	}
}
