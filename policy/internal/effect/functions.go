package effect

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

type function struct {
	name, source string
	body         *syntax.Stmt
	called       bool
}

// branching counts the constructs around a statement, which tell a fork bomb from honest recursion.
type branching struct {
	forks   int // pipelines and background jobs
	guards  int // conditions
	loops   int
	endless int // while true
	picking int // the sum of guards and exits, plus one, where the innermost loop over files began
	exits   int // every exit, return or break so far
	// left is the state in which break, continue or return left the innermost loop or function.
	left *state
}

// frame is one call of a function.
type frame struct {
	function *function
	entry    branching
	locals   map[string]*binding // what its local variables hide
	calls    int                 // of itself, that nothing can prevent
	forks    bool                // one of those is in a process of its own
}

// guarded marks what follows as conditional, until the function that it returns is called.
func (j *judge) guarded() func() {
	j.branching.guards++
	return func() { j.branching.guards-- }
}

// overFiles marks the start of a loop over files, until the function that it returns is called.
func (j *judge) overFiles() func() {
	outer := j.branching.picking
	j.branching.picking = j.branching.guards + j.branching.exits + 1
	return func() { j.branching.picking = outer }
}

// picksAmong says whether a condition may stand between a loop over files and a word that is each of them.
func (j *judge) picksAmong(w word) bool {
	b := j.branching
	return b.picking > 0 && b.guards+b.exits >= b.picking && (w.glob && w.computed || fewer(w.text) != w.text)
}

func (j *judge) define(decl *syntax.FuncDecl) {
	if decl.Name == nil {
		return
	}
	i := slices.IndexFunc(j.functions, func(f *function) bool { return f.body == decl.Body })
	if i < 0 {
		if i = len(j.functions); !j.within(i < maxBindings) {
			return
		}
		j.functions = append(j.functions, &function{name: decl.Name.Value, source: j.source, body: decl.Body})
	}
	j.bind(functionKey(decl.Name.Value), &binding{function: j.functions[i]})
}

// callFunction follows a call, and returns what it prints.
func (c *call) callFunction(f *function, params *binding) word {
	if i := slices.IndexFunc(c.frames, func(active *frame) bool { return active.function == f }); i >= 0 {
		c.recurse(c.frames[i])
		return unknown
	}
	return c.enter(f, params, c.in)
}

// recurse notes a call of a function from within itself.
func (c *call) recurse(f *frame) {
	now := c.branching
	if now.guards == f.entry.guards && now.exits == f.entry.exits {
		f.calls += 1 + now.endless - f.entry.endless
		f.forks = f.forks || now.forks > f.entry.forks
		if f.calls > 1 && f.forks {
			c.find(Ruin, "is a fork bomb")
		}
	}
	if slices.ContainsFunc(c.args, c.leadsOutside) {
		c.find(Opaque, "calls itself with a path outside the workspace")
	}
}

func (j *judge) enter(f *function, params *binding, in input) (printed word) {
	f.called = true
	this := &frame{function: f, entry: j.branching, locals: map[string]*binding{}}
	j.frames = append(j.frames, this)
	outer := j.state.params
	j.change(func(s *state) { s.params = params })
	j.pass(func() { printed = j.settle(j.walkFrom(f.source, []*syntax.Stmt{f.body}, in)) })
	j.change(func(s *state) { s.params = outer })
	for name, hidden := range this.locals {
		j.bind(name, hidden)
	}
	j.frames = j.frames[:len(j.frames)-1]
	return printed
}

// uncalledFunctions follows the functions that no call was seen of: an exported one or a hook still runs.
func (j *judge) uncalledFunctions() {
	for i := 0; i < len(j.functions); i++ {
		if f := j.functions[i]; !f.called {
			j.enter(f, nil, piped)
		}
	}
}

// expandAlias follows what a command would be if aliases are on, which depends on the shell.
func (c *call) expandAlias(name string) {
	alias := c.state.bindings[aliasKey(name)]
	if alias == nil || slices.Contains(c.aliases, name) {
		return
	}
	c.aliases = append(c.aliases, name)
	line := []string{alias.values[0].text}
	for _, arg := range c.args {
		line = append(line, quoted(arg))
	}
	before := c.state
	c.nested(word{text: strings.Join(line, " ")}, c.in)
	c.state = c.merge(c.state, before)
	c.aliases = c.aliases[:len(c.aliases)-1]
}
