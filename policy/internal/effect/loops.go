package effect

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// forClause follows the body once for each word, while there is work to spare for the rest of the line.
func (j *judge) forClause(clause *syntax.ForClause, in input) word {
	defer j.guarded()()
	body := func() { j.loopBody(clause.Do, in) }
	over, ok := clause.Loop.(*syntax.WordIter)
	if !ok {
		j.expressions(clause.Loop)
		j.repeat(body)
		return unknown
	}
	items := j.words(over.Items)
	if !over.InPos.IsValid() {
		items = j.variable("@")
	}
	if len(items) == 0 {
		items = []word{unknown}
	}
	for _, item := range items {
		if j.work > maxWork/4 {
			j.set(over.Name.Value, false, unknown)
			j.repeat(body)
			break
		}
		j.set(over.Name.Value, false, item)
		if item.glob || !item.known() {
			j.repeat(body)
		} else {
			j.pass(body)
		}
	}
	return unknown
}

// whileClause follows a loop. Where its input is known, read is given one line of it at a time.
func (j *judge) whileClause(clause *syntax.WhileClause, in input) {
	endless := len(clause.Cond) == 1 && !clause.Until && isTrue(j.written(clause.Cond[0]))
	if endless {
		j.branching.endless++
		defer func() { j.branching.endless-- }()
	} else {
		defer j.guarded()()
	}
	inputs := []input{in}
	if content := j.content(in); j.spend(len(content.text)) && strings.Count(content.text, "\n") > 1 && readsLines(j.written(clause)) {
		inputs = nil
		for line := range strings.Lines(content.text) {
			if len(inputs) == maxWords {
				inputs = append(inputs, piped)
				break
			}
			inputs = append(inputs, input{fromPipe, content.with(line)})
		}
	}
	for _, in := range inputs {
		j.repeat(func() {
			j.settle(j.list(clause.Cond, in))
			j.loopBody(clause.Do, piped)
		})
	}
}

func (j *judge) loopBody(stmts []*syntax.Stmt, in input) {
	defer j.overFiles()()
	j.branching.loops++
	j.settle(j.list(stmts, in))
	j.branching.loops--
}

func isTrue(condition string) bool {
	condition = strings.TrimRight(condition, "; ")
	return condition == "true" || condition == ":"
}

func readsLines(loop string) bool {
	condition, _, _ := strings.Cut(loop, "do")
	return strings.Contains(condition, "read")
}

// pass follows a body once, and goes on from wherever break, continue or return left it.
func (j *judge) pass(body func()) {
	outer := j.branching.left
	j.branching.left = nil
	before := j.state
	body()
	if j.branching.left != nil {
		j.state = j.merge(j.state, j.branching.left)
	}
	if j.state.ended {
		j.state = before
	}
	j.branching.left = outer
}

// repeat follows a body that runs any number of times, until another pass would show nothing new.
func (j *judge) repeat(body func()) {
	const passes = 3
	for i := 1; ; i++ {
		before := j.state
		j.pass(body)
		j.state = j.merge(before, j.state)
		if i == passes || before.covers(j.state) {
			return
		}
		if i == passes-1 && len(j.state.dirs) != len(before.dirs) { // it wanders
			j.change(func(s *state) { s.dirs = union(s.dirs, []string{anything}) })
		}
	}
}
