package effect

import "mvdan.cc/sh/v3/syntax"

// expressions follows the words in a test or in arithmetic.
func (j *judge) expressions(node syntax.Node) {
	depth := 0
	syntax.Walk(node, func(n syntax.Node) bool {
		switch n := n.(type) {
		case nil:
			depth--
			return true
		case *syntax.Word:
			// Arithmetic expands an array's index, also in a value or in a variable that the value names.
			text := j.value(n).text
			if b := j.state.bindings[text]; b != nil && len(b.values) == 1 {
				text = b.values[0].text
			}
			if j.spend(len(text)) && containsAny(text, "[$(", "[`") {
				j.unreadable(text)
			}
			return false
		case *syntax.BinaryArithm:
			if name, ok := n.X.(*syntax.Word); ok && n.Op == syntax.Assgn && syntax.ValidName(name.Lit()) {
				j.set(name.Lit(), false, word{text: aName})
			}
		}
		if !j.within(depth < maxFrames) {
			return false
		}
		depth++
		return true
	})
}
