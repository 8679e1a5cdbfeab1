package backends_test

import (
	"bytes"
	"compress/flate"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/backends/internal/wire"
)

// The protocol's numbers, declared again so that these tests can break its rules.
const (
	frameData, frameCredit, framePing                           = 2, 3, 5
	recordValue, recordError, recordFile, recordData, recordEnd = 1, 2, 3, 4, 6

	squeezed         = 0x80
	maxFrame, window = 128 << 10, 2 << 20
	// The first call starts the guest, so the one under test is the second.
	secondCall = 2
)

func frame(kind byte, call, length uint32, data []byte) []byte {
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32([]byte{kind}, call), length)
	return append(header, data...)
}

func record(kind byte, data string) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{kind}, uint32(len(data))), data...)
}

// answer returns the frames that carry records on the second call.
func answer(records ...[]byte) (frames []byte) {
	for chunk := range slices.Chunk(slices.Concat(records...), 64<<10) {
		frames = append(frames, frame(frameData, secondCall, uint32(len(chunk)), chunk)...)
	}
	return frames
}

func deflate(data []byte) []byte {
	var out bytes.Buffer
	w, _ := flate.NewWriter(&out, flate.BestSpeed) // the level is a valid one
	_, _ = w.Write(data)                           // into memory
	_ = w.Close()
	return out.Bytes()
}

// squeezedAnswer returns a frame on the second call that claims to be compressed.
func squeezedAnswer(data []byte) []byte {
	return frame(frameData|squeezed, secondCall, uint32(len(data)), data)
}

// fake is a backend whose guest is a function, and both ends of its stream.
type fake struct {
	backends.Backend
	in  *io.PipeReader
	out *io.PipeWriter
}

func (f fake) Connect(context.Context) (io.ReadWriteCloser, error) { return f, nil }
func (f fake) Read(p []byte) (int, error)                          { return f.in.Read(p) }
func (f fake) Write(p []byte) (int, error)                         { return f.out.Write(p) }
func (f fake) Close() error                                        { return errors.Join(f.in.Close(), f.out.Close()) }

// awaitCall reads frames up to the one that opens a call.
func (f fake) awaitCall() {
	for header := make([]byte, 9); header[0] != 1; {
		if _, err := io.ReadFull(f, header); err != nil {
			return
		}
		_, _ = io.CopyN(io.Discard, f, int64(binary.BigEndian.Uint32(header[5:])))
	}
}

func open(t *testing.T, guest func(stream fake)) *backends.Sandbox {
	t.Helper()
	hostIn, guestOut := io.Pipe()
	guestIn, hostOut := io.Pipe()
	go guest(fake{in: guestIn, out: guestOut})
	box, err := backends.Open(t.Context(), fake{in: hostIn, out: hostOut}, backends.Layout{}, backends.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = box.Close() })
	return box
}

// openRaw returns a sandbox whose guest starts properly, waits for the next call, and then does as it likes.
func openRaw(t *testing.T, then func(stream fake)) *backends.Sandbox {
	return open(t, func(stream fake) {
		stream.awaitCall()
		started := record(recordValue, "null")
		_, _ = stream.Write(frame(frameData, 1, uint32(len(started)), started))
		stream.awaitCall()
		then(stream)
	})
}

// openSaying returns a sandbox whose guest answers with the bytes, and then nothing.
func openSaying(t *testing.T, reply []byte) *backends.Sandbox {
	return openRaw(t, func(stream fake) {
		go io.Copy(io.Discard, stream) //nolint:errcheck // ends with the stream
		_, _ = stream.Write(reply)
	})
}

// openServing returns a sandbox whose guest keeps to the rules of frames and windows.
func openServing(t *testing.T, serve func(*wire.Call)) *backends.Sandbox {
	return open(t, func(stream fake) {
		wire.NewConn(stream, func(call *wire.Call) {
			var req wire.Request
			if call.Get(&req, nil, nil) == nil && req.Start == nil {
				serve(call)
			}
			call.Finish(nil, nil)
		})
	})
}

func skipContent(change.File, io.Reader) error { return nil }

// requests are all the kinds of answer that the host reads.
var requests = []func(context.Context, *backends.Sandbox) error{
	func(ctx context.Context, s *backends.Sandbox) error { return s.Workspace().Changes(ctx, skipContent) },
	func(ctx context.Context, s *backends.Sandbox) error {
		_, err := s.Run(ctx, backends.Command{Timeout: time.Second}, nil, nil)
		return err
	},
	func(ctx context.Context, s *backends.Sandbox) error {
		_, err := s.Read(ctx, backends.Read{Bytes: 10})
		return err
	},
	func(ctx context.Context, s *backends.Sandbox) error {
		_, err := s.Search(ctx, backends.Search{})
		return err
	},
	func(ctx context.Context, s *backends.Sandbox) error {
		_, err := s.Job(ctx, backends.JobCall{})
		return err
	},
	func(ctx context.Context, s *backends.Sandbox) error {
		// A shell has no limit of its own: its user ends it.
		ctx, cancel := context.WithTimeoutCause(ctx, time.Hour, errors.New("the shell did not answer"))
		defer cancel()
		_, err := s.Shell(ctx, backends.Console{In: strings.NewReader("typed"), Out: io.Discard, Terminal: &backends.Terminal{}})
		return err
	},
}

// Places in requests.
const changes, run, read, search, shell = 0, 1, 2, 3, 5

func TestHostileGuestIsRefused(t *testing.T) {
	t.Parallel()
	file := record(recordFile, "\x01id\x00\x00path")
	full := deflate(make([]byte, maxFrame))
	for name, c := range map[string]struct {
		request int
		reply   []byte
		cause   string
	}{
		"a banner":              {run, []byte("Welcome to this machine\n"), "unknown kind"},
		"an oversized frame":    {run, frame(frameData, secondCall, 1<<32-1, nil), "a frame of 4294967295 bytes"},
		"an oversized record":   {run, answer([]byte{recordValue, 0xff, 0xff, 0xff, 0xff}), "a record of 4294967295 bytes"},
		"a malformed value":     {run, answer(record(recordValue, `{"Code":"x"}`)), "malformed value"},
		"output unasked":        {run, answer(record(recordData, "x")), "in place of a value"},
		"a shell's huge output": {shell, answer([]byte{recordData, 0xff, 0xff, 0xff, 0xff}), "a record of 4294967295 bytes"},
		"a file from a shell":   {shell, answer(file), "in place of a value"},
		"a shell's wild code":   {shell, answer(record(recordValue, `{"Code":256}`)), "no exit code"},
		"a silent shell":        {shell, nil, "no heartbeat"},
		"a file without a path": {changes, answer(record(recordFile, "\x01id")), "malformed file"},
		"an unknown mode":       {changes, answer(record(recordFile, "\x09id\x00\x00path")), "malformed file"},
		"a file inside a file":  {changes, answer(file, file), "malformed file"},
		"empty content":         {changes, answer(file, record(recordData, "")), "malformed file"},
		"too long an excerpt":   {read, answer(record(recordData, "eleven byte")), "more than was asked for"},
		"too many matches":      {search, answer(record(recordValue, `{"Lines":[`+strings.Repeat(`"",`, 5000)+`""]}`)), "more than was asked for"},
		"an endless error":      {run, answer(record(recordError, strings.Repeat("e", 1<<20))), "eee"},
		"a frame that swells":   {run, squeezedAnswer(deflate(make([]byte, maxFrame+1))), "damaged or too large"},
		"half a deflated frame": {run, squeezedAnswer(full[:len(full)/2]), "damaged or too large"},
		"a frame not deflated":  {run, squeezedAnswer(record(recordValue, "null")), "damaged or too large"},
		"a deflated heartbeat":  {run, frame(framePing|squeezed, 0, 0, nil), "unknown kind"},
		"silence":               {changes, nil, "no heartbeat"},
		"half a frame":          {changes, frame(frameData, secondCall, 100, nil), "no heartbeat"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				err := requests[c.request](t.Context(), openSaying(t, c.reply))
				if err == nil || !strings.Contains(err.Error(), c.cause) || len(err.Error()) > 4096 {
					t.Errorf("got the error %.200v, want a short one that says %q", err, c.cause)
				}
			})
		})
	}
}

func TestGuestThatIgnoresItsWindow(t *testing.T) {
	t.Parallel()
	file := answer(record(recordFile, "\x01id\x00\x00path"))
	// What counts is the size of the data once it is expanded.
	for _, flood := range [][]byte{answer(make([]byte, 2*window)), bytes.Repeat(squeezedAnswer(deflate(make([]byte, maxFrame))), 2*window/maxFrame)} {
		synctest.Test(t, func(t *testing.T) {
			box := openSaying(t, slices.Concat(file, flood))
			_ = box.Workspace().Changes(t.Context(), func(change.File, io.Reader) error {
				synctest.Wait() // a slow reader
				return io.ErrClosedPipe
			})
			if err := box.Quiet(t.Context()); !errors.Is(err, backends.ErrLost) || !strings.Contains(err.Error(), "more data than was asked for") {
				t.Errorf("got the error %v", err)
			}
		})
	}
}

func TestGuestThatTalksAndNeverListens(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		box := openRaw(t, func(stream fake) {
			for err := error(nil); err == nil; time.Sleep(time.Second) {
				_, err = stream.Write(frame(framePing, 0, 0, nil))
			}
		})
		if err := box.Write(t.Context(), "file", make([]byte, 1<<20)); !errors.Is(err, backends.ErrLost) {
			t.Errorf("got the error %v", err)
		}
		time.Sleep(time.Minute) // the fake clock's, for the guest to end
	})
}

func TestGuestThatNeverAnswers(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		for i, request := range requests {
			box := openServing(t, func(call *wire.Call) {
				ctx, cancel := call.Context()
				defer cancel()
				<-ctx.Done()
			})
			if err := request(t.Context(), box); err == nil || !strings.Contains(err.Error(), "did not answer") {
				t.Errorf("request %d: got the error %v", i, err)
			}
		}
	})
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

// This test measures the whole process, so it is not parallel.
func TestHostileGuestTakesLittleMemory(t *testing.T) {
	bomb := squeezedAnswer(deflate(make([]byte, 100<<20)))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)

	box := openServing(t, func(call *wire.Call) {
		_ = call.PutFiles(func(visit change.Visit) error { return visit(change.File{Path: "endless"}, endless{}) })
	})
	if err := box.Workspace().Changes(t.Context(), skipContent); !errors.Is(err, backends.ErrLost) || !strings.Contains(err.Error(), "endless") {
		t.Errorf("an endless file gave the error %v", err)
	}
	box = openSaying(t, answer(record(recordValue, "["+strings.Repeat("{},", 600_000)+"{}]")))
	if jobs, err := box.Job(t.Context(), backends.JobCall{Action: "list"}); err != nil || len(jobs) != wire.MaxJobs {
		t.Errorf("an enormous list gave %d jobs and the error %v", len(jobs), err)
	}
	if err := openSaying(t, bomb).Quiet(t.Context()); !errors.Is(err, backends.ErrLost) || !strings.Contains(err.Error(), "damaged or too large") {
		t.Errorf("a bomb gave the error %v", err)
	}

	runtime.ReadMemStats(&after)
	if total := (after.TotalAlloc - before.TotalAlloc) >> 20; total > 100 {
		t.Errorf("%d MiB were allocated", total)
	}
}

// FuzzHost checks that no answer makes the host panic, hang or leave a goroutine behind.
func FuzzHost(f *testing.F) {
	end := record(recordEnd, "")
	for request := range byte(len(requests)) {
		f.Add(request, answer(record(recordFile, "\x01id\x00\x00path"), record(recordData, "text"), end, end, record(recordValue, "null")))
		f.Add(request, answer(record(recordData, "text"), record(recordValue, `{"Head":"AA==","Lines":["a"],"Size":4}`)))
		f.Add(request, append(frame(frameCredit, secondCall, 1<<32-1, nil), answer(record(recordValue, "[{},null]"))...))
		f.Add(request, squeezedAnswer(deflate(record(recordValue, "null"))))
		f.Add(request, bytes.Repeat(frame(1, 7, 1, []byte{1}), 3))
	}
	f.Fuzz(func(t *testing.T, request byte, reply []byte) {
		synctest.Test(t, func(t *testing.T) {
			_ = requests[int(request)%len(requests)](t.Context(), openSaying(t, reply))
		})
	})
}
