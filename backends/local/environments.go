package local

import (
	"context"

	"github.com/berth/berth/backends"
)

var _ backends.Environments = (*Backend)(nil)

// Survey implements [backends.Environments].
func (b *Backend) Survey(context.Context) (backends.Survey, error) { return b.site.Survey(), nil }

// StartFrom implements [backends.Environments].
func (b *Backend) StartFrom(key string) { b.environment = key }

// Keep implements [backends.Environments].
func (b *Backend) Keep(_ context.Context, key string) error { return b.site.Keep(key) }

// Prune implements [backends.Environments].
func (b *Backend) Prune(_ context.Context, wanted []string) ([]string, error) {
	return b.options.Environments.Prune(wanted)
}
