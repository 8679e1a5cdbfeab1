package worktree

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/berth/berth/backends/change"
)

// mirror is the worktree's folder: a copy of the last checkpoint that Berth
// writes, the user may edit, and no sandbox can reach.
type mirror struct {
	w      *Worktree
	dir    string
	folder *change.Folder
	// trees are those that Berth wrote the files from: one, or more after an
	// update that was cut short, or none while the first filling is not done.
	// A file that is in none of them was changed by hand.
	trees []string

	filling *filling
}

// moment is how long a filling waits to be needed, which spares a quick command
// that changes nothing, and how long the first step waits for a filling.
const moment = 250 * time.Millisecond

// filling is the first writing of the files, in the background.
type filling struct {
	hurry, cancel func()
	done          chan struct{}
	err           error
	// awaited says that a step has waited for it.
	awaited bool
}

func newMirror(w *Worktree) *mirror {
	m := &mirror{w: w, dir: w.options.Dir}
	if marker, err := os.ReadFile(m.marker()); err == nil && m.present() {
		m.trees = strings.Fields(string(marker))
	}
	return m
}

func (m *mirror) marker() string { return filepath.Join(m.w.options.StateDir, "worktree-trees") }

func (m *mirror) files() *change.Folder {
	if m.folder == nil {
		m.folder = change.Open(m.dir, change.Options{
			Hash: m.w.repo.Hash, Ignore: m.w.repo.IgnoreRules(), IgnoreCase: m.w.repo.IgnoresCase(),
			Cache: filepath.Join(m.w.options.StateDir, "worktree-files"),
		})
	}
	return m.folder
}

// present reports whether the folder holds anything. An empty one is no edit: it is gone.
func (m *mirror) present() bool {
	dir, err := os.Open(m.dir)
	if err != nil {
		return false
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(1)
	return len(names) > 0
}

// ready reports whether the folder is filled, and not being filled.
func (m *mirror) ready() bool {
	if m == nil {
		return false
	}
	if m.filling != nil {
		select {
		case <-m.filling.done:
			_ = m.wait() // the end of the turn tries again, and reports a failure
		default:
			return false
		}
	}
	if !m.present() { // the user has removed it
		m.trees = nil
	}
	return len(m.trees) > 0
}

// readySoon is ready, after a moment's wait for a filling. A long one is waited
// for only once, and the first step after it makes up for those that it missed.
func (m *mirror) readySoon() bool {
	if m != nil && m.filling != nil && !m.filling.awaited {
		m.filling.awaited = true
		m.filling.hurry()
		select {
		case <-m.filling.done:
		case <-time.After(moment):
		}
	}
	return m.ready()
}

func (m *mirror) fillLater(tree string) {
	if m == nil || m.ready() || m.filling != nil {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	delay, hurry := context.WithTimeout(ctx, moment)
	f := &filling{hurry: hurry, cancel: cancel, done: make(chan struct{})}
	m.filling = f
	go func() {
		defer close(f.done)
		<-delay.Done()
		f.err = m.fill(ctx, tree)
	}()
}

func (m *mirror) wait() error {
	f := m.filling
	if f == nil {
		return nil
	}
	f.hurry()
	<-f.done
	f.cancel()
	m.filling = nil
	return f.err
}

// stop gives up a filling that is under way.
func (m *mirror) stop() {
	if m.filling != nil {
		m.filling.cancel()
		_ = m.wait() // the next one starts over
	}
}

func (m *mirror) close() error {
	if m == nil {
		return nil
	}
	m.stop()
	if m.folder == nil || len(m.trees) == 0 {
		return nil
	}
	return m.folder.Close()
}

func (m *mirror) fill(ctx context.Context, tree string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	files, err := m.w.objects.all(tree)
	if err != nil {
		return err
	}
	if err := m.erase(); err != nil {
		return err
	}
	if err := m.register(context.WithoutCancel(ctx)); err != nil {
		return fmt.Errorf("cannot make the session's worktree: %w", err)
	}
	if err := m.w.apply(ctx, m.files(), files, nil); err != nil {
		return err
	}
	for path := range files.where(isSubmodule) {
		if allowed(change.File{Path: path}) {
			_ = os.MkdirAll(filepath.Join(m.dir, path), 0o777) // or git would call it deleted
		}
	}
	return m.mark(tree)
}

// erase removes the folder and git's record of it. `git worktree remove` would
// run git on the agent's files, and `prune` would touch the user's own worktrees.
func (m *mirror) erase() error {
	m.trees, m.folder = nil, nil
	if err := errors.Join(os.RemoveAll(m.marker()), change.RemoveAll(m.dir)); err != nil {
		return err
	}
	return m.unregister()
}

// mark overwrites the marker with one write, and blanks the rest. Replacing or
// truncating it would have ext4 go to the disk, twice a step.
func (m *mirror) mark(trees ...string) error {
	m.trees = trees
	marker, err := os.OpenFile(m.marker(), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	info, err := marker.Stat()
	if err == nil {
		_, err = fmt.Fprintf(marker, "%-*s", int(info.Size()), strings.Join(trees, "\n"))
	}
	return errors.Join(err, marker.Close())
}

// pending returns what an update to tree would write.
func (m *mirror) pending(tree string) (items, error) {
	pending := items{}
	for _, from := range m.trees {
		changes, err := m.w.objects.diff(from, tree)
		if err != nil {
			return nil, err
		}
		maps.Copy(pending, changes)
	}
	return pending, nil
}

func (m *mirror) update(ctx context.Context, tree string) error {
	changes, err := m.pending(tree)
	if err != nil || len(changes) == 0 {
		return err
	}
	if err := m.mark(append(m.trees, tree)...); err != nil {
		return err
	}
	if err := m.w.write(ctx, m.files(), changes, nil); err != nil {
		return fmt.Errorf("cannot update the worktree %s: %w", m.dir, err)
	}
	return m.mark(tree)
}
