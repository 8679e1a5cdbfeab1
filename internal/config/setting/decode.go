package setting

import (
	"reflect"
	"strings"
)

// Decode fills the struct that into points to from the entries below a path. A field takes the key that its
// tag `key:"..."` names, or else the key that is its own name with underscores. Keys without a field are skipped.
func (entries Entries) Decode(into any, path ...string) {
	for _, e := range entries.Under(path...) {
		if e.Err == nil {
			assign(reflect.ValueOf(into).Elem(), e.Path[len(path):], e.Value)
		}
	}
}

// assign stores a value at a path below dst.
func assign(dst reflect.Value, path []string, value any) {
	switch {
	case !dst.IsValid(): // the struct has no field for this key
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
		dst.Set(reflect.ValueOf(value).Convert(dst.Type()))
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
		if tag := f.Tag.Get("key"); tag == key || tag == "" && strings.EqualFold(f.Name, name) {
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
