package redact

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/policy/secret"
)

// Event returns a copy of the event in which every text is masked. It goes by reflection, so that no new field can be forgotten.
func (m *Masker) Event(event agent.Event) agent.Event {
	return m.copy(reflect.ValueOf(event)).Interface().(agent.Event)
}

func (m *Masker) copy(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	m.value(copied)
	return copied
}

// value masks v in place, after copying all that it shares with the loop's own conversation.
func (m *Masker) value(v reflect.Value) {
	switch field := v.Addr().Interface().(type) {
	case *json.RawMessage:
		*field = json.RawMessage(m.JSON(string(*field)))
	case *model.Call:
		field.Name, field.Arguments = m.Text(field.Name), m.JSON(field.Arguments)
	case *model.Image: // its data is pixels, and its id must stay that of the data
		field.Name = m.Text(field.Name)
	case **model.Reasoning:
		// It is signed, so it is kept as it is or not at all. What only looks like a key in it is the model's invention.
		if *field != nil && slices.ContainsFunc(m.secrets().Scan(string((*field).Data)).Matches, func(m secret.Match) bool { return m.Known }) {
			*field = nil
		}
	default:
		m.parts(v)
	}
}

func (m *Masker) parts(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.String:
		v.SetString(m.Text(v.String()))
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			if field.CanSet() {
				m.value(field)
			}
		}
	case kind == reflect.Pointer && !v.IsNil():
		v.Set(m.copy(v.Elem()).Addr())
	case kind == reflect.Interface && !v.IsNil():
		v.Set(m.copy(v.Elem()))
	case kind == reflect.Map && v.Len() > 0:
		copied := reflect.MakeMap(v.Type())
		for key, item := range v.Seq2() {
			copied.SetMapIndex(m.copy(key), m.copy(item))
		}
		v.Set(copied)
	case kind == reflect.Slice && v.Len() > 0:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			m.value(v.Index(i))
		}
	}
}

// JSON masks each string as what it means, so that the text stays JSON and has the placeholders that the tools give.
func (m *Masker) JSON(text string) string {
	masked := m.Text(text)
	if masked == text || !json.Valid([]byte(text)) {
		return masked
	}
	var out strings.Builder
	tokens, done := json.NewDecoder(strings.NewReader(text)), 0
	tokens.UseNumber()
	for token, err := tokens.Token(); err == nil; token, err = tokens.Token() {
		end := int(tokens.InputOffset())
		plain, _ := token.(string)
		if number, ok := token.(json.Number); ok {
			plain = string(number)
		}
		written := text[done:end]
		if masked := m.Text(plain); masked != plain {
			quoted, _ := json.Marshal(masked) // a string always encodes
			written = written[:len(written)-len(strings.TrimLeft(written, " \t\r\n,:"))] + string(quoted)
		}
		out.WriteString(written)
		done = end
	}
	return out.String() + text[done:]
}
