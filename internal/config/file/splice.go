package file

import (
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// splice edits the lines of the mapping written so that its key at path reads
// as it does in want. The result is a guess that the caller checks.
func splice(lines []string, written, want *yaml.Node, path []string, step int) []string {
	key, value := Member(written, path[0])
	newKey, newValue := Member(want, path[0])
	if key != nil && newKey != nil && len(path) > 1 && isBlockMapping(value) {
		return splice(lines, value, newValue, path[1:], step)
	}
	last := key
	if last == nil && len(written.Content) > 0 {
		last = written.Content[len(written.Content)-2]
	}
	if !isBlockMapping(written) || last != nil && last.Line > len(lines) {
		return lines
	}
	margin, end := "", len(lines)
	if last != nil {
		margin, end = strings.Repeat(" ", last.Column-1), endOfPair(lines, last)
	}
	var pair []string
	if newKey != nil {
		pair = render(Pair(newKey, newValue), margin, step)
	}
	if key == nil {
		return slices.Insert(lines, end, pair...)
	}
	if added := addedItems(value, newValue); added != nil {
		dashes := strings.Repeat(" ", value.Column-1)
		return slices.Insert(lines, end, render(added, dashes, step)...)
	}
	start := key.Line - 1
	pair = keepComments(pair, lines[start:end], margin, slices.Concat(lineComments(key), lineComments(value)))
	return slices.Replace(lines, start, end, pair...)
}

// addedItems returns what a list with one item a line has gained at its end, if that is the only change.
func addedItems(old, next *yaml.Node) *yaml.Node {
	n := len(old.Content)
	if old.Kind != yaml.SequenceNode || old.Style&yaml.FlowStyle != 0 || next == nil || next.Kind != old.Kind ||
		len(next.Content) <= n || !slices.EqualFunc(old.Content, next.Content[:n], sameData) {
		return nil
	}
	return &yaml.Node{Kind: yaml.SequenceNode, Content: next.Content[n:]}
}

func isBlockMapping(n *yaml.Node) bool {
	return n.Kind == yaml.MappingNode && n.Style&yaml.FlowStyle == 0
}

// indentOf returns the file's own step of indentation.
func indentOf(root *yaml.Node) int {
	for key, value := range Pairs(root) {
		if isBlockMapping(value) && len(value.Content) > 0 {
			return max(value.Content[0].Column-key.Column, 2)
		}
	}
	return 2
}

// endOfPair returns the index after the last line of a key's value.
func endOfPair(lines []string, key *yaml.Node) int {
	end := key.Line
	for i := end; i < len(lines); i++ {
		content := strings.TrimLeft(lines[i], " ")
		if isCommentOrBlank(content) {
			continue
		}
		column := len(lines[i]) - len(content) + 1
		// A list's dashes and a closing bracket may line up with their key.
		continues := content[0] == ']' || content[0] == '}' || strings.HasPrefix(content+" ", "- ")
		if column < key.Column || column == key.Column && !continues {
			break
		}
		end = i + 1
	}
	return end
}

func isCommentOrBlank(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#'
}

// render returns the lines of a node, without its comments and behind a margin.
func render(n *yaml.Node, margin string, step int) []string {
	lines := strings.Split(Marshal(withoutComments(n), step), "\n")
	for i := range lines {
		lines[i] = margin + lines[i]
	}
	return lines
}

func withoutComments(n *yaml.Node) *yaml.Node {
	out := &yaml.Node{Kind: n.Kind, Style: n.Style, Tag: n.Tag, Value: n.Value}
	for _, child := range n.Content {
		out.Content = append(out.Content, withoutComments(child))
	}
	return out
}

func lineComments(n *yaml.Node) []string {
	var found []string
	for inner := range descend(n) {
		if inner.LineComment != "" {
			found = append(found, strings.TrimSpace(inner.LineComment))
		}
	}
	return found
}

// keepComments carries the comments in old over to the lines that replace
// them. trailing holds those that follow a value, as the parser found them.
func keepComments(lines, old []string, margin string, trailing []string) []string {
	for i, line := range old {
		line = strings.TrimRight(line, " \t")
		j := slices.IndexFunc(trailing, func(comment string) bool { return strings.HasSuffix(line, comment) })
		switch {
		case line != "" && isCommentOrBlank(line):
			lines = append(lines, line)
		case j < 0:
		case i == 0 && len(lines) > 0:
			code := strings.TrimRight(strings.TrimSuffix(line, trailing[j]), " \t")
			lines[0] += line[len(code):]
		default:
			lines = append(lines, margin+trailing[j])
		}
	}
	return lines
}
