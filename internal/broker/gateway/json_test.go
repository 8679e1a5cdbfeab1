package gateway

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

// decoded returns a value as encoding/json would.
func decoded(v *value) (result any) {
	switch v.raw[0] {
	case '"':
		return v.text()
	case '{':
		members := map[string]any{}
		for member := range v.children {
			members[member.name()] = decoded(member)
		}
		return members
	case '[':
		elements := []any{}
		for element := range v.children {
			elements = append(elements, decoded(element))
		}
		return elements
	}
	_ = json.Unmarshal([]byte(v.raw), &result) // the caller has decoded the whole text
	return result
}

// FuzzParse holds the parser against encoding/json. Only within a string may it take more.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,-2.5e3,true,null,{}],"\u0061":"\\\"\\"}`, `"\ud83d\ude00\ud83d\u0041\/"`, `[1,]`, `{"a" 1}`, `{,}`, `[01]`, `"\"`, `"\u12"`, ` [ ] x`, "\ufeff{}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		root, err := parse(text)
		isValid := json.Valid([]byte(text))
		hasOddString := strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '\\' })
		if err == nil && !isValid && !hasOddString || err != nil && isValid && len(text) < maxDepth {
			t.Fatalf("%q: got %v, and it is valid: %v", text, err, isValid)
		}
		if err != nil {
			return
		}
		var want any
		if got := decoded(root); utf8.ValidString(text) && json.Unmarshal([]byte(text), &want) == nil && !reflect.DeepEqual(got, want) {
			t.Fatalf("%q: got %#v, want %#v", text, got, want)
		}
		if root.isString() {
			edits := []edit{{0, len(root.text()), "x"}}
			requote(root.raw, edits)
			if got := string(apply(root.raw, edits)); got != `"x"` {
				t.Fatalf("%q: replacing all of it gives %s", text, got)
			}
		}
	})
}
