package backends

import (
	"context"

	"github.com/berth/berth/backends/change"
)

// Shelf has the packs that a repository's sandboxes share. A sandbox reads only
// those that have been taken for it. Files have the same names as in [Sandbox.Packs].
type Shelf interface {
	// Notes waits for the sandbox's turn, and then visits the files outside pack/.
	Notes(ctx context.Context, visit change.Visit) error
	// Take adds files to the sandbox's packs. It reports false if one of them is gone.
	Take(ctx context.Context, names []string) (complete bool, err error)
	// Give adds files of the sandbox's packs to the shelf, removes those that no sandbox uses, and ends the turn.
	Give(ctx context.Context, names []string) error
}

// Shelf returns nil if the sandbox shares its packs with no other.
func (s *Sandbox) Shelf() Shelf {
	if sharing, ok := s.stream.(interface{ Shelf() Shelf }); ok && s.layout.Packs != "" {
		return sharing.Shelf()
	}
	return nil
}

// PackDir returns the folder behind [Sandbox.Packs] if that is on this machine
// and commands cannot write to it, and otherwise nothing.
func (s *Sandbox) PackDir() string {
	if near, ok := s.stream.(interface{ PackDir() string }); ok && s.layout.Packs != "" {
		return near.PackDir()
	}
	return ""
}
