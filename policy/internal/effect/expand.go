package effect

import (
	"path"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// words expands the words of a command.
func (j *judge) words(list []*syntax.Word) []word {
	f := fields{done: make([]word, 0, len(list))}
	for _, w := range list {
		for _, parts := range j.braces(w) {
			first := len(f.done)
			j.unquoted(&f, parts)
			f.end()
			if len(f.done) == first+1 && (f.done[first].computed || startsAtHome(w.Parts)) {
				f.done[first].source = j.written(w)
			}
		}
	}
	return f.done
}

// value expands a word that stays one word.
func (j *judge) value(w *syntax.Word) word {
	if w == nil {
		return word{}
	}
	f := fields{whole: true, started: true}
	j.unquoted(&f, w.Parts)
	f.end()
	if f.done[0].computed || startsAtHome(w.Parts) {
		f.done[0].source = j.written(w)
	}
	return f.done[0]
}

func startsAtHome(parts []syntax.WordPart) bool {
	if len(parts) == 0 {
		return false
	}
	lit, ok := parts[0].(*syntax.Lit)
	return ok && strings.HasPrefix(lit.Value, "~") && (len(parts) == 1 || strings.Contains(lit.Value, "/"))
}

func (j *judge) unquoted(f *fields, parts []syntax.WordPart) {
	for i, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text := part.Value
			if i == 0 {
				text = j.tilde(f, text, len(parts) == 1)
			}
			j.literal(f, text)
		case *syntax.SglQuoted:
			if part.Dollar {
				text, _, _ := strings.Cut(unescape(part.Value), "\x00")
				j.add(f, word{text: text})
			} else {
				j.add(f, word{text: part.Value})
			}
		case *syntax.DblQuoted:
			f.started = f.started || len(part.Parts) == 0
			j.doubleQuoted(f, part.Parts, "$`\"\\")
		case *syntax.ExtGlob:
			if strings.ContainsAny(part.Pattern.Value, "$`") {
				j.within(false) // the parser leaves what it would run unread
			}
			j.add(f, word{text: aName, computed: true})
		default:
			j.expansion(f, part, f.whole)
		}
	}
}

func (j *judge) add(f *fields, w word) {
	if !j.spend(len(w.text)) {
		w = unknown
	}
	f.add(w)
}

func (j *judge) literal(f *fields, text string) {
	if !strings.Contains(text, `\`) {
		j.add(f, word{text: text, glob: !f.whole && (isGlob(text) || strings.Contains(text, "]") && f.started)})
		return
	}
	var all, active []byte
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) {
			i++
		} else {
			active = append(active, text[i])
		}
		all = append(all, text[i])
	}
	j.add(f, word{text: string(all), glob: !f.whole && isGlob(string(active))})
}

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

// doubleQuoted expands parts in which a backslash only escapes the special characters.
func (j *judge) doubleQuoted(f *fields, parts []syntax.WordPart, special string) {
	for _, part := range parts {
		lit, ok := part.(*syntax.Lit)
		if !ok {
			j.expansion(f, part, true)
			continue
		}
		text := make([]byte, 0, len(lit.Value))
		for i := 0; i < len(lit.Value); i++ {
			if lit.Value[i] == '\\' && i+1 < len(lit.Value) && strings.IndexByte(special, lit.Value[i+1]) >= 0 {
				i++
			}
			text = append(text, lit.Value[i])
		}
		j.add(f, word{text: string(text)})
	}
}

func (j *judge) expansion(f *fields, part syntax.WordPart, quoted bool) {
	for i, w := range j.substitute(part) {
		w.computed = true
		if i > 0 && f.whole {
			f.add(word{text: " "})
		} else if i > 0 {
			f.end()
		}
		if quoted {
			j.add(f, w)
		} else if j.spend(len(w.text) * 8) {
			f.split(w, j.variable("IFS")[0].text)
		} else {
			f.add(unknown)
		}
	}
}

func (j *judge) substitute(part syntax.WordPart) []word {
	if !j.descend() {
		return []word{unknown}
	}
	defer j.ascend()
	switch part := part.(type) {
	case *syntax.ParamExp:
		return j.parameter(part)
	case *syntax.CmdSubst:
		printed := j.subshell(part.Stmts, piped)
		printed.captured = true
		return []word{printed.with(strings.TrimRight(printed.text, "\n"))}
	case *syntax.ProcSubst:
		printed := j.subshell(part.Stmts, piped)
		name := "/dev/fd/" + strconv.Itoa(63+len(j.files))
		j.remember(name, printed)
		return []word{{text: name}}
	case *syntax.ArithmExp:
		j.expressions(part)
		return []word{{text: aName}}
	}
	return []word{unknown}
}
