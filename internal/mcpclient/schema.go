package mcpclient

import (
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

type object = map[string]any

// mendSchema rewrites a tool's schema into what all providers take, since one
// that is refused fails every request. Where it must, it allows more than the
// original: the server checks a call anyway.
func mendSchema(input any) (schema json.RawMessage, renamed map[string]string) {
	original, _ := input.(object)
	m := mender{root: original, defs: object{}, names: map[string]string{}}
	root := object{"type": "object", "properties": object{}}
	m.gather(root, original, true, 0)
	root = m.node(root)
	renamed = renameArguments(root)
	if len(m.defs) > 0 {
		root["$defs"] = m.defs
	}
	schema, _ = json.Marshal(root) // it came from JSON
	return schema, renamed
}

// mender copies a schema. What its references point to goes into defs, under their names.
type mender struct {
	root, defs object
	names      map[string]string
	gathered   int
}

// gather makes one plain object of a root and its alternatives, which Anthropic and OpenAI refuse there.
func (m *mender) gather(root, part object, binding bool, depth int) {
	if m.gathered++; m.gathered > 1000 || depth > 8 { // references may form a loop
		return
	}
	all := root["properties"].(object)
	properties, _ := part["properties"].(object)
	for _, name := range propertyNames(part) {
		if earlier, ok := all[name]; !ok {
			all[name] = properties[name]
			order, _ := root[orderKey].([]string)
			root[orderKey] = append(order, name)
		} else if depth > 0 && !binding && !reflect.DeepEqual(earlier, properties[name]) {
			all[name] = object{"anyOf": []any{earlier, properties[name]}}
		}
	}
	if required, ok := part["required"].([]any); ok && binding {
		earlier, _ := root["required"].([]any)
		root["required"] = slices.Concat(earlier, required)
	}
	if more, ok := part["additionalProperties"]; ok && depth == 0 {
		root["additionalProperties"] = more
	}
	if target := m.resolve(part["$ref"]); target != nil {
		m.gather(root, target, binding, depth+1)
	}
	for _, key := range []string{"allOf", "anyOf", "oneOf"} {
		branches, _ := part[key].([]any)
		for _, branch := range branches {
			branch, _ := branch.(object)
			m.gather(root, branch, binding && key == "allOf", depth+1)
		}
	}
}

// resolve follows a reference within the schema. It returns nil for any other.
func (m *mender) resolve(ref any) object {
	text, _ := ref.(string)
	steps := strings.Split(text, "/")
	if steps[0] != "#" {
		return nil
	}
	var at any = m.root
	for _, step := range steps[1:] {
		at = member(at, strings.NewReplacer("~1", "/", "~0", "~").Replace(step))
	}
	target, _ := at.(object)
	return target
}

// node copies the keywords that are widely known, where their values are of the right kind.
func (m *mender) node(value any) object {
	in, _ := value.(object)
	out := object{}
	for _, key := range slices.Sorted(maps.Keys(in)) {
		if kept := m.keyword(key, in[key]); kept != nil {
			out[key] = kept
		}
	}
	if _, ok := in["properties"]; ok {
		out["properties"] = m.properties(in)
	}
	if alternatives, ok := out["oneOf"]; ok && out["anyOf"] == nil { // mended ones may overlap
		out["anyOf"] = alternatives
	}
	delete(out, "oneOf")
	if out["type"] == nil && out["properties"] != nil {
		out["type"] = "object"
	}
	if types, _ := out["type"].([]string); out["items"] == nil && (out["type"] == "array" || slices.Contains(types, "array")) {
		out["items"] = object{}
	}
	if out["type"] == "object" && out["properties"] == nil {
		out["properties"] = propertyList{}
	}
	if required := requiredOf(in); len(required) > 0 {
		out["required"] = required
	}
	return out
}

func (m *mender) properties(schema object) propertyList {
	list := propertyList{}
	for _, name := range propertyNames(schema) {
		list = append(list, property{name, m.node(member(schema["properties"], name))})
	}
	return list
}

// keyword returns nil for one to leave out.
func (m *mender) keyword(key string, value any) any {
	switch key {
	case "type":
		return mendType(value)
	case "$ref":
		return m.define(value)
	case "default", "const":
		return value
	case "description", "title", "format":
		return only[string](value)
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength", "minItems", "maxItems":
		return only[float64](value)
	case "pattern": // providers differ in the syntax that they know
		if text, ok := value.(string); ok && !strings.Contains(text, `\p`) {
			if _, err := regexp.Compile(text); err == nil {
				return text
			}
		}
	case "enum":
		if choices, _ := value.([]any); len(choices) > 0 {
			return choices
		}
	case "additionalProperties":
		if _, ok := value.(object); ok {
			return m.node(value)
		}
		return only[bool](value)
	case "items":
		if tuple := m.nodes(value); tuple != nil {
			return object{"anyOf": tuple}
		}
		return m.node(value)
	case "allOf", "anyOf", "oneOf":
		return m.nodes(value)
	}
	return nil
}

func (m *mender) nodes(value any) any {
	list, _ := value.([]any)
	if len(list) == 0 {
		return nil
	}
	out := make([]any, len(list))
	for i, item := range list {
		out[i] = m.node(item)
	}
	return out
}

// define returns a reference into $defs, the one place where all providers follow it.
func (m *mender) define(ref any) any {
	target := m.resolve(ref)
	if target == nil {
		return nil
	}
	pointer := ref.(string)
	if m.names[pointer] == "" {
		name := clean(pointer[strings.LastIndexByte(pointer, '/')+1:])
		if m.defs[name] != nil {
			name = tagged(name, pointer, maxName)
		}
		m.names[pointer], m.defs[name] = name, object{} // first, since it may refer to itself
		m.defs[name] = m.node(target)
	}
	return "#/$defs/" + m.names[pointer]
}
