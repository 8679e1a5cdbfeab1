package effect

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// variable returns the value of a variable: several words for an array or for @, and else one.
func (j *judge) variable(name string) []word {
	if b := j.state.bindings[name]; b != nil && (len(b.values) > 0 || name != "IFS") {
		return b.values
	}
	text := anything
	switch name {
	case "@", "*":
		if params := j.state.params; params != nil {
			return params.values[1:]
		}
	case "HOME":
		text = cmp.Or(j.place.Home, anything)
	case "TMPDIR":
		text = cmp.Or(j.place.Temp, anything)
	case "PWD":
		return []word{j.workingDir()}
	case "IFS":
		text = " \t\n"
	case "!":
		text = ownJob
	case "$", "?", "#", "RANDOM", "SECONDS", "LINENO", "UID", "EUID", "BASHPID", "EPOCHSECONDS", "USER", "HOSTNAME":
		text = aName
	default:
		if n, err := strconv.Atoi(name); err == nil && n >= 0 && j.state.params != nil {
			if params := j.state.params.values; n < len(params) {
				return params[n : n+1]
			}
			text = ""
		}
	}
	return []word{{text: text}}
}

func (j *judge) workingDir() word {
	switch dirs := j.state.dirs; {
	case len(dirs) == 1:
		return word{text: dirs[0]}
	case j.atHome():
		return word{text: j.place.Workspace + "/" + somePath}
	}
	return unknown
}

// parameter expands $name and ${name...}.
func (j *judge) parameter(p *syntax.ParamExp) []word {
	if p.Param == nil {
		return []word{unknown}
	}
	values := j.element(j.variable(p.Param.Value), p)
	j.spend(len(values))
	switch {
	case p.Slice != nil:
		for _, bound := range []syntax.ArithmExpr{p.Slice.Offset, p.Slice.Length} {
			if bound != nil {
				j.expressions(bound)
			}
		}
		values = []word{vaguer(values)}
	case p.Repl != nil:
		from, to := j.value(p.Repl.Orig), j.value(p.Repl.With)
		values = each(values, func(w word) word { return j.replaced(w, from, to, p.Repl.All) })
	case p.Exp != nil:
		values = j.operator(p.Param.Value, values, p.Exp)
	}
	switch {
	case p.Length:
		return []word{{text: aName}}
	case p.Excl:
		return []word{unknown}
	}
	return values
}

func (j *judge) element(values []word, p *syntax.ParamExp) []word {
	index := p.Param.Value
	if p.Index != nil {
		j.expressions(p.Index)
		index = j.written(p.Index)
	} else if index != "@" && index != "*" {
		index = "0"
	}
	n, err := strconv.Atoi(index)
	switch {
	case index == "@" || index == "*":
		return values
	case err != nil || n < 0 || n > 0 && n >= len(values):
		return []word{unknown}
	case len(values) == 0:
		return []word{{}}
	}
	return values[n : n+1]
}

func each(words []word, change func(word) word) []word {
	changed := slices.Clone(words)
	for i, w := range changed {
		changed[i] = change(w)
	}
	return changed
}

func (j *judge) operator(name string, values []word, exp *syntax.Expansion) []word {
	operand, value := j.value(exp.Word), join(values, " ")
	j.spend(len(values) + len(value.text))
	switch exp.Op {
	case syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		return values
	case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull:
		if value.text != "" {
			return values
		}
		if exp.Op == syntax.AssignUnset || exp.Op == syntax.AssignUnsetOrNull {
			j.set(name, false, unknown)
		}
		if exp.Op == syntax.DefaultUnsetOrNull || exp.Op == syntax.AssignUnsetOrNull {
			return []word{operand}
		}
	case syntax.AlternateUnset, syntax.AlternateUnsetOrNull:
		if value.known() && value.text != "" {
			return []word{operand}
		}
	case syntax.RemSmallSuffix, syntax.RemLargeSuffix, syntax.RemSmallPrefix, syntax.RemLargePrefix:
		return each(values, func(w word) word { return j.trimmed(w, operand.text, exp.Op) })
	case syntax.OtherParamOps:
		if operand.text == "P" { // a prompt's expansion runs what the value holds
			j.unreadable("${" + name + "@P}")
		}
	case syntax.UpperFirst, syntax.UpperAll, syntax.LowerFirst, syntax.LowerAll:
		return []word{vaguer(values)}
	}
	return []word{unknown}
}

// vaguer returns what is known of a part of a value, or of the value in other letters.
func vaguer(values []word) word {
	if len(values) != 1 || values[0].text != aName {
		return unknown
	}
	return values[0]
}

// trimmed takes a pattern off one end of a value.
func (j *judge) trimmed(w word, pattern string, op syntax.ParExpOperator) word {
	suffix := op == syntax.RemSmallSuffix || op == syntax.RemLargeSuffix
	switch {
	case hasHole(pattern) || len(w.text) > maxWords || !j.spend(len(w.text)*len(w.text)*len(pattern)/16+len(pattern)):
		return unknown
	case op == syntax.RemLargePrefix && pattern == "*/" && !w.known():
		return word{text: aName}
	case suffix && (w.glob || !w.known()): // it stays in its folder, or becomes that
		return renamed(w)
	case !w.known() && isGlob(pattern):
		return unknown
	}
	for i := range len(w.text) + 1 {
		n := i
		if op == syntax.RemLargeSuffix || op == syntax.RemLargePrefix {
			n = len(w.text) - i
		}
		if rest := len(w.text) - n; suffix && matchesText(pattern, w.text[rest:]) {
			return w.with(w.text[:rest])
		} else if !suffix && matchesText(pattern, w.text[:n]) {
			return w.with(w.text[n:])
		}
	}
	return w
}

func (j *judge) replaced(w, from, to word, all bool) word {
	switch {
	case !from.known() || !to.known() || from.text == "" || !j.spend(len(w.text)*(len(to.text)+1)):
		return unknown
	case w.known() && !w.glob && !strings.ContainsAny(from.text, "*?[#%"):
		return w.with(strings.Replace(w.text, from.text, to.text, pick(all, -1, 1)))
	case strings.ContainsAny(from.text+to.text, "/*") || strings.Contains(to.text, ".."):
		return unknown
	}
	return renamed(w)
}

// renamed returns some other path in the folder of w.
func renamed(w word) word {
	if strings.Contains(w.text, anything) {
		return unknown
	}
	dir := w.text[:strings.LastIndexByte(strings.TrimRight(w.text, "/"), '/')+1]
	if strings.ContainsAny(w.text[len(dir):], pathHoles) {
		return w.with(dir + somePath)
	}
	return w.with(dir + aName)
}

func isNumber(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
