package flags

import (
	"context"
	"fmt"
	"slices"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/store"
)

// Raised returns the flags that Berth has raised during the work, and that no reading of the files would find.
func Raised(ctx context.Context, repo *git.Repo, r store.Session) []store.Flag {
	reasons := map[string]string{}
	for _, file := range StillOneSided(ctx, repo, r) {
		reasons[file.Path] = fmt.Sprintf("had a conflict, and the model kept only one side; `berth log %s` has its reasons", file.Resolver)
	}
	return slices.Concat(r.FailedHooks, sortedFlags(reasons))
}

// StillOneSided returns the one-sided resolutions that no undo has taken back.
func StillOneSided(ctx context.Context, repo *git.Repo, r store.Session) []store.OneSided {
	inEffect := map[string]bool{"": true}
	return slices.DeleteFunc(slices.Clone(r.OneSided), func(file store.OneSided) bool {
		if _, known := inEffect[file.Base]; !known {
			inEffect[file.Base] = repo.Descends(ctx, r.WorkBase, file.Base)
		}
		return !inEffect[file.Base]
	})
}
