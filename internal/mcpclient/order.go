package mcpclient

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// Some model servers, such as llama.cpp, make a model write its arguments in the order of the schema. The SDK
// decodes a schema to maps, which have no order. So the order is read from a copy of what the server has sent.

// orderKey is where a decoded schema has the names of its properties, as a []string, which no JSON decodes to.
const orderKey = "declared order"

// A recorder keeps a copy of what a server sends while it lists its tools. It is safe for concurrent use.
type recorder struct {
	mu   sync.Mutex
	on   bool
	text []byte
}

func (r *recorder) start() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.on = true
}

func (r *recorder) Write(data []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.on && len(r.text) < maxMessage {
		r.text = append(r.text, data...)
	}
	return len(data), nil
}

// stop returns the copy.
func (r *recorder) stop() (text []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	text = r.text
	r.text = nil
	r.on = false
	return text
}

// tap returns a body that passes through the recorder.
func (r *recorder) tap(body io.ReadCloser) io.ReadCloser {
	_, _ = r.Write([]byte("\n")) // the body before may have ended in mid-line
	return struct {
		io.Reader
		io.Closer
	}{io.TeeReader(body, r), body}
}

// noteOrders gives the tools' schemas the order that their properties have in a recorder's copy.
func noteOrders(tools []*mcp.Tool, recorded []byte) {
	schemas := map[string]gjson.Result{}
	messages := json.NewDecoder(bytes.NewReader(withoutFraming(recorded)))
	for message := json.RawMessage(nil); messages.Decode(&message) == nil; {
		for _, tool := range gjson.GetBytes(message, "result.tools").Array() {
			if name := tool.Get("name").Str; !schemas[name].Exists() {
				schemas[name] = tool.Get("inputSchema")
			}
		}
	}
	for _, tool := range tools {
		if tool != nil {
			noteOrder(tool.InputSchema, schemas[tool.Name], 0)
		}
	}
}

// withoutFraming returns the JSON in a text that may have server-sent events. No line of JSON begins as a field of an event does.
func withoutFraming(text []byte) (values []byte) {
	for line := range bytes.Lines(text) {
		field, rest, found := bytes.Cut(line, []byte(":"))
		switch name := string(field); {
		case found && name == "data":
			values = append(values, rest...)
		case !found || !slices.Contains([]string{"", "event", "id", "retry"}, name):
			values = append(values, line...)
		}
	}
	return values
}

// noteOrder sets orderKey in a decoded schema, and in the schemas inside it, from the text of that schema.
func noteOrder(decoded any, text gjson.Result, depth int) {
	const deepest = 32
	if depth > deepest || !text.IsObject() && !text.IsArray() {
		return
	}
	for key, value := range text.ForEach {
		inner := member(decoded, key.String())
		switch key.Str {
		case "default", "const", "enum": // which are values, and go to the model as they are
		case "properties", "$defs", "definitions":
			var names []string
			for name, schema := range value.ForEach {
				names = append(names, name.Str)
				noteOrder(member(inner, name.Str), schema, depth+1)
			}
			if schema, isObject := decoded.(object); isObject && key.Str == "properties" {
				schema[orderKey] = names
			}
		default:
			noteOrder(inner, value, depth+1)
		}
	}
}

// propertyNames returns the names of a schema's properties: in their declared order as far as that is known, and then sorted.
func propertyNames(schema object) (names []string) {
	declared, _ := schema[orderKey].([]string)
	byName, _ := schema["properties"].(object)
	listed := map[string]bool{}
	for _, name := range slices.Concat(declared, slices.Sorted(maps.Keys(byName))) {
		if _, exists := byName[name]; exists && !listed[name] {
			names = append(names, name)
			listed[name] = true
		}
	}
	return names
}

// A propertyList is the properties of a mended schema. It encodes as an object that keeps their order.
type propertyList []property

type property struct {
	name   string
	schema object
}

// MarshalJSON implements [json.Marshaler].
func (list propertyList) MarshalJSON() ([]byte, error) {
	members := make([][]byte, len(list))
	for i, p := range list {
		one, err := json.Marshal(object{p.name: p.schema})
		if err != nil {
			return nil, err
		}
		members[i] = one[1 : len(one)-1] // without its braces
	}
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}")), nil
}
