package session

import (
	"context"
	"slices"
	"strings"

	"github.com/berth/berth/agent/compress"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/attach"
	"github.com/berth/berth/session/internal/ledger"
)

// An Exchange is a message of the user's, and the last words with which the model has answered it, if any.
type Exchange struct{ Message, Answer string }

// Exchanges returns the conversation of the chat's session since its last reset, oldest first, as it was before any compression.
func (c *Chat) Exchanges(ctx context.Context) (exchanges []Exchange, err error) {
	if c.ID() == "" {
		return nil, nil
	}
	record, err := c.client.find(ctx, c.ID())
	if err != nil {
		return nil, err
	}
	add := func(m model.Message) {
		switch {
		case m.Role == model.User && m.Origin == "":
			typed, _, _ := strings.Cut(m.Text, attach.Preface)
			exchanges = append(exchanges, Exchange{Message: typed})
		case m.Role == model.Assistant && m.Text != "" && len(exchanges) > 0:
			exchanges[len(exchanges)-1].Answer = m.Text
		}
	}
	err = c.client.book.Conversation(record, add, func(state compress.State) {
		if isReset := len(state.Messages) == 0; isReset {
			exchanges = nil
		}
	})
	if record.Pending != "" {
		exchanges = append(exchanges, Exchange{Message: record.Pending})
	}
	return exchanges, err
}

// Others returns the repository's other sessions that a chat could go on with now, newest first.
func (c *Chat) Others(ctx context.Context) ([]Info, error) {
	records, err := c.client.opener.Newest(ctx, false, -1)
	for i, record := range records {
		records[i] = c.client.book.Current(record)
	}
	records = slices.DeleteFunc(records, func(r store.Session) bool {
		return r.ID == c.ID() || r.Removed || r.State.Live() || ledger.RequireOwnWork(r) != nil
	})
	return describeEach(records, describe), publicError(err)
}
