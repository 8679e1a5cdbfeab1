package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/hint"
)

// tokensPerPicture is about what a picture costs once a provider has scaled it down.
const tokensPerPicture = 1500

// agentsFields are the agent's to choose, whatever the user's extra_body says.
var agentsFields = []string{"model", "messages", "input", "stream", "stream_options"}

// An inspector checks and masks the bodies of requests, and gives them the user's own fields.
type inspector struct {
	rules  *rules
	masker *masker
	// model is the user's own choice, which passes whatever its name.
	model string
	// replaced has the names in the user's extra_body, and extra has its members as JSON, each with a comma behind it.
	replaced set
	extra    string
	// turn is held during an inspection. So the masker needs no lock, and only one tree is in memory.
	turn chan struct{}
}

// inspected is a request that may go on.
type inspected struct {
	Request
	body     []byte
	streamed bool
}

func newInspector(options Options) (*inspector, error) {
	in := &inspector{rules: newRules(), masker: newMasker(options.Mask), model: options.Endpoint.Model, replaced: set{}, turn: make(chan struct{}, 1)}
	fields := options.Endpoint.ExtraBody
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if slices.Contains(agentsFields, name) {
			continue
		}
		in.replaced[name] = true
		if fields[name] == nil {
			continue
		}
		object, err := model.Marshal(map[string]any{name: fields[name]})
		if err != nil {
			return nil, hint.Errorf("cannot encode the field %q of a request: %w", name, err).Hint("check extra_body")
		}
		in.extra += string(object[1:len(object)-1]) + ","
	}
	return in, nil
}

// inspect returns a request as it may go on, or why it may not.
func (in *inspector) inspect(ctx context.Context, body string) (inspected, error) {
	select {
	case in.turn <- struct{}{}:
		defer func() { <-in.turn }()
	case <-ctx.Done():
		return inspected{}, ctx.Err()
	}
	root, err := parse(body)
	if err != nil {
		return inspected{}, fmt.Errorf("cannot read the request: %w", err)
	}
	name := root.get("model").text()
	if err := in.checkModel(name); err != nil {
		return inspected{}, err
	}
	in.masker.refresh()
	w := &walk{rules: in.rules, masker: in.masker}
	if err := in.fields(w, root); err != nil {
		return inspected{}, err
	}
	size := editedSize(body, w.edits)
	if size > maxBody {
		return inspected{}, refuse(http.StatusRequestEntityTooLarge, "the request is larger than %d MiB once its secrets are masked", maxBody>>20)
	}
	// The name is copied, since it would keep the whole body in memory.
	request := Request{Model: strings.Clone(name), Tokens: model.EstimateTokens(size-w.pictureBytes) + w.pictures*tokensPerPicture}
	stream := root.get("stream")
	return inspected{Request: request, body: apply(body, w.edits), streamed: stream != nil && stream.raw == "true"}, nil
}

func (in *inspector) checkModel(name string) error {
	const longest = 256
	switch {
	case name == "" || len(name) > longest:
		return errors.New("the request names no model")
	case name != in.model && reachesOut(name):
		return fmt.Errorf("the model %.80q may search or run code at the provider, outside the sandbox; use %s", name, cmp.Or(in.model, "a plain model"))
	}
	return nil
}

// fields walks the members of a request. The user's own come first, in place of the agent's of the same names.
func (in *inspector) fields(w *walk, root *value) error {
	if err := checkRepeats(root); err != nil {
		return err
	}
	w.edits = append(w.edits, edit{root.start + 1, root.start + 1, in.extra})
	var previous *value // once any field has been kept
	for field := range root.children {
		switch {
		case !in.replaced[field.name()]:
			if err := w.field(field); err != nil {
				return err
			}
		case previous == nil: // the model is still to come
			w.edits = append(w.edits, edit{field.key.start, field.next.key.start, ""})
			continue
		default:
			w.edits = append(w.edits, edit{previous.end(), field.end(), ""})
		}
		previous = field
	}
	return nil
}
