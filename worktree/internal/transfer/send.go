package transfer

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/inside"
)

// A sender gives one sandbox the packs of a history.
type sender struct {
	repo    *git.Repo
	sandbox inside.Sandbox
	history History
	// stateDir is where packs are made. progress may be nil.
	stateDir string
	progress inside.Progress
	// have is what the sandbox's packs hold of this kind of history.
	have noteSet
}

func (o *Outbound) newSender(sandbox inside.Sandbox, h History, progress inside.Progress) *sender {
	return &sender{repo: o.Repo, sandbox: sandbox, history: h, stateDir: o.StateDir, progress: progress}
}

// SendHistory gives a sandbox's packs what they lack. With unpack, the workspace is then filled from them.
func (o *Outbound) SendHistory(ctx context.Context, sandbox inside.Sandbox, h History, unpack bool, progress inside.Progress) error {
	s := o.newSender(sandbox, h, progress)
	if err := s.send(ctx); err != nil {
		return err
	}
	if h.whole {
		return o.provideLFS(sandbox.PackDir, s.have)
	}
	if !unpack {
		return nil
	}
	err := sandbox.Unpack(ctx, o.Tree)
	if errors.Is(err, change.ErrDamaged) {
		if err = s.sendAgain(ctx); err == nil {
			err = sandbox.Unpack(ctx, o.Tree)
		}
	}
	if err != nil {
		return err
	}
	// The packs have only the blobs that stand in for filtered files.
	files, err := o.Repo.Objects.ListFiles(o.Tree)
	if err != nil {
		return err
	}
	standsIn := func(path string, i git.Entry) bool { return o.Extras.StandIns[path].Blob == i.ID }
	return o.Writer.Write(ctx, sandbox.Workspace, o.Tree, files.Filter(standsIn), progress)
}

// send takes nothing away from the sandbox, where the agent's side branches and stashes may build on it.
func (s *sender) send(ctx context.Context) (err error) {
	if s.have, err = readNotes(ctx, s.sandbox.Packs.Changes); err != nil {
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
func (s *sender) sendThroughShelf(ctx context.Context, reuse bool) (shared noteSet, err error) {
	shelved, err := readNotes(ctx, s.sandbox.Shelf.Notes)
	if err == nil && reuse {
		err = s.take(ctx, shelved.ofKind(s.history.kind))
	}
	if err != nil {
		return nil, err
	}
	layers, err := layersOf(ctx, s.repo, s.history, s.have.roots())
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
func (s *sender) take(ctx context.Context, shelved noteSet) error {
	allowed, err := reachedFrom(ctx, s.repo, slices.Collect(maps.Keys(shelved.roots())), s.history.rootsOf(s.history.tips()))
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
		if s.sandbox.PackDir == "" || !linkLooseObject(s.repo.Objects, id, s.sandbox.PackDir) {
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
	p, err := newPacker(s.repo, s.stateDir, s.sandbox)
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
