package effect

import (
	"maps"
	"slices"
)

// state is what is known of the shell at one point. It is never changed, only replaced.
type state struct {
	// dirs are where the shell may be. The first is where it is if every cd worked.
	dirs     []string
	previous []string   // for cd -
	pushed   [][]string // for popd
	// bindings holds variables by name, and functions and aliases by functionKey and aliasKey.
	bindings map[string]*binding
	params   *binding // $0, $1...; nil if unknown
	traps    []word
	errexit  bool
	ended    bool // the shell has exited, or left a loop or a function
}

type binding struct {
	values   []word // more than one for an array
	function *function
	exported bool
	unsure   bool // the function may not be defined
}

func functionKey(name string) string { return name + "()" }

func aliasKey(name string) string { return name + "=" }

// change replaces the state with a changed copy.
func (j *judge) change(edit func(*state)) {
	s := *j.state
	edit(&s)
	j.state = &s
}

// bind sets a binding, or with nil removes it.
func (j *judge) bind(key string, b *binding) {
	old := j.state.bindings
	if old[key] == b || !j.within(len(old) < maxBindings || old[key] != nil) || !j.spend(8*len(old)) {
		return
	}
	bindings := make(map[string]*binding, len(old)+1)
	maps.Copy(bindings, old)
	if bindings[key] = b; b == nil {
		delete(bindings, key)
	}
	j.change(func(s *state) { s.bindings = bindings })
}

func (j *judge) set(name string, exported bool, values ...word) {
	old := j.state.bindings[name]
	inherited := name == "HOME" || name == "TMPDIR" || name == "PATH"
	j.bind(name, &binding{values: values, exported: exported || inherited || old != nil && old.exported})
}

// merge returns a state that covers both a and b, with a as the likelier.
func (j *judge) merge(a, b *state) *state {
	switch {
	case a == b || b.ended:
		return a
	case a.ended:
		return b
	}
	j.spend(8 * (len(a.bindings) + len(b.bindings)))
	s := *a
	s.dirs, s.previous = union(a.dirs, b.dirs), union(a.previous, b.previous)
	if len(b.traps) > len(a.traps) {
		s.traps = b.traps
	}
	s.errexit = a.errexit && b.errexit
	s.bindings = mergeBindings(a.bindings, b.bindings)
	if !slices.EqualFunc(a.pushed, b.pushed, slices.Equal) {
		s.pushed = nil
	}
	if a.params != b.params {
		s.params = nil
	}
	return &s
}

func union(a, b []string) []string {
	all := slices.Clip(a)
	for _, dir := range b {
		if len(all) >= maxDirs {
			dir = anything
		}
		if !slices.Contains(all, dir) {
			all = append(all, dir)
		}
	}
	return all
}

func mergeBindings(a, b map[string]*binding) map[string]*binding {
	if maps.Equal(a, b) {
		return a
	}
	merged := make(map[string]*binding, len(a))
	for key, x := range a {
		merged[key] = mergeBinding(x, b[key])
	}
	for key, y := range b {
		if a[key] == nil {
			merged[key] = mergeBinding(y, nil)
		}
	}
	return merged
}

func mergeBinding(a, b *binding) *binding {
	switch {
	case b != nil && a.same(b):
		return a
	case a.function != nil:
		return &binding{function: a.function, unsure: true}
	case b != nil && a.isName() && b.isName():
		return &binding{values: []word{{text: aName, computed: true}}, exported: a.exported && b.exported}
	}
	return &binding{values: []word{unknown}, exported: a.exported}
}

func (b *binding) same(other *binding) bool {
	return b.function == other.function && b.unsure == other.unsure && slices.Equal(b.values, other.values)
}

// isName says whether the value is a number, as a loop's counter is.
func (b *binding) isName() bool {
	return len(b.values) == 1 && (b.values[0].text == aName || isNumber(b.values[0].text))
}

// covers says whether another pass through a loop, from other, could do nothing that one from s did not.
func (s *state) covers(other *state) bool {
	return s == other || slices.Equal(s.dirs, other.dirs) && s.params == other.params &&
		maps.EqualFunc(s.bindings, other.bindings, (*binding).same)
}

// forChild returns the state in which a new shell starts.
func (s *state) forChild(params *binding) *state {
	child := &state{dirs: s.dirs, params: params, bindings: map[string]*binding{}}
	for key, b := range s.bindings {
		if b.function != nil {
			child.bindings[key] = &binding{function: b.function, unsure: true}
		} else if b.exported {
			child.bindings[key] = b
		}
	}
	return child
}
