package ssh

import (
	"context"
	"fmt"
	"path"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/internal/depot"
	"github.com/berth/berth/backends/internal/keeper"
	"github.com/berth/berth/backends/internal/wire"
	"github.com/berth/berth/internal/awake"
)

// AddBundle implements [backends.Bundler]. The keeper has one copy for all sessions, outside their sandboxes.
func (b *Backend) AddBundle(bundle backends.Bundle) (string, error) {
	return path.Join(b.bundlesPath, bundle.Key), b.bundles.Add(bundle)
}

// deliver has the keeper add the bundles to the sandbox that it has planned, and sends those that it lacks.
func (b *Backend) deliver(ctx context.Context, l *link) error {
	ctx, cancel := awake.WithTimeoutCause(ctx, depot.Limit, fmt.Errorf("the upload took over %s", depot.Limit))
	defer cancel()
	for _, bundle := range b.bundles.All {
		sender := depot.Sender{Dir: bundle.Dir, What: bundle.Key + " to " + l.host, Compress: true, Progress: b.options.Progress.Report}
		err := l.call(ctx, keeper.Request{Action: keeper.Bundle, Bundle: bundle.Key, Loader: bundle.Loader()}, func(call *wire.Call) error {
			if err := call.Send(); err != nil {
				return err
			}
			if err := sender.Send(call.Stream()); err != nil {
				return err
			}
			return call.Get(nil, nil, nil)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
