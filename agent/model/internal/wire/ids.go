package wire

import (
	"crypto/rand"
	"slices"

	"github.com/berth/berth/agent/model"
)

const (
	longestID    = 40 // Chat Completions' limit
	longestOwnID = 256
)

// repairIDs replaces the ids that are missing, repeated, or that some format would refuse. An id of the last
// sort is kept for its source, since a model such as Kimi reads a meaning into "functions.terminal:0".
func repairIDs(calls []model.Call, history []model.Message, source string) {
	free := make(map[string]bool, len(calls))
	for _, c := range calls {
		free[c.ID] = true
	}
	for i := range history {
		for _, c := range history[i].Calls {
			delete(free, c.ID)
			delete(free, c.OwnID)
		}
	}
	for i, c := range calls {
		usable := free[c.ID] && c.ID != "" && len(c.ID) <= longestOwnID
		delete(free, c.ID)
		if usable && c.ID == identifier(c.ID, longestID) {
			continue
		}
		// Nine letters and digits suit even Mistral, which takes nothing else.
		calls[i].ID = rand.Text()[:9]
		if usable {
			calls[i].OwnID = c.ID
			calls[i].Source = source
		}
	}
}

// hasOwnIDs reports whether a call in m has an id that is for this endpoint alone.
func (c *Client) hasOwnIDs(m model.Message) bool {
	return slices.ContainsFunc(m.Calls, func(call model.Call) bool { return call.Source == c.Source })
}

// withOwnIDs returns the messages with the ids that this endpoint gave, in the calls and in their results.
func (c *Client) withOwnIDs(messages []model.Message) []model.Message {
	if !slices.ContainsFunc(messages, c.hasOwnIDs) {
		return messages
	}
	messages = slices.Clone(messages)
	ownIDs := map[string]string{}
	for i := range messages {
		m := &messages[i]
		if id, ok := ownIDs[m.CallID]; ok {
			m.CallID = id
		}
		m.Calls = slices.Clone(m.Calls)
		for j, call := range m.Calls {
			if call.Source == c.Source {
				ownIDs[call.ID] = call.OwnID
				m.Calls[j].ID = call.OwnID
			}
		}
	}
	return messages
}
