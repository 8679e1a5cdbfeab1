package backends_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/backends/internal/wire"
	"github.com/berth/berth/internal/dev/expect"
)

// metered counts the bytes that one end of a stream writes.
type metered struct {
	fake
	written *atomic.Int64
}

func (m metered) Write(p []byte) (int, error) {
	m.written.Add(int64(len(p)))
	return m.fake.Write(p)
}

// connect returns the host's end of a connection, and the count of the bytes that go both ways.
func connect(t *testing.T, serve func(*wire.Call)) (*wire.Conn, *atomic.Int64) {
	hostIn, guestOut := io.Pipe()
	guestIn, hostOut := io.Pipe()
	traffic := new(atomic.Int64)
	wire.NewConn(metered{fake{in: guestIn, out: guestOut}, traffic}, serve)
	host := wire.NewConn(metered{fake{in: hostIn, out: hostOut}, traffic}, nil)
	t.Cleanup(func() { host.Break(io.EOF) })
	return host, traffic
}

func randomBytes(r *rand.Rand, size int) []byte {
	data := make([]byte, size)
	for i := range data {
		data[i] = byte(r.Uint32())
	}
	return data
}

// compressed sends data over a compressing connection, checks what arrives, and returns the cost in bytes.
func compressed(t *testing.T, data []byte) int {
	t.Helper()
	arrived := make(chan []byte, 1)
	host, traffic := connect(t, func(call *wire.Call) {
		got, _ := io.ReadAll(call.Stream()) // closing the call cuts it off
		arrived <- got
	})
	host.SetFar(true)
	call := host.Open()
	_, err := call.Stream().Write(data)
	expect.NoError(t, err)
	call.Close()
	expect.Equal(t, "the data is whole", bytes.Equal(<-arrived, data), true)
	return int(traffic.Load())
}

func TestCompressionPaysOrCostsNothing(t *testing.T) {
	t.Parallel()
	const size, slack = 6 << 20, 2 << 10
	noise, text := randomBytes(rand.New(rand.NewPCG(1, 2)), size), bytes.Repeat([]byte("some text\n"), size/10)
	for name, c := range map[string]struct {
		data []byte
		most int
	}{
		"text":             {text, size / 50},
		"noise":            {noise, size + slack},
		"text after noise": {slices.Concat(noise, text), size + size/4},
	} {
		if cost := compressed(t, c.data); cost > c.most {
			t.Errorf("%s took %d bytes, want at most %d", name, cost, c.most)
		}
	}
}

func TestCompressionKeepsEveryByte(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(3, 4))
	for range 40 {
		var data []byte
		for range 1 + r.IntN(3) {
			// Around the sizes at which a frame is compressed, counts as full, and is split.
			size := []int{10, 1 << 10, 64 << 10, 128 << 10}[r.IntN(4)] - 8 + r.IntN(16)
			data = append(data, [][]byte{make([]byte, size), randomBytes(r, size)}[r.IntN(2)]...)
		}
		compressed(t, data)
	}
}

// listed is a folder that can only be listed.
type listed struct {
	change.Files
	files []change.File
}

func (l listed) List(context.Context, []string) ([]change.File, error) { return l.files, nil }

// listLike returns what the host makes of a folder with these files, and the cost in bytes.
func listLike(t *testing.T, files, like []change.File) ([]change.File, int64) {
	t.Helper()
	host, traffic := connect(t, func(call *wire.Call) {
		var req wire.Sync
		if call.Get(&req, nil, nil) == nil {
			call.Finish(call.ServeFolder(t.Context(), req, listed{files: files}))
		}
	})
	folder := wire.Folder(func(_ context.Context, req wire.Sync, exchange func(*wire.Call) error) error {
		call := host.Open()
		defer call.Close()
		expect.NoError(t, call.Put(req))
		return exchange(call)
	})
	got, err := folder.ListLike(t.Context(), nil, like)
	expect.NoError(t, err)
	return got, traffic.Load()
}

func randomFiles(r *rand.Rand, count int) (files []change.File) {
	for i := range count {
		path := fmt.Sprint(pick(r, "", "a/", "\xff\n/"), i)
		files = append(files, change.File{Path: path, Mode: change.Mode(1 + r.IntN(3)), ID: fmt.Sprintf("%040x", r.IntN(5))})
	}
	return files
}

// edit makes one of the changes that a sum might miss.
func edit(r *rand.Rand, files []change.File) []change.File {
	if len(files) == 0 || r.IntN(6) == 0 {
		return append(files, change.File{Path: fmt.Sprint("new/", r.Uint64()), Mode: change.Regular, ID: "0"})
	}
	i := r.IntN(len(files))
	f, other := &files[i], &files[r.IntN(len(files))]
	switch r.IntN(5) {
	case 0:
		return slices.Delete(files, i, i+1)
	case 1:
		f.Mode = f.Mode%3 + 1
	case 2:
		f.ID, other.ID = other.ID, f.ID
	case 3:
		f.Path += "~"
	case 4:
		*f = change.File{Path: f.Path, Mode: change.Unreadable, Problem: pick(r, "denied", "too large")}
	}
	return files
}

func TestListLikeEqualsList(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(5, 6))
	for round := range 500 {
		like := randomFiles(r, r.IntN(1<<r.IntN(9)))
		files := slices.Clone(like)
		for range r.IntN(1 << r.IntN(7)) {
			files = edit(r, files)
		}
		if r.IntN(2) == 0 {
			like, files = files, like
		}
		r.Shuffle(len(like), func(i, j int) { like[i], like[j] = like[j], like[i] })
		if got, _ := listLike(t, files, like); len(got) != len(files) || difference(got, files) != "" {
			t.Fatalf("round %d: %d files in place of %d: %s", round, len(got), len(files), difference(got, files))
		}
	}
}

func TestListLikeSendsLittle(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(7, 8))
	like := randomFiles(r, 10_000)
	files := edit(r, edit(r, slices.Clone(like)))
	_, whole := listLike(t, files, nil)
	if _, little := listLike(t, files, like); little*50 > whole {
		t.Errorf("two changes took %d bytes, and the whole list %d", little, whole)
	}
}

// unwritten is endless content that costs nothing to read.
type unwritten struct{}

func (unwritten) Read(p []byte) (int, error) { return len(p), nil }

func TestACommittedFileOverTheLimitReachesTheGuest(t *testing.T) {
	t.Parallel()
	const size = change.MaxFileSize + 1
	host, _ := connect(t, func(call *wire.Call) {
		var got int64
		err := call.GetFiles(func(_ change.File, content io.Reader) (err error) {
			got, err = io.Copy(io.Discard, content)
			return err
		})
		call.Finish(got, err)
	})
	call := host.Open()
	defer call.Close()
	expect.NoError(t, call.PutFiles(func(visit change.Visit) error {
		return visit(change.File{Path: "data", Mode: change.Regular}, io.LimitReader(unwritten{}, size))
	}))
	var got int64
	expect.NoError(t, call.Ask(&got, nil, nil))
	expect.Equal(t, "bytes", got, size)
}
