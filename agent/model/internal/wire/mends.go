package wire

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/berth/berth/agent/model"
)

// A mend is one change to requests, which an endpoint's refusal has called for.
type mend struct {
	// name is one of the constants below, or else the path of a parameter that is left out, such as "reasoning.summary".
	name string
	// change completes the notice "... so Berth asks again".
	change string
	// limit belongs to lowerLimit, and stale, the data of the refused reasoning, to dropReasoning.
	limit int
	stale map[string]bool
	// refused has the keys of the pictures that are left out. mostImages, unless it is zero, limits the pictures of a request.
	refused    map[string]bool
	mostImages int
}

// The mends that do something other than leave out one field.
const (
	// CacheMarkers leaves out all of Claude's cache markers.
	CacheMarkers = "cache_control"
	// MarkerInResult moves a cache marker from the content of a tool's result to the result itself.
	MarkerInResult = "cache_control in a result"
	// ReplyToResults puts a message of the assistant's between a tool's result and a message of the user's.
	ReplyToResults = "reply to results"

	lowerLimit    = "lower limit"
	renameLimit   = "rename limit"
	dropReasoning = "drop reasoning"
	portableIDs   = "portable ids"

	noImages        = "no images"
	dropFreshImages = "drop fresh images"
	dropAllImages   = "drop all images"
)

// limitFields are the names that the formats have for the limit on a reply.
var limitFields = []string{"max_tokens", "max_completion_tokens", "max_output_tokens"}

// Mends are the changes that an endpoint needs to its requests.
type Mends []mend

// Has reports whether the named mend is among them.
func (ms Mends) Has(name string) bool {
	return slices.ContainsFunc(ms, func(m mend) bool { return m.name == name })
}

// Limit returns the wanted limit on a reply, or a lower limit that the endpoint has asked for. Zero is no limit.
func (ms Mends) Limit(wanted int) int {
	for _, m := range ms {
		if m.name == lowerLimit && (wanted == 0 || m.limit < wanted) {
			wanted = m.limit
		}
	}
	return wanted
}

// applyToFields mends the top level of a request. A request without a limit gets one under defaultLimitField, if it needs one.
func (ms Mends) applyToFields(fields map[string]any, defaultLimitField string) {
	for _, m := range ms {
		removeField(fields, m.name)
	}
	if ms.Has("stream") {
		delete(fields, "stream_options")
	}
	name, sent := sentLimit(fields)
	if name == "" {
		name = defaultLimitField
	}
	if limit := ms.Limit(sent); limit != sent {
		fields[name] = limit
	}
	if limit, ok := fields[name]; ok && ms.Has(renameLimit) {
		delete(fields, name)
		fields[otherLimitField(name)] = limit
	}
}

// applyToMessages returns the messages without the reasoning that the endpoint has refused.
func (ms Mends) applyToMessages(messages []model.Message) []model.Message {
	for _, m := range ms {
		if m.name != dropReasoning {
			continue
		}
		messages = slices.Clone(messages)
		for i, message := range messages {
			if message.Reasoning != nil && m.stale[string(message.Reasoning.Data)] {
				messages[i].Reasoning = nil
			}
		}
	}
	return messages
}

// sentLimit returns the name and the value of a request's limit on the reply, if it has one.
func sentLimit(fields map[string]any) (name string, limit int) {
	for _, name := range limitFields {
		if value, ok := fields[name]; ok {
			return name, figure(string(Marshal(value)))
		}
	}
	return "", 0
}

// otherLimitField returns the other of the two names that Chat Completions has for the limit.
func otherLimitField(name string) string {
	if name == "max_tokens" {
		return "max_completion_tokens"
	}
	return "max_tokens"
}

// hasField reports whether there is a value at a path of one or two names.
func hasField(fields map[string]any, path string) bool {
	name, inner, nested := strings.Cut(path, ".")
	if !nested {
		return fields[name] != nil
	}
	object, _ := fields[name].(map[string]any)
	return object[inner] != nil
}

// removeField removes the value at a path of one or two names, and an object that it leaves empty.
func removeField(fields map[string]any, path string) {
	if !hasField(fields, path) {
		return
	}
	name, inner, nested := strings.Cut(path, ".")
	object, _ := fields[name].(map[string]any)
	if !nested || len(object) == 1 {
		delete(fields, name)
		return
	}
	object = maps.Clone(object) // it may be the endpoint's ExtraBody, which all requests share
	delete(object, inner)
	fields[name] = object
}

// A mendStore holds the mends that have worked for one endpoint. It is safe for concurrent use.
type mendStore struct {
	mu    sync.Mutex
	mends Mends
	// hidden has a key for each picture of a user's that a notice has been given about.
	hidden sync.Map
}

func (s *mendStore) load() Mends {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clip(s.mends)
}

func (s *mendStore) add(mends Mends) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mends = append(s.mends, mends...)
}
