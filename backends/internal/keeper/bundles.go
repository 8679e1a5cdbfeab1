package keeper

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/berth/berth/backends/internal/depot"
	"github.com/berth/berth/backends/internal/wire"
	"github.com/berth/berth/internal/hint"
)

func (k *keeper) bundles() string { return filepath.Join(k.root, "bundles") }

// addBundle receives a bundle unless it is here, and shows it to the planned sandbox.
func (k *keeper) addBundle(ctx context.Context, call *wire.Call, req Request) error {
	if !depot.IsKey(req.Bundle) {
		return fmt.Errorf("%q cannot name a bundle's folder", req.Bundle)
	}
	if err := depot.CheckLoader("the system", req.Loader); err != nil {
		return err
	}
	dir := filepath.Join(k.bundles(), req.Bundle)
	held, err := depot.Receive(ctx, call.Stream(), dir)
	if err != nil {
		return hint.For(err).Default("check the free space there, or set terminal.ssh_workspace_root to another folder")
	}
	depot.Sweep(k.bundles())

	k.mu.Lock()
	defer k.mu.Unlock()
	k.held = append(k.held, held)
	if k.site == nil {
		return errUnplanned
	}
	k.site.ShowBundle(req.Bundle, dir)
	return nil
}
