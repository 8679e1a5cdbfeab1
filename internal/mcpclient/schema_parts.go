package mcpclient

import (
	"slices"
	"strconv"
	"strings"
)

var typeNames = map[string]string{
	"string": "string", "number": "number", "integer": "integer", "boolean": "boolean", "object": "object", "array": "array", "null": "null",
	"str": "string", "float": "number", "int": "integer", "bool": "boolean", "dict": "object", "list": "array",
}

// mendType returns a type's name, a list of them, or nil for any type.
func mendType(value any) any {
	list, ok := value.([]any)
	if !ok {
		list = []any{value}
	}
	var types []string
	for _, item := range list {
		name, _ := item.(string)
		if name = typeNames[strings.ToLower(name)]; name == "" {
			return nil
		} else if !slices.Contains(types, name) {
			types = append(types, name)
		}
	}
	switch len(types) {
	case 0:
		return nil
	case 1:
		return types[0]
	}
	return types
}

// requiredOf lists only properties that exist, with those that say so themselves, as old drafts had it.
func requiredOf(schema object) (names []string) {
	listed, _ := schema["required"].([]any)
	properties, _ := schema["properties"].(object)
	for _, name := range propertyNames(schema) {
		if slices.Contains(listed, any(name)) || member(properties[name], "required") == true {
			names = append(names, name)
		}
	}
	return names
}

// renameArguments replaces the names that Anthropic refuses, such as $filter, and returns the originals.
func renameArguments(root object) map[string]string {
	renamed, properties := map[string]string{}, root["properties"].(propertyList)
	required, _ := root["required"].([]string)
	for i, p := range properties {
		original := p.name
		name := clean(original)
		if name != "" && len(name) <= maxName && name == strings.NewReplacer(".", "_", "-", "_").Replace(original) {
			continue
		}
		if name == "" || len(name) > maxName || slices.ContainsFunc(properties, func(other property) bool { return other.name == name }) {
			name = tagged(name, original, maxName)
		}
		renamed[name] = original
		properties[i].name = name
		if place := slices.Index(required, original); place >= 0 {
			required[place] = name
		}
	}
	return renamed
}

// member returns a field of an object or an item of a list, or nil.
func member(value any, key string) any {
	if list, ok := value.([]any); ok {
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(list) {
			return list[i]
		}
	}
	fields, _ := value.(object)
	return fields[key]
}

func only[T any](value any) any {
	if _, ok := value.(T); ok {
		return value
	}
	return nil
}
