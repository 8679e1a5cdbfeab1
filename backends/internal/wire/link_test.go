package wire

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/berth/berth/internal/dev/expect"
)

// rig is both ends of a link, with carriers that a test can fail.
type rig struct {
	host  *HostLink
	guest *GuestLink

	mu      sync.Mutex
	current net.Conn
}

// newRig returns once the guest has the terms. Only the host's side of a carrier fails, so the guest takes no failure for a kill.
func newRig(t *testing.T) *rig {
	r := &rig{}
	r.host = NewHostLink(r.carrier(func(far io.ReadWriteCloser) { r.guest = NewGuestLink(far) }), "the host", func(_ context.Context, socket string) (io.ReadWriteCloser, error) {
		return r.carrier(func(far io.ReadWriteCloser) { go Attach(far, socket) }), nil //nolint:errcheck // the link notices
	})
	r.host.Resume(Resumption{Patience: time.Minute}, func(error) bool { return true })
	t.Cleanup(func() { _, _ = r.guest.Close(), r.host.Close() })
	_, err := r.host.Write([]byte{0})
	expect.NoError(t, err)
	_, err = r.guest.Read(make([]byte, 1))
	expect.NoError(t, err)
	return r
}

// unaware is a carrier that never learns of its end.
type unaware struct {
	net.Conn
}

func (u unaware) Read(p []byte) (int, error) {
	n, err := u.Conn.Read(p)
	if err != nil {
		select {}
	}
	return n, nil
}

func (u unaware) Write(p []byte) (int, error) { return Lenient{u.Conn}.Write(p) }

func (r *rig) carrier(serve func(io.ReadWriteCloser)) net.Conn {
	near, far := net.Pipe()
	serve(unaware{far})
	r.mu.Lock()
	defer r.mu.Unlock()
	r.current = near
	return near
}

func (r *rig) cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	_ = r.current.Close() // it may be closed already
}

func TestALinkKeepsEveryByteThroughManyCarriers(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	data := make([]byte, 3*linkWindow)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // never fails
	go io.Copy(r.guest, r.guest)                  //nolint:errcheck // an echo, which ends with the link
	go r.host.Write(data)                         //nolint:errcheck // the reader notices
	var back bytes.Buffer
	for back.Len() < len(data) {
		_, err := io.CopyN(&back, r.host, min(1+rand.Int64N(2<<20), int64(len(data)-back.Len())))
		expect.NoError(t, err)
		r.cut()
	}
	expect.Equal(t, "the bytes are the same", bytes.Equal(back.Bytes(), data), true)
	r.host.locked(func() { expect.Equal(t, "there were new carriers", r.host.attempt > 0, true) })
}

func TestACarrierWithoutTheKeyIsTurnedAway(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	stranger, err := net.Dial("unix", socketAddress(r.host.agreed.Socket))
	expect.NoError(t, err)
	defer stranger.Close()
	expect.NoError(t, binary.Write(stranger, binary.BigEndian, hello{Attempt: 1}))
	heard, _ := io.ReadAll(stranger) // until it is closed
	expect.Equal(t, "what the stranger has heard", string(heard), string(endIsThere))
	_, err = r.guest.Write([]byte("on"))
	expect.NoError(t, err)
	_, err = io.ReadFull(r.host, make([]byte, 2))
	expect.NoError(t, err)
}

func TestTheHostTakesNoOtherProgramForItsGuest(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	expect.NoError(t, r.guest.Close())
	other, err := net.Listen("unix", socketAddress(r.host.agreed.Socket))
	expect.NoError(t, err)
	defer other.Close()
	r.cut()
	conn, err := other.Accept()
	expect.NoError(t, err)
	defer conn.Close()
	_, err = conn.Write(append([]byte{endIsThere}, make([]byte, binary.Size(hello{}))...))
	expect.NoError(t, err)
	_, err = io.ReadAll(r.host)
	expect.Contains(t, err.Error(), "another program has answered")
}

func encode(flags byte, read uint64, length uint32, data string) []byte {
	header := binary.BigEndian.AppendUint64([]byte{flags}, read)
	return append(binary.BigEndian.AppendUint32(append(header, 0, 0, 0, 0), length), data...)
}

func TestTheHostRefusesMalformedPackets(t *testing.T) {
	t.Parallel()
	full := encode(0, 0, maxPacketSize, strings.Repeat("x", maxPacketSize))
	for cause, sent := range map[string][]byte{
		"a packet of 4294967295 bytes": encode(0, 0, 1<<32-1, ""),
		"that it was not sent":         encode(0, 1<<63, 0, ""),
		"more data than was asked for": bytes.Repeat(full, linkWindow/maxPacketSize+2),
	} {
		near, far := net.Pipe()
		host := NewHostLink(near, "the host", nil)
		go far.Write(sent) //nolint:errcheck // the host stops reading
		<-host.done
		expect.Contains(t, host.Err().Error(), cause)
		expect.NoError(t, errors.Join(far.Close(), host.Close()))
	}
}

func TestHowLongAGuestWaits(t *testing.T) {
	t.Parallel()
	// No socket can have so long a name, which keeps the real network out of the test's clock.
	terms := `{"Socket":"` + strings.Repeat("s", 200) + `","Beat":2000000000,"Linger":60000000000}`
	for flags, want := range map[byte]time.Duration{packetTerms: time.Minute, packetTerms | packetOwed: LongestWait} {
		synctest.Test(t, func(t *testing.T) {
			near, far := net.Pipe()
			defer near.Close()
			guest, begun := NewGuestLink(far), time.Now()
			_, err := near.Write(encode(flags, 0, uint32(len(terms)), terms))
			expect.NoError(t, err)
			<-guest.done
			expect.Equal(t, "the wait", time.Since(begun), want+defaultBeat)
		})
	}
}

func TestTheHostWaitsForItsPatienceUnlessItIsHurried(t *testing.T) {
	t.Parallel()
	for hurryAfter, want := range map[time.Duration]time.Duration{time.Hour: 30 * time.Minute, time.Minute: time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			near, far := net.Pipe()
			host, begun := NewHostLink(near, "the host", func(context.Context, string) (io.ReadWriteCloser, error) {
				return nil, errors.New("no route")
			}), time.Now()
			host.Resume(Resumption{Patience: 30 * time.Minute}, func(error) bool { return true })
			ctx, cancel := context.WithTimeout(t.Context(), hurryAfter)
			defer cancel()
			defer host.Hurry(ctx)()
			expect.NoError(t, far.Close())
			_, err := io.ReadAll(host)
			expect.Equal(t, "the wait", time.Since(begun), want)
			expect.Equal(t, "the error", err.Error(), "Berth has stopped waiting for the host: no route")
			expect.Equal(t, "what Close says", host.Close(), err)
		})
	}
}
