package worktree

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/backends/change"
)

// Shelf has the packs that a repository's sandboxes share. A sandbox reads only those that have been taken for it.
type Shelf interface {
	// Notes waits for the sandbox's turn, and then visits the files outside pack/.
	Notes(ctx context.Context, visit change.Visit) error
	// Take adds files to the sandbox's packs. It reports false if one of them is gone.
	Take(ctx context.Context, names []string) (complete bool, err error)
	// Give adds files of the sandbox's packs to the shelf, and ends the turn.
	Give(ctx context.Context, names []string) error
}

// A sender gives one sandbox the packs of a history.
type sender struct {
	repo    *Repo
	sandbox Sandbox
	history history
	// stateDir is where packs are made. progress may be nil.
	stateDir string
	progress Progress
	// have is what the sandbox's packs hold of this kind of history.
	have stock
}

func (w *Worktree) newSender(sandbox Sandbox, h history, progress Progress) *sender {
	return &sender{repo: w.repo, sandbox: sandbox, history: h, stateDir: w.options.StateDir, progress: progress}
}

// sendHistory gives a sandbox's packs what they lack. With unpack, the workspace is then filled from them.
func (w *Worktree) sendHistory(ctx context.Context, sandbox Sandbox, h history, unpack bool, progress Progress) error {
	s := w.newSender(sandbox, h, progress)
	if err := s.send(ctx); err != nil {
		return err
	}
	if h.whole {
		return w.provideLFS(sandbox.PackDir, s.have)
	}
	if !unpack {
		return nil
	}
	err := sandbox.Unpack(ctx, w.last.tree)
	if errors.Is(err, change.ErrDamaged) {
		if err = s.sendAgain(ctx); err == nil {
			err = sandbox.Unpack(ctx, w.last.tree)
		}
	}
	if err != nil {
		return err
	}
	// The packs have only the blobs that stand in for filtered files.
	files, err := w.objects.all(w.last.tree)
	if err != nil {
		return err
	}
	standsIn := func(path string, i item) bool { return w.extras.StandIns[path].Blob == i.id }
	return w.write(ctx, sandbox.Workspace, files.where(standsIn), progress)
}

// send takes nothing away from the sandbox, where the agent's side branches and stashes may build on it.
func (s *sender) send(ctx context.Context) (err error) {
	if s.have, err = readStock(ctx, s.sandbox.Packs.Changes, len(s.history.head)); err != nil {
		return err
	}
	if s.history.whole {
		s.have = s.have.ofKind(s.history.kind)
	}
	return s.sendMissing(ctx, true)
}

// sendAgain replaces the packs of a new sandbox that are damaged.
func (s *sender) sendAgain(ctx context.Context) error {
	damaged := s.have.files()
	s.have = nil
	err := s.sandbox.Packs.Apply(ctx, func(visit change.Visit) error {
		for _, name := range slices.Backward(damaged) {
			if err := visit(change.File{Path: name}, nil); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.sendMissing(ctx, false)
}

// sendMissing goes to the shelf only for a sandbox's first packs. With reuse, it takes from there what it may.
func (s *sender) sendMissing(ctx context.Context, reuse bool) error {
	if s.sandbox.Shelf == nil || len(s.have.roots()) > 0 {
		return s.deliver(ctx, s.history.tips(), note{})
	}
	s.have = nil
	shared, err := s.sendThroughShelf(ctx, reuse)
	return errors.Join(err, s.sandbox.Shelf.Give(ctx, shared.files()))
}

// sendThroughShelf returns the new deliveries that are for the shelf.
func (s *sender) sendThroughShelf(ctx context.Context, reuse bool) (shared stock, err error) {
	shelved, err := readStock(ctx, s.sandbox.Shelf.Notes, len(s.history.head))
	if err == nil && reuse {
		err = s.take(ctx, shelved.ofKind(s.history.kind))
	}
	if err != nil {
		return nil, err
	}
	layers, err := s.repo.layersOf(ctx, s.history, s.have.roots())
	if err != nil {
		return nil, err
	}
	for i, layer := range layers {
		n, count := note{number: shelved.nextNumber() + i}, len(s.have)
		if count > 0 {
			n.after = s.have[count-1].name
		}
		if err := s.deliver(ctx, layer.tips, n); err != nil {
			return shared, err
		}
		// The shelf of another machine outlasts the session, whose own work must not.
		if !layer.own || !s.sandbox.Far {
			shared = append(shared, s.have[count:]...)
		}
	}
	return shared, nil
}

// take gives the sandbox those packs of the shelf that hold only what its own history reaches.
func (s *sender) take(ctx context.Context, shelved stock) error {
	allowed, err := s.repo.reached(ctx, slices.Collect(maps.Keys(shelved.roots())), s.history.rootsOf(s.history.tips()))
	if err != nil {
		return err
	}
	chain := shelved.chain(allowed)
	if broken := slices.IndexFunc(chain, func(n note) bool { return !s.linkLoose(n) }); broken >= 0 {
		chain = chain[:broken]
	}
	if len(chain) == 0 {
		return nil
	}
	complete, err := s.sandbox.Shelf.Take(ctx, chain.files())
	if complete {
		s.have = chain
	}
	return err
}

// linkLoose reports whether the sandbox could be given all the loose objects that go with a note.
func (s *sender) linkLoose(n note) bool {
	for _, id := range n.loose {
		if s.sandbox.PackDir == "" || !s.repo.objects.linkLoose(id, s.sandbox.PackDir) {
			return false
		}
	}
	return true
}

// deliver sends what the sandbox lacks of the history behind some tips, if anything, and then its note.
func (s *sender) deliver(ctx context.Context, tips []string, n note) error {
	had := s.have.roots()
	n.kind = s.history.kind
	n.roots = slices.DeleteFunc(s.history.rootsOf(tips), func(id string) bool { return had[id] })
	if len(n.roots) == 0 {
		return nil
	}
	p, err := s.repo.newPacker(s.stateDir, s.sandbox)
	if err != nil {
		return err
	}
	defer p.remove()
	if s.history.whole {
		err = p.listHistory(ctx, n.roots, had)
	} else {
		err = p.listExactly(ctx, n.roots, s.history.toCompareWith(had))
	}
	if err != nil {
		return err
	}
	return s.sendListed(ctx, p, n)
}

// sendListed sends the objects that a packer has listed, if there are any.
func (s *sender) sendListed(ctx context.Context, p *packer, n note) (err error) {
	if info, err := os.Stat(p.listFile()); err != nil || info.Size() == 0 {
		return err
	}
	if s.history.hasLFS {
		if n.lfs, err = p.lfsContent(ctx); err != nil {
			return err
		}
	}
	if s.sandbox.PackDir != "" {
		if n.loose, err = p.linkLoose(s.sandbox.PackDir); err != nil {
			return err
		}
	}
	if n.packs, err = p.pack(ctx); err != nil {
		return err
	}
	n = n.named()
	toCopy := n.packs
	if s.sandbox.PackDir != "" {
		toCopy = nil
		for _, name := range n.packs {
			if err := os.Rename(filepath.Join(p.dir, name), filepath.Join(s.sandbox.PackDir, name)); err != nil {
				return err
			}
		}
	}
	err = s.sandbox.Packs.Apply(ctx, func(visit change.Visit) error {
		if err := p.files(toCopy, "", s.progress)(visit); err != nil {
			return err
		}
		return visit(change.File{Path: n.name, Mode: change.Regular}, strings.NewReader(n.text()))
	})
	if err == nil {
		s.have = append(s.have, n)
	}
	return err
}

// files yields files that pack has made, with a prefix to their names.
func (p *packer) files(names []string, prefix string, progress Progress) change.Source {
	sent := &meter{progress: progress}
	for _, name := range names {
		if info, err := os.Stat(filepath.Join(p.dir, name)); err == nil {
			sent.total += info.Size()
		}
	}
	return func(visit change.Visit) error {
		for _, name := range names {
			err := readFrom(p.dir, name, func(content *os.File, _ int64) error {
				return visit(change.File{Path: prefix + name, Mode: change.Regular}, io.TeeReader(content, sent))
			})
			if err != nil {
				return err
			}
		}
		return nil
	}
}

// meter reports the bytes that are written to it, now and then.
type meter struct {
	done, total int64
	progress    Progress
}

func (m *meter) Write(p []byte) (int, error) {
	before := m.done
	m.done += int64(len(p))
	if m.progress != nil && (before>>18 != m.done>>18 || m.done == m.total) {
		m.progress(int(m.done), int(m.total), true)
	}
	return len(p), nil
}
