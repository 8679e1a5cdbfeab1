package file

import (
	"errors"
	"io"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/userfile"
)

// Bounds on a document once its aliases are expanded.
const (
	maxNodes    = 100_000
	MaxExpanded = 4 * MaxSize
	maxDepth    = 64
)

// ReadDocument returns the mapping in a file, without aliases or merge keys.
func ReadDocument(f Text) (*yaml.Node, error) { return ReadSharedDocument(f, nil) }

// ReadSharedDocument is [ReadDocument] for a file that has another program's keys too.
// A key whose path isForeign accepts may stand twice, and is then returned twice.
func ReadSharedDocument(f Text, isForeign func(path []string) bool) (*yaml.Node, error) {
	// The parser spends most of its time on comments, and Hermes Agent seeds its
	// file with 120 KB of them. Such a line can only be text inside a value that
	// spans lines, and then the file is parsed again as it is.
	doc, err := parseDocument(blankComments(f))
	if err != nil || spansLines(doc) {
		if doc, err = parseDocument(f); err != nil {
			return nil, err
		}
	}
	return (&flattener{at: f.At, isForeign: isForeign}).copy(doc.Content[0], nil)
}

func blankComments(f Text) Text {
	lines := f.Lines()
	for i, line := range lines {
		if strings.HasPrefix(strings.TrimLeft(line, " "), "#") {
			lines[i] = ""
		}
	}
	f.Content = joinLines(lines)
	return f
}

func spansLines(doc *yaml.Node) bool {
	for n := range descend(doc) {
		if n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 || strings.Contains(n.Value, "\n") {
			return true
		}
	}
	return false
}

// parseDocument returns a file's one document, which holds a mapping.
func parseDocument(f Text) (*yaml.Node, error) {
	var found *yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(f.Content)); ; {
		doc := new(yaml.Node)
		switch err := decoder.Decode(doc); {
		case errors.Is(err, io.EOF) && found == nil:
			return &yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{{Kind: yaml.MappingNode, Column: 1}}}, nil
		case errors.Is(err, io.EOF):
			return found, nil
		case err != nil:
			return nil, syntaxError(f, err)
		case IsUnset(doc.Content[0]):
		case found != nil:
			return nil, hint.Errorf("%s: a second YAML document starts here", f.At(doc.Line)).Hint("remove the --- line")
		case doc.Content[0].Kind != yaml.MappingNode:
			return nil, hint.Errorf("%s: this is not a list of settings", f.At(doc.Content[0].Line)).
				Hint("write each as `key: value`, with a space after the colon")
		default:
			found = doc
		}
	}
}

func syntaxError(f Text, err error) error {
	line, problem, cure := userfile.ExplainYAML(f.Content, err)
	return hint.Errorf("%s: not valid YAML: %s", f.At(line), problem).Hint("%s", cure)
}

// flatten copies a tree with its aliases and merge keys expanded, and refuses
// duplicate keys. at names a line in errors.
func flatten(at func(line int) string, n *yaml.Node) (*yaml.Node, error) {
	return (&flattener{at: at}).copy(n, nil)
}

type flattener struct {
	at           func(line int) string
	isForeign    func(path []string) bool
	nodes, bytes int
}

func (f *flattener) copy(n *yaml.Node, path []string) (*yaml.Node, error) {
	f.nodes++
	f.bytes += len(n.Value)
	if f.nodes > maxNodes || f.bytes > MaxExpanded || len(path) > maxDepth {
		return nil, hint.Errorf("%s: the settings are too large or too deep once aliases are expanded", f.at(n.Line)).
			Hint("keep to %d levels, and look for aliases that repeat or contain each other", maxDepth)
	}
	if n.Kind == yaml.AliasNode {
		return f.copyAlias(n, path)
	}
	out := *n
	out.Anchor, out.Content = "", nil
	if n.Kind == yaml.MappingNode {
		return &out, f.copyPairs(&out, n, path)
	}
	for i, item := range n.Content {
		item, err := f.copy(item, Extend(path, strconv.Itoa(i)))
		if err != nil {
			return nil, err
		}
		out.Content = append(out.Content, item)
	}
	return &out, nil
}

// copyAlias leaves the anchor's comments where they are.
func (f *flattener) copyAlias(n *yaml.Node, path []string) (*yaml.Node, error) {
	out, err := f.copy(n.Alias, path)
	if err != nil {
		return nil, err
	}
	for inner := range descend(out) {
		inner.HeadComment, inner.LineComment, inner.FootComment = "", "", ""
	}
	out.LineComment = n.LineComment
	return out, nil
}

func (f *flattener) copyPairs(out, n *yaml.Node, path []string) error {
	var merged []*yaml.Node
	lineOf := map[string]int{}
	for key, value := range Pairs(n) {
		here := Extend(path, key.Value)
		key, err := f.copy(key, here)
		if err != nil {
			return err
		}
		if value, err = f.copy(value, here); err != nil {
			return err
		}
		switch first, twice := lineOf[key.Value]; {
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.Tag == "!!merge":
			merged = append(merged, value)
		case twice && (f.isForeign == nil || !f.isForeign(here)):
			return hint.Errorf("%s: duplicate key %s, first set on line %d", f.at(key.Line), Dotted(here), first).
				Hint("keep one of the two")
		default:
			lineOf[key.Value] = key.Line
			out.Content = append(out.Content, key, value)
		}
	}
	for _, m := range merged {
		if m.Kind != yaml.MappingNode {
			return hint.Errorf("%s: << can only merge a section", f.at(m.Line)).Hint("give it the alias of a section")
		}
		for key, value := range Pairs(m) {
			if _, set := lineOf[key.Value]; !set {
				lineOf[key.Value] = key.Line
				out.Content = append(out.Content, key, value)
			}
		}
	}
	return nil
}
