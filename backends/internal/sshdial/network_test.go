package sshdial

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
)

// relayed returns a Host block that reaches the server through a relay.
func relayed(alias string, s *lab.SSH, relay *lab.Relay) string {
	return entryFor(alias, s, keyOf(s), knowing(s), fmt.Sprint("Port ", relay.Port()), "HostKeyAlias "+listed(s))
}

func listen(t *testing.T) (listener net.Listener, config string) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener, fmt.Sprint("HostName 127.0.0.1\nPort ", listener.Addr().(*net.TCPAddr).Port)
}

// closedPort returns a port that refuses connections, and that nobody else can
// take: the near end of a connection.
func closedPort(t *testing.T) string {
	t.Helper()
	listener, _ := listen(t)
	conn, err := (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}}).Dial("tcp", listener.Addr().String())
	expect.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return fmt.Sprint("HostName 127.0.0.1\nPort ", conn.LocalAddr().(*net.TCPAddr).Port)
}

func TestUnreachable(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.unreachable(d.dialer(closedPort(t)), "cannot reach", "connection refused", "\nhint: ")
	_, silent := listen(t)
	d.unreachable(d.dialer(silent, "ConnectTimeout 1"), "no answer in 1s")
}

func TestCancelledInTheHandshake(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	listener, config := listen(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	hungUp := make(chan struct{})
	go func() {
		defer close(hungUp)
		conn, err := listener.Accept()
		cancel()
		if err == nil {
			defer conn.Close()
			_, _ = io.Copy(io.Discard, conn)
		}
	}()
	_, err := d.dialer(config, "ConnectTimeout none").Dial(ctx)
	expect.Equal(t, "error", err, context.Canceled)
	<-hungUp
}

func TestBusyServerIsWorthAnotherTry(t *testing.T) {
	t.Parallel()
	d, s := newDesk(t), startServer(t, "MaxStartups 1")
	first, err := net.Dial("tcp", s.Addr())
	expect.NoError(t, err)
	defer first.Close()
	_, err = bufio.NewReader(first).ReadString('\n')
	expect.NoError(t, err)
	d.unreachable(d.dialer(entryFor("box", s, keyOf(s), knowing(s))), "cannot reach")
}

func TestQuestionsDoNotCountAgainstTheTimeout(t *testing.T) {
	t.Parallel()
	d, s := newDesk(t), startServer(t)
	d.logsIn(d.dialerWith(Options{
		Host: "box", Config: d.write("config", entryFor("box", s, keyOf(s), "ConnectTimeout 4")),
		Ask: func(ctx context.Context, _ string, _ bool) (string, error) {
			select {
			case <-ctx.Done():
				return "", ctx.Err()
			case <-time.After(4 * time.Second):
				return "yes", nil
			}
		},
	}))
}

func TestReconnect(t *testing.T) {
	t.Parallel()
	d, s := newDesk(t), startServer(t)
	relay := startRelay(t, s)
	dialer := d.dialer(relayed("box", s, relay))
	ctx, cancel := context.WithCancel(t.Context())
	dialed, err := dialer.Dial(ctx)
	cancel()
	expect.NoError(t, err)
	client := dialed.(*Conn)
	expect.Equal(t, "after its context", d.remote(client, "echo alive"), "alive")

	relay.Refuse(true)
	relay.Cut()
	_ = client.Wait()
	_ = client.Close()
	d.failed(client.Err(), true, "lost the connection to "+dialer.String())
	d.unreachable(dialer, "cannot reach")
	relay.Refuse(false)
	d.logsIn(dialer)
}

// quicken makes keep-alives faster than a configuration can.
func quicken(h *host) { h.aliveInterval, h.aliveCount = 20*time.Millisecond, 50 }

func TestKeepAlives(t *testing.T) {
	t.Parallel()
	d, s := newDesk(t), startServer(t)
	relay := startRelay(t, s)
	dialer := d.dialer(relayed("box", s, relay))
	quicken(target(dialer))
	client := d.logsIn(dialer)
	// More answers than the count, while nothing else is said.
	for range 60 {
		before := relay.Received()
		await(func() bool { return relay.Received() > before || client.Err() != nil })
	}
	expect.NoError(t, client.Err())

	relay.Freeze()
	_ = client.Wait()
	d.failed(client.Err(), true, "keep-alives went unanswered")
	d.logsIn(dialer)
}

// unanswered holds requests back, as a long upload ahead of them would.
type unanswered struct{ ssh.Conn }

func (u unanswered) SendRequest(string, bool, []byte) (bool, []byte, error) {
	return false, nil, u.Wait()
}

func TestAnyByteIsASignOfLife(t *testing.T) {
	t.Parallel()
	d, s := newDesk(t), startServer(t)
	dialer := d.dialer(entryFor("box", s, keyOf(s), knowing(s), "ServerAliveInterval 0"))
	client := d.logsIn(dialer)
	session, err := client.NewSession()
	expect.NoError(t, err)
	output, err := session.StdoutPipe()
	expect.NoError(t, err)
	expect.NoError(t, session.Start("for i in $(seq 30); do printf .; sleep 0.05; done"))

	quicken(target(dialer))
	go (&Conn{Client: &ssh.Client{Conn: unanswered{client.Conn}}, wire: client.wire, host: client.host}).keepAlive(t.Context().Done())
	text, err := io.ReadAll(output)
	expect.NoError(t, err)
	expect.Equal(t, "output", string(text), strings.Repeat(".", 30))
}

func TestJumpHosts(t *testing.T) {
	t.Parallel()
	d, first, second, s := newDesk(t), startServer(t), startServer(t), startServer(t)
	// Each hop may go to the next one only.
	d.admit(first, `permitopen="`+second.Addr()+`" `+d.read(first.Key+".pub"))
	d.admit(second, `permitopen="`+s.Addr()+`" `+d.read(second.Key+".pub"))
	relay := startRelay(t, first)
	config := func(jumps string) string {
		return strings.Join([]string{
			entryFor("box", s, keyOf(s), knowing(s), "ProxyJump "+jumps),
			entryFor("second", second, keyOf(second), knowing(second)), relayed("first", first, relay),
		}, "\n")
	}
	dialer := d.dialer(config("first,second"))
	client := d.logsIn(dialer)
	expect.Equal(t, "home", d.remote(client, "pwd"), s.Home)
	expect.NoError(t, client.Close())
	for hop := client; hop != nil; hop = hop.wire.via {
		expect.Equal(t, "a hop ends", hop.Wait() != nil, true)
		expect.NoError(t, hop.Err())
	}

	client = d.logsIn(dialer)
	relay.Cut()
	_ = client.Wait()
	d.failed(client.Err(), true, "the jump host "+dialer.route[0].String())

	d.refused(d.dialer(config("first")), "the jump host forbids it")
	d.refused(d.dialer(config("nobody@first")), "the jump host nobody@", "did not accept")
	d.refused(d.dialer("Host first", "UserKnownHostsFile none", config("first,second")), "not a known host")
	d.unreachable(d.dialer("Host box", closedPort(t), "ProxyJump gate", entryFor("gate", s, keyOf(s), knowing(s))), "the jump host says: Connection refused")
}

func TestCloseDoesNotWaitForTheNetwork(t *testing.T) {
	t.Parallel()
	d, s := newDesk(t), startServer(t)
	relay := startRelay(t, s)
	client := d.logsIn(d.dialer(entryFor("box", s, keyOf(s), knowing(s), "ProxyJump gate"), relayed("gate", s, relay), "Host *", "ServerAliveInterval 0"))
	session, err := client.NewSession()
	expect.NoError(t, err)
	input, err := session.StdinPipe()
	expect.NoError(t, err)
	expect.NoError(t, session.Start("cat >/dev/null"))
	relay.Freeze()
	// Less than the windows goes out. The rest waits for ever.
	_, err = input.Write(make([]byte, 1<<20))
	expect.NoError(t, err)
	written := make(chan error)
	go func() {
		_, err := input.Write(make([]byte, 16<<20))
		written <- err
	}()
	expect.NoError(t, client.Close())
	expect.Equal(t, "the write fails", <-written != nil, true)
	expect.Equal(t, "closing is no failure", errors.Is(client.Err(), ErrUnreachable), false)
}

func TestCancelledInAMatchCommand(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	dialer := d.dialer(`Match exec "touch ` + d.path("started") + `; exec sleep 3600"`)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		await(func() bool { return os.Remove(d.path("started")) == nil })
	}()
	_, err := dialer.Dial(ctx)
	expect.Equal(t, "error", err, context.Canceled)
}
