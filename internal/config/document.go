package config

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// Bounds on a document once its aliases are expanded.
const (
	maxNodes = 100_000
	maxBytes = 4 * maxFileSize
	maxDepth = 64
)

// readDocument returns the mapping in a file, without aliases or merge keys.
func readDocument(f textFile) (*yaml.Node, error) {
	doc, err := parseDocument(f)
	if err != nil {
		return nil, err
	}
	return flatten(f.at, doc.Content[0])
}

// parseDocument returns a file's one document, which holds a mapping.
func parseDocument(f textFile) (*yaml.Node, error) {
	var found *yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(f.text)); ; {
		doc := new(yaml.Node)
		switch err := decoder.Decode(doc); {
		case errors.Is(err, io.EOF) && found == nil:
			return &yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{{Kind: yaml.MappingNode, Column: 1}}}, nil
		case errors.Is(err, io.EOF):
			return found, nil
		case err != nil:
			return nil, syntaxError(f, err)
		case isUnset(doc.Content[0]):
		case found != nil:
			return nil, withHint(fmt.Errorf("%s: a second YAML document starts here", f.at(doc.Line)), "remove the --- line")
		case doc.Content[0].Kind != yaml.MappingNode:
			return nil, withHint(fmt.Errorf("%s: this is not a list of settings", f.at(doc.Content[0].Line)), "write each as `key: value`, with a space after the colon")
		default:
			found = doc
		}
	}
}

// syntaxError rewords the parser's error, which may lack the line, name the
// start of the enclosing block in its place, or quote a secret.
func syntaxError(f textFile, err error) error {
	problem := withoutLine(err)
	lines := f.lines()
	line := faultyLine(lines, problem)
	hint := "check the indentation and the quotes there"
	switch {
	case strings.HasPrefix(strings.TrimLeft(lines[line-1], " "), "\t"):
		problem, hint = "the line is indented with a tab", "indent with spaces"
	case strings.Contains(problem, "anchor"):
		problem, hint = "an alias or anchor is wrong", "put quotes round a value that starts with * or &"
	}
	return withHint(fmt.Errorf("%s: not valid YAML: %s", f.at(line), problem), "%s", hint)
}

func withoutLine(err error) string {
	problem := strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.HasPrefix(problem, "line ") {
		_, problem, _ = strings.Cut(problem, ": ")
	}
	return problem
}

// faultyLine finds by bisection how many lines it takes to show the problem.
func faultyLine(lines []string, problem string) int {
	low, high := 1, len(lines)
	for low < high {
		middle := (low + high) / 2
		decoder := yaml.NewDecoder(strings.NewReader(joinLines(lines[:middle])))
		var err error
		for err == nil {
			err = decoder.Decode(new(yaml.Node))
		}
		if withoutLine(err) == problem {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low
}

// flatten copies a tree with its aliases and merge keys expanded, and refuses
// duplicate keys. at names a line in errors.
func flatten(at func(line int) string, n *yaml.Node) (*yaml.Node, error) {
	return (&flattener{at: at}).copy(n, nil)
}

type flattener struct {
	at           func(line int) string
	nodes, bytes int
}

func (f *flattener) copy(n *yaml.Node, path []string) (*yaml.Node, error) {
	f.nodes++
	f.bytes += len(n.Value)
	if f.nodes > maxNodes || f.bytes > maxBytes || len(path) > maxDepth {
		return nil, withHint(fmt.Errorf("%s: the settings are too large or too deep once aliases are expanded", f.at(n.Line)), "look for aliases that repeat or contain each other")
	}
	if n.Kind == yaml.AliasNode {
		return f.copy(n.Alias, path)
	}
	out := *n
	out.Anchor, out.Content = "", nil
	if n.Kind == yaml.MappingNode {
		return &out, f.copyPairs(&out, n, path)
	}
	for i, item := range n.Content {
		item, err := f.copy(item, extend(path, strconv.Itoa(i)))
		if err != nil {
			return nil, err
		}
		out.Content = append(out.Content, item)
	}
	return &out, nil
}

func (f *flattener) copyPairs(out, n *yaml.Node, path []string) error {
	var merged []*yaml.Node
	lineOf := map[string]int{}
	for key, value := range pairs(n) {
		here := extend(path, key.Value)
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
		case twice:
			return withHint(fmt.Errorf("%s: duplicate key %s, first set on line %d", f.at(key.Line), dotted(here), first), "keep one of the two")
		default:
			lineOf[key.Value] = key.Line
			out.Content = append(out.Content, key, value)
		}
	}
	for _, m := range merged {
		if m.Kind != yaml.MappingNode {
			return withHint(fmt.Errorf("%s: << can only merge a section", f.at(m.Line)), "give it the alias of a section")
		}
		for key, value := range pairs(m) {
			if _, set := lineOf[key.Value]; !set {
				lineOf[key.Value] = key.Line
				out.Content = append(out.Content, key, value)
			}
		}
	}
	return nil
}

// pairs yields a mapping's keys and values, and nothing for any other node.
func pairs(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		if n == nil || n.Kind != yaml.MappingNode {
			return
		}
		for pair := range slices.Chunk(n.Content, 2) {
			if !yield(pair[0], pair[1]) {
				return
			}
		}
	}
}

// member returns the key of that name in a mapping and its value, or nils.
func member(n *yaml.Node, name string) (key, value *yaml.Node) {
	for key, value := range pairs(n) {
		if key.Value == name {
			return key, value
		}
	}
	return nil, nil
}

// locate splits a dotted key along the names that a mapping really has, which
// may hold dots themselves.
func locate(n *yaml.Node, dottedKey string) (path []string, key, value *yaml.Node) {
	for k, v := range pairs(n) {
		if k.Value == dottedKey {
			return []string{k.Value}, k, v
		}
		if rest, ok := strings.CutPrefix(dottedKey, k.Value+"."); ok {
			if path, key, value = locate(v, rest); key != nil {
				return append([]string{k.Value}, path...), key, value
			}
		}
	}
	return nil, nil, nil
}

// isUnset reports whether a node is null or "".
func isUnset(n *yaml.Node) bool {
	return n.Kind == yaml.ScalarNode && (n.Tag == "!!null" || strings.TrimSpace(n.Value) == "")
}

// isEmpty also counts [] and {}.
func isEmpty(n *yaml.Node) bool {
	return isUnset(n) || n.Kind != yaml.ScalarNode && len(n.Content) == 0
}

func scalar(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
}

// inline reads text that came as one string as the YAML that it spells, or
// returns nil.
func inline(text string) *yaml.Node {
	var doc yaml.Node
	if yaml.Unmarshal([]byte(text), &doc) != nil || len(doc.Content) == 0 {
		return nil
	}
	n, err := flatten(strconv.Itoa, doc.Content[0])
	if err != nil {
		return nil
	}
	return n
}
