package ssh

import (
	"context"
	"sync"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/backends/internal/keeper"
	"github.com/berth/berth/backends/internal/wire"
	"github.com/berth/berth/internal/filelock"
)

// Shelf is what [backends.Sandbox.Shelf] looks for.
func (s stream) Shelf() backends.Shelf { return &remoteShelf{link: s.link, allowStop: func() {}} }

// remoteShelf is the one that the keeper serves.
type remoteShelf struct {
	link *link
	// Ctrl-Z waits for the end of the turn, since the keeper would go on holding the shelf.
	allowStop func()
}

func (s *remoteShelf) Notes(ctx context.Context, visit change.Visit) error {
	s.allowStop = sync.OnceFunc(filelock.DelayStop())
	return s.link.folder(keeper.ShelfNotes).Changes(ctx, visit)
}

func (s *remoteShelf) Take(ctx context.Context, names []string) (complete bool, err error) {
	request := keeper.Request{Action: keeper.ShelfTake, Names: names}
	err = s.link.call(ctx, request, func(call *wire.Call) error { return call.Ask(&complete, nil, nil) })
	return complete, err
}

func (s *remoteShelf) Give(ctx context.Context, names []string) error {
	defer s.allowStop()
	request := keeper.Request{Action: keeper.ShelfGive, Names: names}
	return s.link.call(ctx, request, func(call *wire.Call) error { return call.Ask(nil, nil, nil) })
}

// folder returns the files that an action of the keeper's serves.
func (l *link) folder(action keeper.Action) wire.Folder {
	return func(ctx context.Context, req wire.Sync, exchange func(*wire.Call) error) error {
		return l.call(ctx, keeper.Request{Action: action, Sync: req}, exchange)
	}
}
