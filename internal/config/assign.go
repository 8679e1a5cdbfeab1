package config

import (
	"reflect"
	"strings"
)

// assign stores a value at a path below dst. It panics if Settings has no
// place for it, which a test rules out for every row of the table.
func assign(dst reflect.Value, path []string, value any) {
	switch {
	case len(path) > 0 && dst.Kind() == reflect.Map:
		assignKey(dst, path, value)
	case len(path) > 0:
		assign(field(dst, path[0]), path[1:], value)
	case dst.Kind() == reflect.Slice:
		items := value.([]any)
		dst.Set(reflect.MakeSlice(dst.Type(), len(items), len(items)))
		for i, item := range items {
			assign(dst.Index(i), nil, item)
		}
	case dst.Kind() == reflect.Struct:
		for name, item := range value.(map[string]any) {
			assign(dst, []string{name}, item)
		}
	default:
		dst.Set(reflect.ValueOf(value))
	}
}

// assignKey works on a copy, because a map's elements cannot be set in place.
func assignKey(dst reflect.Value, path []string, value any) {
	if dst.IsNil() {
		dst.Set(reflect.MakeMap(dst.Type()))
	}
	key, element := reflect.ValueOf(path[0]), reflect.New(dst.Type().Elem()).Elem()
	if old := dst.MapIndex(key); old.IsValid() {
		element.Set(old)
	}
	assign(element, path[1:], value)
	dst.SetMapIndex(key, element)
}

// field returns the field that a key names, or the zero Value.
func field(dst reflect.Value, key string) reflect.Value {
	name := strings.ReplaceAll(key, "_", "")
	for i := range dst.NumField() {
		f := dst.Type().Field(i)
		if f.Tag.Get("key") == key || strings.EqualFold(f.Name, name) {
			return dst.Field(i)
		}
		if f.Anonymous {
			if inner := field(dst.Field(i), key); inner.IsValid() {
				return inner
			}
		}
	}
	return reflect.Value{}
}
