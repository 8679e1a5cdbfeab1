package tools

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A parameter declares one argument of a tool. Both the model's schema and the decoding follow from it.
type parameter struct {
	name, kind, help string
	required         bool
	choices          []string
	// items are the fields of the objects in an array. An array without items holds strings.
	items []parameter
}

// schema keeps the parameters in their declared order, since some servers make a model write its arguments in the schema's.
func schema(parameters []parameter) json.RawMessage {
	var properties []string
	required := []string{}
	for _, p := range parameters {
		properties = append(properties, fmt.Sprintf("%s:%s", mustJSON(p.name), p.schema()))
		if p.required {
			required = append(required, p.name)
		}
	}
	inOrder := json.RawMessage("{" + strings.Join(properties, ",") + "}")
	return mustJSON(map[string]any{"type": "object", "properties": inOrder, "required": required})
}

func (p parameter) schema() json.RawMessage {
	property := map[string]any{"type": p.kind}
	if p.help != "" {
		property["description"] = p.help
	}
	if p.choices != nil {
		property["enum"] = p.choices
	}
	if p.items != nil {
		property["items"] = schema(p.items)
	} else if p.kind == "array" {
		property["items"] = map[string]string{"type": "string"}
	}
	return mustJSON(property)
}

// noteOnUnknown returns a note for the model if it has given arguments that a tool lacks, and which so had no effect.
func noteOnUnknown(text []byte, parameters []parameter) string {
	value, _ := parse(text) // it has been decoded before
	given, _ := value.(map[string]any)
	var known []string
	for _, p := range parameters {
		known = append(known, p.name)
		delete(given, p.name)
	}
	if len(given) == 0 {
		return ""
	}
	unknown := strings.Join(slices.Sorted(maps.Keys(given)), ", ")
	return fmt.Sprintf("\n[ignored, since the tool has no such argument: %.200s. Its arguments are: %s]", unknown, cmp.Or(strings.Join(known, ", "), "none"))
}

// decode reads a model's arguments into a struct. It forgives a value of the
// wrong type whose meaning is plain, such as a number in quotes.
func decode(text []byte, parameters []parameter, into any) error {
	object, err := parse(text)
	if err != nil {
		return fmt.Errorf("its arguments are not valid JSON (%w). If they were cut off, send less at a time", err)
	}
	values, err := conform(object, parameters)
	if err != nil {
		return err
	}
	return json.Unmarshal(mustJSON(values), into)
}

// parse decodes JSON, and keeps numbers as they were written, since a number may be meant as text. Empty text
// gives nil.
func parse(text []byte) (value any, err error) {
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, nil
	}
	if err := json.Unmarshal(text, new(json.RawMessage)); err != nil { // a decoder would overlook what follows the value
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}

// conform returns the declared arguments of an object, each converted to its declared type.
func conform(object any, parameters []parameter) (map[string]any, error) {
	given, ok := object.(map[string]any)
	if !ok && object != nil {
		return nil, errors.New("expected a JSON object")
	}
	values := map[string]any{}
	for _, p := range parameters {
		value := given[p.name]
		if value == "" && (p.kind != "string" || p.choices != nil) {
			value = nil
		}
		if value == nil && p.required {
			return nil, fmt.Errorf("the argument %q is required", p.name)
		}
		if value == nil {
			continue
		}
		var err error
		if values[p.name], err = p.convert(value); err != nil {
			return nil, fmt.Errorf("the argument %q: %w", p.name, err)
		}
	}
	return values, nil
}

func (p parameter) convert(value any) (any, error) {
	text, isText := value.(string)
	if number, ok := value.(json.Number); ok {
		text, isText = number.String(), true
	}
	switch p.kind {
	case "string":
		if p.choices != nil && !slices.Contains(p.choices, text) {
			return nil, errors.New("expected one of " + strings.Join(p.choices, ", "))
		}
		if isText {
			return text, nil
		}
	case "integer":
		if number, err := strconv.ParseFloat(text, 64); err == nil && number >= 0 {
			return int(math.Ceil(min(number, math.MaxInt32))), nil
		}
		return nil, errors.New("expected a number that is not negative")
	case "boolean":
		if flag, err := strconv.ParseBool(fmt.Sprint(value)); err == nil {
			return flag, nil
		}
	case "array":
		if isText && p.items == nil && !strings.HasPrefix(text, "[") {
			return splitList(text), nil
		}
		if isText {
			value, _ = parse([]byte(text)) // what is not a list is refused
		}
		if list, ok := value.([]any); ok {
			return p.convertItems(list)
		}
	}
	return nil, errors.New("expected a value of type " + p.kind)
}

// splitList splits a text at spaces and commas, except for the commas within a URL.
func splitList(text string) (items []string) {
	for word := range strings.FieldsSeq(strings.ReplaceAll(text, ",http", " http")) {
		if strings.Contains(word, "://") {
			items = append(items, strings.TrimRight(word, ","))
		} else {
			items = append(items, strings.Fields(strings.ReplaceAll(word, ",", " "))...)
		}
	}
	return items
}

func (p parameter) convertItems(list []any) (_ []any, err error) {
	for i := 0; i < len(list) && err == nil; i++ {
		if p.items == nil {
			list[i], err = parameter{kind: "string"}.convert(list[i])
		} else {
			list[i], err = conform(list[i], p.items)
		}
	}
	return list, err
}

func mustJSON(value any) json.RawMessage {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // every value is built from strings, or has just been decoded from JSON
	}
	return data
}

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }
