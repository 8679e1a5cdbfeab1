package session

import (
	"context"

	"github.com/berth/berth/internal/store"
)

// changesCheckout reports whether a session, or one above it, works in the user's own folder.
func (c *Client) changesCheckout(ctx context.Context, record store.Session) bool {
	for !record.InPlace && record.Parent != "" {
		parent, err := c.lookup(ctx, record.Parent)
		if err != nil {
			return false
		}
		record = parent
	}
	return record.InPlace
}
