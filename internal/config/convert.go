package config

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/berth/berth/internal/config/file"
	"github.com/berth/berth/internal/config/hermes"
	"github.com/berth/berth/internal/config/provider"
	"github.com/berth/berth/internal/config/setting"
	"github.com/berth/berth/internal/userfile"
)

// convert turns a node into a value of the kind: a string, bool, int, float64
// or time.Duration, or a []any or map[string]any of such.
func (l *layer) convert(k *setting.Kind, n *yaml.Node) (any, error) {
	if err := file.CheckUTF8(n); err != nil {
		return nil, err
	}
	switch {
	case k.Shape == setting.FreeForm:
		return setting.DecodeYAML(n, func(s string) (string, error) { return l.env.expand(s, &l.budget) })
	case k.Shape == setting.RouteList:
		return l.convertRoutes(n)
	case k.Shape == setting.CredentialList:
		return l.convertCredentials(n)
	case k.Shape != setting.Single:
		return l.convertList(k, n)
	case k == effort && n.Kind == yaml.MappingNode:
		if level := hermes.EffortLevel(n); level != nil {
			return l.convertScalar(setting.Text, level)
		}
	}
	return l.convertScalar(k, n)
}

// convertScalar expands a text and reads it. Errors quote it as it was written, so they never
// show a variable's value.
func (l *layer) convertScalar(k *setting.Kind, n *yaml.Node) (any, error) {
	if n.Kind != yaml.ScalarNode {
		return nil, invalid(n)
	}
	expanded := n.Value
	if !k.Verbatim {
		var err error
		if expanded, err = l.env.expand(n.Value, &l.budget); err != nil {
			return nil, err
		}
	}
	// Spaces matter in a glob or an argument, and nowhere else.
	if k != setting.Words {
		expanded = strings.TrimSpace(expanded)
	}
	if k.OnHost {
		expanded = l.env.expandHome(expanded)
	}
	if value, ok := k.Parse(expanded); ok {
		return value, nil
	}
	if k.Lacks != nil && k.Lacks(expanded) {
		return nil, fmt.Errorf("%s %w", setting.Shown(n.Value), setting.ErrUnsupported)
	}
	return nil, invalid(n)
}

func invalid(n *yaml.Node) error {
	switch n.Kind {
	case yaml.MappingNode:
		return errors.New("a section is not valid here")
	case yaml.SequenceNode:
		return errors.New("a list is not valid here")
	}
	return fmt.Errorf("%s is not valid", setting.Shown(n.Value))
}

func (l *layer) convertList(k *setting.Kind, n *yaml.Node) (any, error) {
	items, err := listItems(k, n)
	if err != nil {
		return nil, err
	}
	values := []any{}
	for _, item := range items {
		if item.Tag == "!!null" || file.IsUnset(item) && k != setting.Words {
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
func listItems(k *setting.Kind, n *yaml.Node) ([]*yaml.Node, error) {
	switch text := strings.TrimSpace(n.Value); {
	case n.Kind == yaml.SequenceNode:
		return n.Content, nil
	case n.Kind != yaml.ScalarNode:
		return nil, invalid(n)
	case k.Verbatim:
	case strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]"):
		if parsed := file.Inline(text); parsed != nil && parsed.Kind == yaml.SequenceNode {
			return parsed.Content, nil
		}
		return nil, errors.New("the list cannot be read; its items may need quotes")
	case k.Shape == setting.CommaList:
		var items []*yaml.Node
		for item := range strings.SplitSeq(text, ",") {
			items = append(items, file.Scalar(strings.TrimSpace(item)))
		}
		return items, nil
	}
	return []*yaml.Node{n}, nil
}

// routeFields are those of a fallback. Of two spellings the later one wins.
var routeFields = []struct {
	name, means string
	kind        *setting.Kind
}{
	{"provider", "", setting.Text}, {"model", "", setting.Text}, {"base_url", "", setting.URL}, {"api_mode", "", provider.APIMode},
	{"api_key", "", setting.Text}, {"api_key_env", "key_env", setting.VariableName}, {"key_env", "", setting.VariableName},
}

func (l *layer) convertRoutes(n *yaml.Node) (any, error) {
	items := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode {
		items = n.Content
	}
	values := []any{}
	for _, item := range items {
		if item.Kind != yaml.MappingNode && !file.IsUnset(item) {
			return nil, invalid(item)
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
		_, written := file.Member(n, field.name)
		if written == nil || file.IsUnset(written) {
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
	return errors.As(err, new(setting.UnsetError)) || errors.Is(err, setting.ErrUnsupported) || errors.Is(err, userfile.ErrNotUTF8)
}
