package effect

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// list follows statements in turn.
func (j *judge) list(stmts []*syntax.Stmt, in input) outcome {
	last := j.either(word{})
	var printed []word
	for i, stmt := range stmts {
		if i > 0 && !j.state.errexit {
			j.settle(last)
		}
		last = j.stmt(stmt, in)
		printed = append(printed, pick(j.spend(len(last.printed.text)/4), last.printed, unknown))
	}
	return outcome{join(printed, ""), last.failed}
}

// settle goes on whether or not a statement failed.
func (j *judge) settle(o outcome) word {
	j.state = j.merge(j.state, o.failed)
	return o.printed
}

// subshell follows statements whose changes to the state do not last.
func (j *judge) subshell(stmts []*syntax.Stmt, in input) word {
	before := j.state
	printed := j.list(stmts, in).printed
	j.runTraps(len(before.traps))
	j.state = before
	return printed
}

func (j *judge) stmt(s *syntax.Stmt, in input) outcome {
	if s == nil || !j.descend() {
		return j.either(unknown)
	}
	defer j.ascend()
	before := j.state
	if s.Background {
		j.branching.forks++
		defer func() { j.branching.forks-- }()
	}
	in, target := j.redirects(s.Redirs, in)
	result := j.compound(s.Cmd, in)
	if s.Cmd == nil && in.from == fromFile { // $(<file)
		result.printed = j.content(in)
	}
	if target != nil {
		result.printed = j.divert(result.printed, *target)
		if len(s.Redirs) > 1 { // another stream may have taken its place
			result.printed = unknown
		}
	}
	switch {
	case s.Background:
		j.state, result.failed = before, before
	case s.Negated:
		j.state, result.failed = result.failed, j.state
		j.settle(result) // set -e does not stop at a negated command
	}
	return result
}

func (j *judge) compound(cmd syntax.Command, in input) outcome {
	switch cmd := cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		return j.simple(cmd, in)
	case *syntax.BinaryCmd:
		return j.chain(cmd, in)
	case *syntax.Block:
		return j.list(cmd.Stmts, in)
	case *syntax.Subshell:
		return j.either(j.subshell(cmd.Stmts, in))
	case *syntax.IfClause:
		return j.ifClause(cmd, in)
	case *syntax.CaseClause:
		j.caseClause(cmd, in)
		return j.either(unknown)
	case *syntax.ForClause:
		return j.either(j.forClause(cmd, in))
	case *syntax.WhileClause:
		j.whileClause(cmd, in)
		return j.either(unknown)
	case *syntax.FuncDecl:
		j.define(cmd)
	case *syntax.DeclClause:
		j.declaration(cmd)
	case *syntax.TimeClause:
		return j.stmt(cmd.Stmt, in)
	case *syntax.CoprocClause:
		j.subshell([]*syntax.Stmt{cmd.Stmt}, piped)
	default:
		j.expressions(cmd)
	}
	return j.either(word{})
}

func isPipe(cmd *syntax.BinaryCmd) bool { return cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll }

// chain follows a pipeline, or a list joined by && and ||, without recursing down its left side.
func (j *judge) chain(cmd *syntax.BinaryCmd, in input) outcome {
	links := []*syntax.BinaryCmd{cmd}
	for {
		left := links[len(links)-1].X
		inner, ok := left.Cmd.(*syntax.BinaryCmd)
		if !ok || isPipe(inner) != isPipe(cmd) || left.Negated || len(left.Redirs) > 0 {
			break
		}
		links = append(links, inner)
	}
	slices.Reverse(links)
	if isPipe(cmd) {
		return j.either(j.pipeline(links, in))
	}
	result := j.stmt(links[0].X, in)
	defer j.guarded()()
	for _, link := range links {
		result = j.andOr(result, link, in)
	}
	if j.state.errexit && cmd.Op == syntax.AndStmt { // set -e does not stop within such a list
		j.settle(result)
	}
	return result
}

func (j *judge) pipeline(links []*syntax.BinaryCmd, in input) word {
	j.branching.forks++
	defer func() { j.branching.forks-- }()
	printed := j.subshell([]*syntax.Stmt{links[0].X}, in)
	for _, link := range links {
		printed = j.subshell([]*syntax.Stmt{link.Y}, input{fromPipe, printed})
	}
	return printed
}

func (j *judge) andOr(left outcome, link *syntax.BinaryCmd, in input) outcome {
	if link.Op == syntax.AndStmt {
		right := j.stmt(link.Y, in)
		printed := unknown // as $(cd missing && pwd) is empty
		if left.failed.ended && j.spend(len(left.printed.text)) {
			printed = join([]word{left.printed, right.printed}, "")
		}
		return outcome{printed, j.merge(right.failed, left.failed)}
	}
	succeeded := j.state
	j.state = left.failed
	right := j.stmt(link.Y, in)
	j.state = j.merge(succeeded, j.state)
	if right.printed.text != "" {
		left.printed = unknown
	}
	return outcome{left.printed, right.failed}
}

func (j *judge) ifClause(clause *syntax.IfClause, in input) outcome {
	var after *state
	for ; clause != nil; clause = clause.Else {
		otherwise := j.list(clause.Cond, in).failed
		unguard := j.guarded()
		j.settle(j.list(clause.Then, in))
		unguard()
		if after != nil {
			j.state = j.merge(after, j.state)
		}
		after = j.state
		if len(clause.Cond) > 0 { // else has none
			j.state = otherwise
		}
	}
	j.state = j.merge(after, j.state)
	return j.either(unknown)
}

func (j *judge) caseClause(clause *syntax.CaseClause, in input) {
	j.value(clause.Word)
	defer j.guarded()()
	start, after := j.state, j.state
	for _, item := range clause.Items {
		j.state = start
		for _, pattern := range item.Patterns {
			j.value(pattern)
		}
		j.settle(j.list(item.Stmts, in))
		after = j.merge(after, j.state)
		if item.Op != syntax.Break {
			start = after
		}
	}
	j.state = after
}
