package session

import (
	"context"

	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/backends"
)

func (t *turn) equipWeb(*tools.Options) {}

// fetchedEnv returns the variable that leads to the pages that earlier steps have fetched, if there are to be any.
func (t *turn) fetchedEnv() []string { return nil }

func (t *turn) provideFetched(context.Context, *backends.Sandbox) error { return nil }
