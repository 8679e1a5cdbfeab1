package git

import (
	"io"
	"testing"
	"time"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
)

func TestAnIdleReaderEndsItsProcessAndReadsAgain(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testenv.Shell(t, dir, "git init -q; git commit -q --allow-empty -m First")
	r := &reader{git: Runner{Dir: dir}}
	defer r.close()
	hasProcess := func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.batch != nil
	}
	for range 2 {
		expect.NoError(t, r.each([]string{"HEAD"}, func(int, string, io.Reader, int64) error { return nil }))
		for hasProcess() { // or the test times out
			time.Sleep(10 * time.Millisecond)
		}
	}
}
