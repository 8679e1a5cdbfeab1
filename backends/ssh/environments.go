package ssh

import (
	"context"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/internal/keeper"
)

var _ backends.Environments = (*Backend)(nil)

// Survey implements [backends.Environments].
func (b *Backend) Survey(ctx context.Context) (survey backends.Survey, err error) {
	err = b.askPlanned(ctx, keeper.Request{Action: keeper.Survey}, &survey)
	return survey, err
}

// StartFrom implements [backends.Environments].
func (b *Backend) StartFrom(key string) { b.environment = key }

// Keep implements [backends.Environments].
func (b *Backend) Keep(ctx context.Context, key string) error {
	return b.askPlanned(ctx, keeper.Request{Action: keeper.Keep, Environment: key}, nil)
}

// Prune implements [backends.Environments].
func (b *Backend) Prune(ctx context.Context, wanted []string) (left []string, err error) {
	err = b.askOnce(ctx, keeper.Request{Action: keeper.Prune, Names: wanted}, &left)
	return left, err
}

func (b *Backend) askPlanned(ctx context.Context, req keeper.Request, result any) error {
	if err := b.replan(ctx); err != nil {
		return err
	}
	if err := b.planned.ask(ctx, req, result); err != nil {
		return b.planned.fail(err)
	}
	return nil
}
