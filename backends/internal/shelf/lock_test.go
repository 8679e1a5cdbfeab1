package shelf

import (
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/filelock"
)

func TestCtrlZWaitsForTheEndOfATurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shelf := New(t.TempDir(), t.TempDir())
		expect.NoError(t, shelf.Lock(t.Context()))
		var stopped atomic.Bool
		go filelock.WhileFree(func() { stopped.Store(true) })
		synctest.Wait()
		expect.Equal(t, "stopped during the turn", stopped.Load(), false)
		expect.NoError(t, shelf.Give(t.Context(), nil))
		synctest.Wait()
		expect.Equal(t, "stopped after the turn", stopped.Load(), true)
	})
}
