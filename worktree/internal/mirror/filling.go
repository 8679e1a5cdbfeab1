package mirror

import (
	"context"
	"time"
)

const (
	// moment is how long a filling waits to be needed, which spares a quick command that changes nothing.
	moment = 250 * time.Millisecond
	// fewFiles can be written in about that time.
	fewFiles = 2000
)

// A filling is the first writing of the worktree's files, in the background.
type filling struct {
	// start fires when the writing is to begin.
	start  *time.Timer
	cancel func()
	done   chan struct{}
	err    error
	// large says that a step must neither wait for the filling nor compete with it.
	large bool
	// awaited says that a step has waited for the filling.
	awaited bool
}

// FillLater starts to write the files of a tree in the background, unless the folder is filled. Files says about how many there are.
func (m *Mirror) FillLater(tree string, files int) {
	if m == nil || m.Ready() || m.filling != nil {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	f := &filling{start: time.NewTimer(moment), cancel: cancel, done: make(chan struct{}), large: files > fewFiles}
	m.filling = f
	go func() {
		defer close(f.done)
		<-f.start.C
		f.err = m.fill(ctx, tree)
	}()
}

// ReadySoon is Ready for a step that has changed files. The first such step waits a moment for a small filling.
// A large filling is put off until no step has come for a moment, as while a model thinks.
// The first step after a filling makes up for the steps that the worktree has missed.
func (m *Mirror) ReadySoon() bool {
	switch {
	case m == nil || m.filling == nil:
	case m.filling.large:
		m.filling.start.Reset(moment)
	case !m.filling.awaited:
		m.filling.awaited = true
		m.filling.start.Reset(0)
		select {
		case <-m.filling.done:
		case <-time.After(moment):
		}
	}
	return m.Ready()
}

// Wait returns once the first filling is done.
func (m *Mirror) Wait() error {
	f := m.filling
	if f == nil {
		return nil
	}
	f.start.Reset(0)
	<-f.done
	f.cancel()
	m.filling = nil
	return f.err
}

// Stop gives up a filling that is under way.
func (m *Mirror) Stop() {
	if m.filling != nil {
		m.filling.cancel()
		_ = m.Wait() // the next filling starts over
	}
}
