package sshdial

import (
	"context"
	"net"

	"golang.org/x/crypto/ssh"
)

// attempt is one try at one host.
type attempt struct {
	*host
	*memory
	// ctx also ends when the host's time is up.
	ctx     context.Context
	clock   *clock
	banners *banners
	// handsOver says that the system's ssh takes over after an [unsupported] error.
	handsOver bool
	// asker is nil if nobody may be asked.
	asker askFunc
	wire  *wire
}

// connect logs in to h, through via if that is set. The new client owns via.
func (d *Dialer) connect(ctx context.Context, h *host, via *Conn) (*Conn, error) {
	limited, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	a := &attempt{host: h, memory: d.memory, ctx: limited, handsOver: d.system != nil}
	if !h.batch {
		a.asker = d.ask
	}
	a.clock = startClock(h.timeout, func() { cancel(errTimeout) })
	defer a.clock.stop()
	a.banners = &banners{name: h.title(), notice: d.notice, memory: d.memory, clock: a.clock}
	client, err := a.run(via)
	switch {
	case err == nil:
		a.reached[h] = true
		return client, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	return nil, a.explain(err)
}

func (a *attempt) run(via *Conn) (*Conn, error) {
	trust, err := newTrust(a)
	if err != nil {
		return nil, refusal{err}
	}
	conn, err := a.open(via)
	if err != nil {
		return nil, err
	}
	a.wire = &wire{Conn: conn, via: via}
	keep := context.AfterFunc(a.ctx, func() { _ = a.wire.Close() })
	defer keep()
	login := &login{attempt: a, prompts: map[string]int{}}
	secured, channels, requests, err := ssh.NewClientConn(a.wire, a.address(), &ssh.ClientConfig{
		User: a.user, AuthCallback: login.next,
		BannerCallback: func(text string) error {
			a.banners.show(text)
			return nil
		},
		HostKeyCallback: trust.check, HostKeyAlgorithms: trust.algorithms(),
	})
	if err != nil {
		return nil, err
	}
	client := ssh.NewClient(secured, channels, requests)
	if !keep() {
		return nil, a.ctx.Err()
	}
	login.remember()
	return newConn(client, a.wire, a.host), nil
}

func (a *attempt) open(via *Conn) (net.Conn, error) {
	switch {
	case via != nil:
		return via.DialContext(a.ctx, "tcp", a.address())
	case a.proxyCommand != "":
		return startProxy(a.host)
	}
	return new(net.Dialer).DialContext(a.ctx, a.network, a.address())
}

func (a *attempt) ask(question string, secret bool) (string, error) {
	defer a.clock.pause()()
	return a.asker(a.ctx, question, secret)
}
