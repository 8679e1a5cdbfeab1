package depot

import (
	"cmp"
	"crypto/rand"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/berth/berth/internal/dev/expect"
)

// newSource returns a folder that only its owner can read, and the content of its program.
func newSource(t *testing.T) (dir, program string) {
	dir = t.TempDir()
	content := make([]byte, 1<<20)
	_, _ = rand.Read(content)
	expect.NoError(t, os.Mkdir(dir+"/bin", 0o700))
	expect.NoError(t, os.WriteFile(dir+"/bin/program", content, 0o700))
	expect.NoError(t, os.Symlink("program", dir+"/bin/alias"))
	return dir, string(content)
}

// transfer joins a sender to a receiver. The receiver reads through filter, if that is set.
func transfer(t *testing.T, source, dir string, filter func(io.Reader) io.Reader) (held *os.File, sent bool, err error) {
	ours, theirs := net.Pipe()
	var in io.Reader = theirs
	if filter != nil {
		in = filter(in)
	}
	var receiveErr error
	var receiving sync.WaitGroup
	receiving.Go(func() {
		defer theirs.Close()
		held, receiveErr = Receive(t.Context(), struct {
			io.Reader
			io.Writer
		}{in, theirs}, dir)
	})
	progress := func(what string, _, _ int64) { sent = sent || strings.HasPrefix(what, "sending") }
	sendErr := Sender{Dir: source, Compress: true, Progress: progress}.Send(ours)
	_ = ours.Close()
	receiving.Wait()
	if held != nil {
		t.Cleanup(func() { _ = held.Close() })
	}
	expect.Equal(t, "the sender and the receiver agree", sendErr == nil, receiveErr == nil)
	return held, sent, cmp.Or(receiveErr, sendErr)
}

func TestManySessionsSendOnce(t *testing.T) {
	source, program := newSource(t)
	dir := filepath.Join(t.TempDir(), "bundles", "key")
	var uploads atomic.Int32
	var sessions sync.WaitGroup
	for range 16 {
		sessions.Go(func() {
			_, sent, err := transfer(t, source, dir, nil)
			if sent {
				uploads.Add(1)
			}
			if got, _ := os.ReadFile(dir + "/bin/alias"); err != nil || string(got) != program {
				t.Errorf("a session began with %d bytes of the program, and the error %v", len(got), err)
			}
		})
	}
	sessions.Wait()
	expect.Equal(t, "uploads", uploads.Load(), 1)
	for _, name := range []string{"bin", "bin/program"} {
		info, err := os.Stat(filepath.Join(dir, name))
		expect.NoError(t, err)
		expect.Equal(t, "the mode of "+name, info.Mode().Perm(), 0o755)
	}
}

type flipper struct {
	io.Reader
	passed int
}

func (f *flipper) Read(p []byte) (int, error) {
	n, err := f.Reader.Read(p)
	if at := 500_000 - f.passed; at >= 0 && at < n {
		p[at] ^= 1
	}
	f.passed += n
	return n, err
}

func TestAFailedUploadIsNeverTakenForWhole(t *testing.T) {
	defer func(limit time.Duration) { stallLimit = limit }(stallLimit)
	silence, end := io.Pipe()
	defer end.Close()
	source, program := newSource(t)
	for name, filter := range map[string]func(io.Reader) io.Reader{
		"cut":     func(r io.Reader) io.Reader { return io.LimitReader(r, 500_000) },
		"stalled": func(r io.Reader) io.Reader { return io.MultiReader(io.LimitReader(r, 500_000), silence) },
		"changed": func(r io.Reader) io.Reader { return &flipper{Reader: r} },
	} {
		dir := filepath.Join(t.TempDir(), "key")
		if name == "stalled" {
			stallLimit = 50 * time.Millisecond
		}
		if _, _, err := transfer(t, source, dir, filter); err == nil || isWhole(dir) {
			t.Errorf("an upload that was %s gave the error %v", name, err)
		}
		stallLimit = time.Minute

		// A receiver that is killed leaves its files.
		expect.NoError(t, os.MkdirAll(dir+"/bin", 0o755))
		expect.NoError(t, os.WriteFile(dir+"/bin/program", []byte("half"), 0o755))
		_, _, err := transfer(t, source, dir, nil)
		expect.NoError(t, err)
		got, _ := os.ReadFile(dir + "/bin/program")
		expect.Equal(t, "the next upload is whole", string(got) == program, true)
	}
}

func TestSweepRemovesOnlyWhatIsOldAndUnused(t *testing.T) {
	source, _ := newSource(t)
	top := t.TempDir()
	long := time.Now().Add(-StaleAfter - time.Hour)
	for _, name := range []string{"recent", "old", "old-in-use", "old-used-again"} {
		dir := filepath.Join(top, name)
		held, _, err := transfer(t, source, dir, nil)
		expect.NoError(t, err)
		if name != "recent" {
			expect.NoError(t, os.Chtimes(filepath.Join(dir, Marker), long, long))
		}
		if name == "old-used-again" {
			expect.NoError(t, held.Close())
			held, _, err = transfer(t, source, dir, nil)
			expect.NoError(t, err)
		}
		if name != "old-in-use" {
			expect.NoError(t, held.Close())
		}
	}
	Sweep(top)
	var left []string
	entries, _ := os.ReadDir(top)
	for _, entry := range entries {
		left = append(left, entry.Name())
	}
	expect.Equal(t, "left", strings.Join(left, " "), "old-in-use old-used-again recent")
}

func TestIsKey(t *testing.T) {
	for key, want := range map[string]bool{"claude-2.1-ab": true, "": false, "..": false, "a/b": false, "A": false, "a b": false} {
		expect.Equal(t, key, IsKey(key), want)
	}
}
