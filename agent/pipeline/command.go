package pipeline

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
	"mvdan.cc/sh/v3/syntax"

	"github.com/berth/berth/internal/userfile"
)

// command reads a template of a shell line, and finds how each of its values must be quoted.
func (p *parser) command(n *yaml.Node, key string) template {
	if n != nil && userfile.HasHardSpace(n.Value) {
		p.add(n.Line, "%s has a no-break space; type a plain space in its place", key)
	}
	t := p.template(n, key)
	if t.text == "" {
		return t
	}
	prefix, count := "berth_value_", 0
	for strings.Contains(t.text, prefix) {
		prefix += "x"
	}
	marker := func(i int) string { return fmt.Sprintf("%s%d_", prefix, i) }
	marked := t.fill(func(string) string {
		count++
		return marker(count - 1)
	})
	file, err := syntax.NewParser().Parse(strings.NewReader(marked), "")
	if err != nil {
		p.add(n.Line, "%s is not a shell line: %v", key, err)
		return t
	}
	for i := range t.references {
		r := &t.references[i]
		if r.quote = quoting(pathTo(file, marker(i))); r.quote == nil || strings.HasSuffix(t.text[:r.start], `\`) {
			p.add(r.line, "{{%s}} stands where the shell could take its value for code; make it an argument, or begin with NAME={{%[1]s}}; and use \"$NAME\" there", r.name)
		}
	}
	return t
}

// pathTo returns the nodes from the text that holds a marker up to the file.
func pathTo(file *syntax.File, marker string) (found []syntax.Node) {
	var stack []syntax.Node
	syntax.Walk(file, func(node syntax.Node) bool {
		if node == nil {
			stack = stack[:len(stack)-1]
			return true
		}
		stack = append(stack, node)
		text := ""
		switch n := node.(type) {
		case *syntax.Lit:
			text = n.Value
		case *syntax.SglQuoted:
			text = n.Value
		}
		if strings.Contains(text, marker) {
			found = slices.Clone(stack)
			slices.Reverse(found)
		}
		return true
	})
	return found
}

// quoting returns how to keep a value one word at the beginning of a path, or nil if that cannot be done.
func quoting(nodes []syntax.Node) func(string) string {
	if len(nodes) == 0 { // in a comment
		return nil
	}
	open := ""
	if single, ok := nodes[0].(*syntax.SglQuoted); ok && single.Dollar {
		return nil
	} else if ok {
		open = "'"
	} else if _, ok := nodes[1].(*syntax.DblQuoted); ok {
		open, nodes = `"`, nodes[1:]
	}
	if _, inWord := nodes[1].(*syntax.Word); !inWord {
		return nil
	}
	for i := 2; i < len(nodes); i++ {
		if !keepsText(nodes[i], nodes[i-1]) {
			return nil
		}
	}
	return func(value string) string {
		return open + "'" + strings.NewReplacer("'", `'\''`, "\x00", "").Replace(value) + "'" + open
	}
}

// keepsText reports whether quotes in a node's child hold, and what they hold is not run.
func keepsText(node, child syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.CmdSubst:
		return !n.Backquotes
	case *syntax.Redirect:
		return n.Op != syntax.Hdoc && n.Op != syntax.DashHdoc
	case *syntax.Stmt: // whose redirection may be a shell's input
		call, isCall := n.Cmd.(*syntax.CallExpr)
		redirect, isRedirect := child.(*syntax.Redirect)
		return !isCall || !isRedirect || redirect.Op != syntax.WordHdoc || !slices.ContainsFunc(call.Args, isShell)
	case *syntax.Assign:
		return n.Value == child && !n.Naked
	case *syntax.CallExpr:
		return !isScript(n.Args, child)
	case *syntax.ParamExp, *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop, *syntax.TestClause:
		return false
	}
	return true
}

// isScript reports whether an argument goes to eval or trap, or is the first operand of a shell with -c.
func isScript(args []*syntax.Word, arg syntax.Node) bool {
	inShell, takesScript := false, false
	for _, word := range args {
		if word == arg {
			return takesScript
		}
		switch text := plainText(word); {
		case !inShell && (text == "eval" || text == "trap"):
			return true
		case !inShell:
			inShell = isShell(word)
		case strings.HasPrefix(text, "-"):
			takesScript = takesScript || !strings.HasPrefix(text, "--") && strings.Contains(text, "c")
		case takesScript && text != "pipefail":
			return false
		}
	}
	return false
}

func isShell(word *syntax.Word) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "ksh", "zsh", "$SHELL", "${SHELL}", "$BASH", "$0"}, path.Base(plainText(word)))
}

// plainText returns a word as it was written, without its quotes.
func plainText(word *syntax.Word) string {
	var text strings.Builder
	_ = syntax.NewPrinter().Print(&text, word) // a builder takes it all
	return strings.NewReplacer(`"`, "", "'", "", `\`, "").Replace(text.String())
}
