// Package review says which changes deserve a look before they are merged:
// those that would later run on the user's machine or in their CI, unasked,
// and files that are named like a store of secrets.
// It judges by names and a few lines of content, and does no I/O.
package review

import (
	"path"
	"slices"
	"strings"
	"sync"
)

// Repo is what the judgement of a path depends on.
type Repo struct {
	// Hooks are the folders and files that git runs hooks from, relative to the checkout.
	Hooks []string
	// GitPrograms are the other files that git's configuration runs or includes.
	GitPrograms []string
	// Checks are the files that the session's check runs, as paths or as shell patterns.
	Checks []string
	// Links are the symbolic links of the result, by their paths.
	Links Links
}

// Change is a path that was added, modified or deleted.
type Change struct {
	Path    string
	Deleted bool
	// Link and Submodule say what it is now. Either may stand in for a folder.
	Link, Submodule bool
}

// Finding is why a change deserves a look. The zero value is for one that does not.
type Finding struct {
	Reason string
	// running, if set, extracts the part of the file that the reason is about.
	running func(content string) string
}

// NeedsContent reports whether the finding stands only if [Finding.Holds] says so.
func (f Finding) NeedsContent() bool { return f.running != nil }

// Holds reports whether what runs differs between two versions. A missing one is empty.
func (f Finding) Holds(before, after string) bool {
	return f.running == nil || f.running(before) != f.running(after)
}

// throughLink ends the reason of a finding on a name that a link gives.
const throughLink = ", through a link"

// Judge looks at a change under its own name, and under each that a link gives it.
func (r Repo) Judge(c Change) Finding {
	if _, reason := r.Links.resolve(c.Path); c.Link && reason != "" {
		return Finding{Reason: reason}
	}
	if f := r.judgeName(c); f.Reason != "" {
		return f
	}
	for _, alias := range r.Links.aliases(c.Path) {
		c.Path = alias
		if f := r.judgeName(c); f.Reason != "" {
			f.Reason += throughLink
			return f
		}
	}
	if c.Submodule {
		return Finding{Reason: "brings in another repository's code"}
	}
	return Finding{}
}

func (r Repo) judgeName(c Change) Finding {
	name := fold(c.Path)
	standsIn := c.Link || c.Submodule
	for _, hooks := range r.Hooks {
		// Git runs only what is directly in the folder, but hooks call their neighbours.
		hooks = fold(hooks)
		atTop := hooks == "." && slices.Contains(hookNames, name)
		if atTop || strings.HasPrefix(name+"/", hooks+"/") || standsIn && strings.HasPrefix(hooks, name+"/") {
			return hookKind.finding(c)
		}
	}
	for _, program := range r.GitPrograms {
		program = fold(program)
		if name == program || standsIn && strings.HasPrefix(program, name+"/") {
			return gitProgramKind.finding(c)
		}
	}
	parts := strings.Split(name, "/")
	for _, p := range patterns() {
		if p.matches(parts, standsIn) && !p.kind.excepts(path.Base(name)) {
			return p.kind.finding(c)
		}
	}
	if slices.ContainsFunc(r.Checks, func(file string) bool {
		matched, _ := path.Match(fold(file), name) // a path need not be a pattern
		return matched || fold(file) == name || standsIn && strings.HasPrefix(fold(file), name+"/")
	}) {
		return checkKind.finding(c)
	}
	return Finding{}
}

// excepts reports whether a file's name takes it out of the kind.
func (k *kind) excepts(name string) bool {
	words := strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune(".-_", r) })
	return slices.ContainsFunc(strings.Fields(k.except), func(word string) bool { return slices.Contains(words, word) })
}

func (k *kind) finding(c Change) Finding {
	switch {
	case c.Deleted:
		return Finding{Reason: k.deleted}
	case c.Link || c.Submodule:
		return Finding{Reason: k.reason}
	}
	return Finding{k.reason, k.running}
}

// fold spells a path as a file system that ignores letter case finds it.
func fold(name string) string { return strings.ToLower(strings.ToUpper(name)) }

// pattern is one of a kind's, in its parts.
type pattern struct {
	kind   *kind
	parts  []string
	folder bool
}

var patterns = sync.OnceValue(func() (all []pattern) {
	for _, k := range kinds {
		for text := range strings.FieldsSeq(k.patterns) {
			text, folder := strings.CutSuffix(text, "/")
			all = append(all, pattern{k, strings.Split(text, "/"), folder})
		}
	}
	return all
})

// matches looks at any depth. What stands in for a folder also matches if it is one on the pattern's way.
func (p pattern) matches(parts []string, standsIn bool) bool {
	first := 0
	if !p.folder && !standsIn {
		first = max(0, len(parts)-len(p.parts))
	}
	for at := first; at < len(parts); at++ {
		rest := parts[at:]
		shared := min(len(rest), len(p.parts))
		if !slices.EqualFunc(p.parts[:shared], rest[:shared], matchName) {
			continue
		}
		switch beyond := len(rest) - len(p.parts); {
		case beyond > 0 && p.folder, beyond == 0 && (!p.folder || standsIn), beyond < 0 && standsIn:
			return true
		}
	}
	return false
}

func matchName(glob, name string) bool {
	before, after, wild := strings.Cut(glob, "*")
	if !wild {
		return glob == name
	}
	rest, ok := strings.CutPrefix(name, before)
	return ok && strings.HasSuffix(rest, after) && (after != "" || !slices.Contains(plainEndings, rest))
}
