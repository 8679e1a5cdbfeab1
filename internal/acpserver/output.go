package acpserver

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/berth/berth/internal/awake"
	"github.com/berth/berth/internal/hint"
)

// writeLimit is how long an editor may take to read one message, and lastWriteLimit the same once the server is ending.
const (
	writeLimit     = time.Minute
	lastWriteLimit = 2 * time.Second
)

var errNotReading = hint.Errorf("the editor has stopped reading").Hint("the work is on its branch; load the thread again")

// A timedWriter ends the server if the editor stops reading. Sessions do not wait for the editor,
// so their events would otherwise pile up. The writer serves one goroutine at a time.
type timedWriter struct {
	out io.Writer
	// life is the server's context, which end cancels.
	life    context.Context
	end     context.CancelCauseFunc
	stalled bool
}

func (w *timedWriter) Write(message []byte) (int, error) {
	if w.stalled {
		return 0, errNotReading
	}
	written := make(chan error, 1)
	go func() { // the connection never uses the message's bytes again
		_, err := w.out.Write(message)
		written <- err
	}()
	late := make(chan struct{})
	timer := awake.AfterFunc(writeLimit, sync.OnceFunc(func() { close(late) }))
	defer timer.Stop()
	for ending := w.life.Done(); ; {
		select {
		case err := <-written:
			return len(message), err
		case <-ending:
			ending = nil
			timer.Reset(lastWriteLimit)
		case <-late:
			w.stalled = true
			w.end(errNotReading)
			return 0, errNotReading
		}
	}
}
