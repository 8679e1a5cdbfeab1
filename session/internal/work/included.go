package work

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/berth/berth/internal/included"
)

// includedFolder keeps what is known of the ignored files that a session's sandboxes have had.
func (o *Opener) includedFolder(id string) included.Folder {
	return included.Folder{Path: filepath.Join(o.Book.Home.Session(id), "included"), Key: o.Book.Mask.Salt}
}

// loadIncluded returns what is known of those ignored files, and has their secrets masked from now on.
func (s *Session) loadIncluded() (included.Found, error) {
	found, err := s.opener.includedFolder(s.ID()).Load()
	if err != nil {
		return found, fmt.Errorf("cannot read what is known of the files that .worktreeinclude names: %w", err)
	}
	if len(found.Values) > 0 {
		s.opener.Book.Mask.Secrets().Add(found.Values)
	}
	return found, nil
}

// SearchIncluded learns the secrets in the ignored files that a sandbox gets, as the files are now, and returns the notices for a new session.
// The sessions in above learn the secrets too, since a child's work goes to them.
func (s *Session) SearchIncluded(ctx context.Context, above []string) (notices []string, err error) {
	paths, err := s.Files.Included(ctx)
	if err != nil || len(paths) == 0 {
		return nil, err
	}
	found, unsearched := included.Search(s.Repo.Top, paths)
	s.opener.Book.Mask.Secrets().Add(found.Values)
	for _, id := range append([]string{s.ID()}, above...) {
		if err := s.opener.includedFolder(id).Keep(found); err != nil {
			return nil, fmt.Errorf("cannot note the files that .worktreeinclude names: %w", err)
		}
	}
	notices = []string{"the sandbox gets these ignored files, as .worktreeinclude says: " + included.Names(paths)}
	if len(unsearched) > 0 {
		notices = append(notices, "secrets in these files may not be masked, since they are too many or too large: "+included.Names(unsearched))
	}
	return notices, nil
}
