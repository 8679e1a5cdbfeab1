package transfer

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/inside"
)

// A sender gives one sandbox the packs of a history.
type sender struct {
	*Outbound
	sandbox inside.Sandbox
	history History
	// progress may be nil.
	progress inside.Progress
	// have is what the sandbox's packs hold of this kind of history.
	have noteSet
}

// SendHistory gives a sandbox's packs what they lack. With unpack, the workspace is then filled from them.
func (o *Outbound) SendHistory(ctx context.Context, sandbox inside.Sandbox, h History, unpack bool, progress inside.Progress) error {
	s := &sender{Outbound: o, sandbox: sandbox, history: h, progress: progress}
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
	if s.history.whole || s.submodule != nil {
		s.have = s.have.ofKind(s.history.kind)
	}
	return s.sendMissing(ctx, true)
}

// sendAgain replaces the packs of a new sandbox that are damaged.
func (s *sender) sendAgain(ctx context.Context) error {
	var removals []change.Source
	for _, name := range slices.Backward(s.have.files()) {
		removals = append(removals, removal(name))
	}
	s.have = nil
	if err := apply(ctx, s.sandbox.Packs, removals...); err != nil {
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
	layers, err := s.layers(ctx)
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
	allowed, err := reachedFrom(ctx, s.Repo, slices.Collect(maps.Keys(shelved.roots())), s.history.rootsOf(s.history.tips()))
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
	dir := s.sandbox.PackDir
	return !slices.ContainsFunc(n.loose, func(id string) bool { return dir == "" || !linkLooseObject(s.Repo.Objects, id, dir) })
}

// deliver sends what the sandbox lacks of the history behind some tips, if anything, and then its note.
func (s *sender) deliver(ctx context.Context, tips []string, n note) error {
	had := s.have.roots()
	n.kind = s.history.kind
	n.roots = slices.DeleteFunc(s.history.rootsOf(tips), func(id string) bool { return had[id] })
	if len(n.roots) == 0 {
		return nil
	}
	if s.history.whole {
		return s.sendObjects(ctx, withHistory(n.roots, had), n)
	}
	return s.sendObjects(ctx, withoutParents(n.roots, s.history.toCompareWith(had)), n)
}

// sendObjects sends the selected objects, if there are any, and then their note.
func (s *sender) sendObjects(ctx context.Context, objects selection, n note) error {
	p, err := newPacker(s.Repo, s.StateDir, s.sandbox)
	if err != nil {
		return err
	}
	defer p.remove()
	if err := p.list(ctx, objects); err != nil {
		return err
	}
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
	err = apply(ctx, s.sandbox.Packs, append(p.files(toCopy, "", s.progress), textFile(n.name, n.text()))...)
	if err == nil {
		s.have = append(s.have, n)
	}
	return err
}
