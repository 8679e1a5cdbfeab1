package setting

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/berth/berth/internal/config/file"
)

// DecodeYAML turns any YAML into values that JSON can hold.
func DecodeYAML(n *yaml.Node, expand func(string) (string, error)) (value any, err error) {
	switch n.Kind {
	case yaml.MappingNode:
		object := map[string]any{}
		for key, item := range file.Pairs(n) {
			var itemErr error
			object[key.Value], itemErr = DecodeYAML(item, expand)
			err = cmp.Or(err, itemErr)
		}
		return object, err
	case yaml.SequenceNode:
		array := make([]any, len(n.Content))
		for i, item := range n.Content {
			var itemErr error
			array[i], itemErr = DecodeYAML(item, expand)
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
		return ParseBool(n.Value)
	}
	return nil, false
}

// Value is a key's value in force.
type Value struct {
	// Text is the value alone, with no line ending: a list has one item a
	// line, a section is YAML, and an unset value is "".
	Text string
	// Origin is a file and line, a variable, "command line" or "default".
	Origin string
	// Data is the same value for encoding/json.
	Data any
	// Default says that no layer set the value, and Flag that Options.Set did.
	Default, Flag bool
}

// Hidden is shown in place of a secret.
const Hidden = "(hidden)"

// Get returns the entry's value for a person to read, without its secrets.
func (e *Entry) Get() (Value, error) {
	if e.NeedsVariable() {
		return Value{}, e.Err
	}
	data := e.Data()
	if e.Setting.Kind == Routes || e.Setting.Kind == Credentials {
		data = Hide(e.Path[len(e.Path)-1], data)
	}
	return Value{Text: Format(data), Data: data, Origin: e.Origin, Default: e.Source == BuiltIn, Flag: e.Source == CommandLine}, nil
}

// Data returns the value as JSON would hold it, or as written if it has none.
func (e *Entry) Data() any {
	if e.Err != nil {
		return AsWritten(e.Node)
	}
	d, ok := e.Value.(time.Duration)
	if !ok {
		return e.Value
	}
	if s := d.Seconds(); s != math.Trunc(s) {
		return s
	}
	return int64(d / time.Second)
}

// AsWritten returns the data of a node, without expanding any variable.
func AsWritten(n *yaml.Node) any {
	data, _ := DecodeYAML(n, func(s string) (string, error) { return s, nil }) // only expanding can fail
	return data
}

// Hide returns a copy of the data under a name, without what looks secret.
func Hide(name string, data any) any {
	switch data := data.(type) {
	case map[string]any:
		out := make(map[string]any, len(data))
		for key, item := range data {
			out[key] = Hide(key, item)
			if name == "credentials" && key == "value" {
				out[key] = Hidden
			}
		}
		return out
	case []any:
		out := make([]any, len(data))
		for i, item := range data {
			out[i] = Hide(name, item)
		}
		return out
	case string:
		if data != "" && LooksSecret(name) {
			return Hidden
		}
		if u, err := url.Parse(data); err == nil && u.User != nil {
			return u.Redacted()
		}
	}
	return data
}

// LooksSecret judges a name by its last word. ssh_key names a file.
func LooksSecret(name string) bool {
	endings := []string{"key", "token", "secret", "password", "authorization", "cookie"}
	return name != "ssh_key" && slices.ContainsFunc(endings, func(ending string) bool {
		return strings.HasSuffix(strings.ToLower(name), ending)
	})
}

// Format returns data as the text that `berth config get` prints.
func Format(data any) string {
	switch data := data.(type) {
	case nil:
		return ""
	case float64:
		return strconv.FormatFloat(data, 'f', -1, 64)
	case map[string]any:
		return file.Marshal(data, 2)
	case []any:
		lines := make([]string, len(data))
		for i, item := range data {
			if _, nested := item.(map[string]any); nested {
				return file.Marshal(data, 2)
			}
			lines[i] = Format(item)
		}
		return strings.Join(lines, "\n")
	}
	return fmt.Sprint(data)
}
