package session

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/web"
)

const fetchedFolder = "fetched"

// fetched returns the host's copy of a pipeline's pages. Outside a pipeline, it is empty.
func (t *turn) fetched() web.Fetched {
	root := t.root()
	if root.snapshot().Pipeline == nil {
		return ""
	}
	return web.Fetched(filepath.Join(t.client.sessionDir(root.id), fetchedFolder))
}

// fetchedEnv returns the variable that leads to the pages that earlier steps have fetched, if there are to be any.
func (t *turn) fetchedEnv() []string {
	if t.fetched() == "" {
		return nil
	}
	return []string{"BERTH_FETCHED=" + path.Join(t.layout.State, fetchedFolder)}
}

// provideFetched gives a new sandbox a copy of its own, from which nothing comes back.
func (t *turn) provideFetched(ctx context.Context, box *backends.Sandbox) error {
	const atOnce = 16 // so that a far sandbox does not cost a round trip for each
	fetched := t.fetched()
	if fetched == "" {
		return nil
	}
	var writes errgroup.Group
	writes.SetLimit(atOnce)
	err := fetched.Each(func(name string, content []byte) {
		writes.Go(func() error { return box.Write(ctx, path.Join(t.layout.State, fetchedFolder, name), content) })
	})
	if err = errors.Join(err, writes.Wait()); err != nil {
		return fmt.Errorf("cannot give the sandbox the fetched pages: %w", err)
	}
	return nil
}
