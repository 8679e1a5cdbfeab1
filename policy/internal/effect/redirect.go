package effect

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// diversion is where standard output goes.
type diversion struct {
	path    string
	appends bool
}

// redirects judges the redirections of a statement, and returns its input and where its output goes.
func (j *judge) redirects(list []*syntax.Redirect, in input) (_ input, out *diversion) {
	for _, r := range list {
		fd := ""
		if r.N != nil {
			fd = r.N.Value
		}
		from := input{from: fromDocument}
		switch r.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			from.content = j.document(r)
		case syntax.WordHdoc:
			from.content = join([]word{j.value(r.Word), {text: "\n"}}, "")
		default:
			target := j.redirect(r, fd)
			if r.Op != syntax.RdrIn && r.Op != syntax.RdrInOut && r.Op != syntax.DplIn {
				if fd == "" || fd == "1" {
					out = &diversion{j.absolute(target), r.Op == syntax.AppOut || r.Op == syntax.AppAll}
				}
				continue
			}
			if from = (input{fromFile, target}); r.Op == syntax.DplIn {
				from = piped
			}
		}
		if fd == "" || fd == "0" {
			in = from
		}
	}
	return in, out
}

func (j *judge) document(r *syntax.Redirect) word {
	if r.Hdoc == nil {
		return word{}
	}
	special := "$`\\"
	if strings.ContainsAny(j.written(r.Word), `'"\`) {
		special = ""
	}
	f := fields{whole: true, started: true}
	j.doubleQuoted(&f, r.Hdoc.Parts, special)
	f.end()
	return f.done[0]
}

// redirect judges a redirection to or from a file, which is a command only if it has a finding.
func (j *judge) redirect(r *syntax.Redirect, fd string) (target word) {
	for _, target = range j.words([]*syntax.Word{r.Word}) {
		duplicates := r.Op == syntax.DplIn || r.Op == syntax.DplOut
		if duplicates && (target.text == "-" || target.text == aName || isNumber(strings.TrimSuffix(target.text, "-"))) {
			continue
		}
		operator := fd + r.Op.String()
		c := j.begin(Command{Text: operator + " " + display(target), Fixed: target.fixed()})
		c.touch(pick(r.Op == syntax.RdrIn, reading, writing), target)
		if len(c.command().Findings) == 0 {
			j.commands = j.commands[:c.index]
		} else {
			c.command().spellWords(operator, []word{target})
		}
	}
	return target
}

// divert remembers what is written to a file, in case the line runs it. It returns what is still printed.
func (j *judge) divert(printed word, to diversion) word {
	if to.path == "/dev/stdout" {
		return printed
	}
	if old, ok := j.files[to.path]; to.appends && j.spend(len(old.text)/16) {
		if !ok {
			old = word{text: anything + "\n"}
		}
		printed = join([]word{old, printed}, "")
	}
	if !isHarmlessDevice(to.path) {
		j.files[to.path] = printed
	}
	return word{}
}

// content returns what a command would read from its input.
func (j *judge) content(in input) word {
	switch in.from {
	case fromNowhere:
		return unknown
	case fromFile:
		if f, ok := j.files[j.absolute(in.content)]; ok {
			return f
		}
		return unknown
	}
	return in.content
}
