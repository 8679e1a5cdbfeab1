package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/berth/berth/internal/userfile"
)

// errLacking marks a value that Hermes Agent supports and Berth does not.
var errLacking = errors.New("is not supported by Berth")

// convert turns a node into a value of the kind: a string, bool, int, float64
// or time.Duration, or a []any or map[string]any of such.
func (l *layer) convert(k *kind, n *yaml.Node) (any, error) {
	if err := checkUTF8(n); err != nil {
		return nil, err
	}
	switch {
	case k.shape == freeForm:
		return decode(n, func(s string) (string, error) { return l.env.expand(s, &l.budget) })
	case k.shape == routeList:
		return l.convertRoutes(n)
	case k.shape != single:
		return l.convertList(k, n)
	case k == effort && n.Kind == yaml.MappingNode:
		return l.convertEffort(n)
	}
	return l.convertScalar(k, n)
}

func (l *layer) convertScalar(k *kind, n *yaml.Node) (any, error) {
	if n.Kind != yaml.ScalarNode {
		return nil, wrongShape(n)
	}
	expanded, err := l.env.expand(n.Value, &l.budget)
	if err != nil {
		return nil, err
	}
	return l.parse(k, expanded, n.Value)
}

// parse reads expanded text. Errors quote it as it was written, so they never
// show a variable's value.
func (l *layer) parse(k *kind, expanded, written string) (any, error) {
	// Spaces matter in a glob or an argument, and nowhere else.
	if k != words {
		expanded = strings.TrimSpace(expanded)
	}
	if k.onHost {
		expanded = l.env.expandHome(expanded)
	}
	if value, ok := k.parse(expanded); ok {
		return value, nil
	}
	if k.lacks != nil && k.lacks(expanded) {
		return nil, fmt.Errorf("%s %w", shown(written), errLacking)
	}
	return nil, fmt.Errorf("%s is not valid", shown(written))
}

func wrongShape(n *yaml.Node) error {
	switch n.Kind {
	case yaml.MappingNode:
		return errors.New("a section is not valid here")
	case yaml.SequenceNode:
		return errors.New("a list is not valid here")
	}
	return fmt.Errorf("%s is not valid", shown(n.Value))
}

func (l *layer) convertList(k *kind, n *yaml.Node) (any, error) {
	items, err := listItems(k, n)
	if err != nil {
		return nil, err
	}
	values := []any{}
	for _, item := range items {
		if item.Tag == "!!null" || isUnset(item) && k != words {
			continue
		}
		value, err := l.convertScalar(k, item)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

// listItems also takes a list that is written as one string, as it is in a
// variable, and as Hermes Agent's own `config set` leaves it.
func listItems(k *kind, n *yaml.Node) ([]*yaml.Node, error) {
	switch text := strings.TrimSpace(n.Value); {
	case n.Kind == yaml.SequenceNode:
		return n.Content, nil
	case n.Kind != yaml.ScalarNode:
		return nil, wrongShape(n)
	case strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]"):
		if parsed := inline(text); parsed != nil && parsed.Kind == yaml.SequenceNode {
			return parsed.Content, nil
		}
		return nil, errors.New("the list cannot be read; its items may need quotes")
	case k.shape == commaList:
		var items []*yaml.Node
		for item := range strings.SplitSeq(text, ",") {
			items = append(items, scalar(strings.TrimSpace(item)))
		}
		return items, nil
	}
	return []*yaml.Node{n}, nil
}

// convertEffort reads Hermes Agent's long form, {enabled: true, effort: high},
// which may name a level that only one provider has.
func (l *layer) convertEffort(n *yaml.Node) (any, error) {
	if _, enabled := member(n, "enabled"); enabled != nil {
		if on, ok := parseBool(enabled.Value); ok && !on {
			return "none", nil
		}
	}
	_, level := member(n, "effort")
	if level == nil || isUnset(level) {
		return nil, wrongShape(n)
	}
	return l.convertScalar(text, level)
}

// routeFields are those of a fallback. Of two spellings the later one wins.
var routeFields = []struct {
	name, means string
	kind        *kind
}{
	{"provider", "", text}, {"model", "", text}, {"base_url", "", address}, {"api_mode", "", apiMode},
	{"api_key", "", text}, {"api_key_env", "key_env", variableName}, {"key_env", "", variableName},
}

func (l *layer) convertRoutes(n *yaml.Node) (any, error) {
	items := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode {
		items = n.Content
	}
	values := []any{}
	for _, item := range items {
		if item.Kind != yaml.MappingNode && !isUnset(item) {
			return nil, wrongShape(item)
		}
		route, err := l.convertRoute(item)
		switch {
		case err != nil:
			return nil, err
		case route["model"] != nil:
			values = append(values, route)
		case len(route) > 0:
			return nil, errors.New("a fallback names no model")
		}
	}
	return values, nil
}

func (l *layer) convertRoute(n *yaml.Node) (map[string]any, error) {
	route := map[string]any{}
	for _, field := range routeFields {
		_, written := member(n, field.name)
		if written == nil || isUnset(written) {
			continue
		}
		value, err := l.convertScalar(field.kind, written)
		if canWait(err) {
			value, err = written.Value, nil
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", field.name, err)
		}
		route[cmp.Or(field.means, field.name)] = value
	}
	return route, nil
}

// canWait reports whether a problem matters only once the value is needed.
func canWait(err error) bool {
	_, unset := errors.AsType[unsetError](err)
	return unset || errors.Is(err, errLacking) || errors.Is(err, userfile.ErrNotUTF8)
}

// decode turns any YAML into values that JSON can hold.
func decode(n *yaml.Node, expand func(string) (string, error)) (value any, err error) {
	switch n.Kind {
	case yaml.MappingNode:
		object := map[string]any{}
		for key, item := range pairs(n) {
			var itemErr error
			object[key.Value], itemErr = decode(item, expand)
			err = cmp.Or(err, itemErr)
		}
		return object, err
	case yaml.SequenceNode:
		array := make([]any, len(n.Content))
		for i, item := range n.Content {
			var itemErr error
			array[i], itemErr = decode(item, expand)
			err = cmp.Or(err, itemErr)
		}
		return array, err
	}
	if value, ok := decodeScalar(n); ok {
		return value, nil
	}
	return expand(n.Value)
}

// decodeScalar reads a null, boolean or number.
func decodeScalar(n *yaml.Node) (value any, ok bool) {
	switch n.Tag {
	case "!!null":
		return nil, true
	case "!!bool", "!!int", "!!float":
		err := n.Decode(&value)
		f, _ := value.(float64)
		return value, err == nil && !math.IsNaN(f) && !math.IsInf(f, 0)
	}
	// Hermes Agent reads YAML 1.1, where a bare yes or off is a boolean.
	if n.Style == 0 && len(n.Value) > 1 {
		return parseBool(n.Value)
	}
	return nil, false
}
