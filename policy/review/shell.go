package review

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// variables has the values that a script gives to each of its variables.
type variables map[string][]string

// note adds the values of an assignment or of a for loop.
func (v variables) note(node syntax.Node) {
	switch node := node.(type) {
	case *syntax.Assign:
		if node.Name != nil && node.Value != nil {
			v.add(node.Name.Value, []*syntax.Word{node.Value})
		}
	case *syntax.WordIter:
		v.add(node.Name.Value, append(operands(node.Items...), node.Items...))
	}
}

func (v variables) add(name string, words []*syntax.Word) {
	const mostValues, longest = 64, 4096
	for _, value := range v.texts(words) {
		if len(v[name]) < mostValues && len(value) < longest && !slices.Contains(v[name], value) {
			v[name] = append(v[name], value)
		}
	}
}

// texts returns all that some words may stand for.
func (v variables) texts(words []*syntax.Word) []string { return slices.Concat(v.expand(words)...) }

// expand returns the readings of some words. Each value of a variable is in one of them.
func (v variables) expand(words []*syntax.Word) (readings [][]string) {
	// The first reading takes no variable for known, since the environment may set it too.
	for choice := -1; ; choice++ {
		chosen := false
		value := func(name string) string {
			if choice < 0 || len(v[name]) == 0 {
				return "."
			}
			chosen = chosen || choice < len(v[name])
			return v[name][choice%len(v[name])]
		}
		reading := make([]string, len(words))
		for i, word := range words {
			reading[i] = plainText(word.Parts, value)
		}
		if choice >= 0 && !chosen {
			return readings
		}
		readings = append(readings, reading)
	}
}

// plainText returns a word without its quotes, and with a value for each variable.
// Any other expansion is taken for the current folder, as in "$(pwd)/check.sh".
func plainText(parts []syntax.WordPart, value func(name string) string) (text string) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text += part.Value
		case *syntax.SglQuoted:
			text += part.Value
		case *syntax.DblQuoted:
			text += plainText(part.Parts, value)
		case *syntax.ParamExp:
			if part.Param != nil {
				text += value(part.Param.Value)
			}
		default:
			text += "."
		}
	}
	return text
}

// programSources returns the words that name what a node feeds to an interpreter
// as its program: by a redirection, through a pipe, or by a substitution.
func programSources(node syntax.Node) (words []*syntax.Word) {
	switch node := node.(type) {
	case *syntax.Stmt:
		if lacksProgram(argumentsOf(node)) {
			return operands(node)
		}
	case *syntax.BinaryCmd:
		if (node.Op == syntax.Pipe || node.Op == syntax.PipeAll) && lacksProgram(argumentsOf(node.Y)) {
			return operands(node.X)
		}
	case *syntax.CallExpr:
		for i := range node.Args {
			if lacksProgram(node.Args[:i]) {
				words = append(words, operands(node.Args[i])...)
			}
		}
	}
	return words
}

// argumentsOf returns the words of a simple command, and nothing for any other statement.
func argumentsOf(statement *syntax.Stmt) []*syntax.Word {
	if call, ok := statement.Cmd.(*syntax.CallExpr); ok {
		return call.Args
	}
	return nil
}

// lacksProgram reports whether some words start an interpreter, and name no file for it to run.
func lacksProgram(words []*syntax.Word) bool {
	for _, word := range slices.Backward(words) {
		if !strings.HasPrefix(word.Lit(), "-") {
			return isRunner(word) && isRunner(words[0])
		}
	}
	return false
}

func isRunner(word *syntax.Word) bool {
	return word.Lit() != "" && runner().MatchString(path.Base(word.Lit()))
}

// operands returns the words below some nodes that may name a file which is read. Below a word, those are the
// operands of the commands that are substituted in it.
func operands[N syntax.Node](roots ...N) (words []*syntax.Word) {
	for _, root := range roots {
		for node := range syntax.Preorder(root) {
			switch node := node.(type) {
			case *syntax.CallExpr:
				words = append(words, node.Args[min(1, len(node.Args)):]...)
			case *syntax.Redirect:
				if node.Op == syntax.RdrIn {
					words = append(words, node.Word)
				}
			}
		}
	}
	return words
}
