package session

import (
	"context"

	"github.com/berth/berth/internal/store"
)

// review returns those of the record's changes that deserve a look before they are merged.
func (s *session) review(context.Context) ([]store.Flag, error) { return s.record.Flags, nil }
