package effect

import (
	"path"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// tilde expands a tilde at the start of text, or after NAME=, and returns the rest.
func (j *judge) tilde(f *fields, text string, alone bool) string {
	start := 0
	if name, _, ok := strings.Cut(text, "=~"); ok && syntax.ValidName(name) {
		start = len(name) + 1
	}
	if !strings.HasPrefix(text[start:], "~") {
		return text
	}
	user, _, slash := strings.Cut(text[start+1:], "/")
	var dir word
	switch {
	case !slash && !alone:
		return text
	case user == "":
		dir = join(j.variable("HOME"), " ")
	case user == "+":
		dir = j.workingDir()
	case user == "-":
		dir = unknown
	case user == path.Base(j.place.Home):
		dir.text = j.place.Home
	case user == "root":
		dir.text = "/root"
	case syntax.ValidName(strings.NewReplacer("-", "_", ".", "_").Replace(user)):
		dir.text = "/home/" + user
	default:
		return text
	}
	j.add(f, word{text: text[:start] + dir.text})
	return text[start+1+len(user):]
}

func startsAtHome(parts []syntax.WordPart) bool {
	if len(parts) == 0 {
		return false
	}
	lit, ok := parts[0].(*syntax.Lit)
	return ok && strings.HasPrefix(lit.Value, "~")
}
