package effect

import (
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
			if len(f.done) == first+1 {
				f.done[first].source = j.sourceOf(f.done[first], w, parts)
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
	f.done[0].source = j.sourceOf(f.done[0], w, w.Parts)
	return f.done[0]
}

// sourceOf returns how a word that took an expansion is written.
func (j *judge) sourceOf(w word, node *syntax.Word, parts []syntax.WordPart) string {
	rest, inHome := strings.CutPrefix(w.text, j.place.Home+"/")
	switch {
	case w.computed:
		return j.written(node)
	case !startsAtHome(parts) || !under(w.text, j.place.Home):
		return ""
	case !inHome:
		return "~"
	case rest == "":
		return "~/"
	}
	return "~/" + quoted(w.with(rest))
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
				j.unreadable(part.Pattern.Value)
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
		switch {
		case quoted:
			j.add(f, w)
		case j.spend(len(w.text) * 8):
			f.split(w, j.variable("IFS")[0].text)
		default:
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
		before := j.state
		j.change(func(s *state) { s.errexit = false })
		printed := j.subshell(part.Stmts, piped)
		j.state = before
		printed.captured = true
		return []word{printed.with(strings.TrimRight(printed.text, "\n"))}
	case *syntax.ProcSubst:
		printed := j.subshell(part.Stmts, piped)
		name := "/dev/fd/" + strconv.Itoa(63+len(j.files))
		j.files[name] = printed
		return []word{{text: name}}
	case *syntax.ArithmExp:
		j.expressions(part)
		return []word{{text: aName}}
	}
	return []word{unknown}
}
