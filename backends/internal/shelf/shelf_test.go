package shelf

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/filelock"
)

func TestAFileStaysWhileASandboxUsesIt(t *testing.T) {
	t.Parallel()
	root, names := t.TempDir(), []string{"pack/a"}
	dir := filepath.Join(root, "shelf")
	expect.NoError(t, os.MkdirAll(root+"/first/pack", 0o755))
	expect.NoError(t, os.WriteFile(root+"/first/pack/a", []byte("history"), 0o444))
	expect.NoError(t, New(dir, root+"/first").Give(t.Context(), names))
	take := func(sandbox string) bool {
		complete, err := New(dir, filepath.Join(root, sandbox)).Take(t.Context(), names)
		expect.NoError(t, err)
		return complete
	}
	remove := func(sandbox string) {
		expect.NoError(t, errors.Join(os.RemoveAll(filepath.Join(root, sandbox)), Sweep(dir)))
	}
	expect.Equal(t, "taken from the first", take("second"), true)
	remove("first")
	expect.Equal(t, "taken from the second", take("third"), true)
	remove("second")
	remove("third")
	_, err := os.Stat(dir)
	expect.Equal(t, "the shelf is gone", errors.Is(err, os.ErrNotExist), true)
	expect.Equal(t, "taken from nobody", take("fourth"), false)

	_, err = New(dir, root+"/fourth").Take(t.Context(), []string{"../outside"})
	expect.Equal(t, "a name outside is refused", err != nil, true)
}

func TestOnlyAHolderAtWorkIsWaitedFor(t *testing.T) {
	t.Parallel()
	t.Run("at work", func(t *testing.T) {
		t.Parallel()
		dir := t.TempDir()
		holder := New(dir, "")
		expect.NoError(t, holder.Lock(t.Context()))
		defer holder.Unlock()
		ctx, cancel := context.WithTimeout(t.Context(), stoppedAfter+3*beat)
		defer cancel()
		waiter := New(dir, "")
		defer waiter.Unlock()
		expect.Equal(t, "still waiting", errors.Is(waiter.Lock(ctx), context.DeadlineExceeded), true)
	})
	t.Run("stopped", func(t *testing.T) {
		t.Parallel()
		held, err := os.Open(t.TempDir())
		expect.NoError(t, err)
		defer held.Close()
		expect.NoError(t, filelock.Wait{}.Lock(t.Context(), held, filelock.Exclusive))
		expect.NoError(t, New(held.Name(), "").Lock(t.Context()))
	})
}
