package file

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// descend yields a node and all below it, without following aliases.
func descend(n *yaml.Node) iter.Seq[*yaml.Node] {
	return func(yield func(*yaml.Node) bool) { visit(n, yield) }
}

func visit(n *yaml.Node, yield func(*yaml.Node) bool) bool {
	return yield(n) && !slices.ContainsFunc(n.Content, func(child *yaml.Node) bool { return !visit(child, yield) })
}

// Pairs yields a mapping's keys and values, and nothing for any other node.
func Pairs(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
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

// Member returns the key of that name in a mapping and its value, or nils.
func Member(n *yaml.Node, name string) (key, value *yaml.Node) {
	for key, value := range Pairs(n) {
		if key.Value == name {
			return key, value
		}
	}
	return nil, nil
}

// Locate splits a dotted key along the names that a mapping really has, which
// may hold dots themselves.
func Locate(n *yaml.Node, dottedKey string) (path []string, key, value *yaml.Node) {
	for k, v := range Pairs(n) {
		if k.Value == dottedKey {
			return []string{k.Value}, k, v
		}
		if rest, ok := strings.CutPrefix(dottedKey, k.Value+"."); ok {
			if path, key, value = Locate(v, rest); key != nil {
				return append([]string{k.Value}, path...), key, value
			}
		}
	}
	return nil, nil, nil
}

// IsUnset reports whether a node is null or "".
func IsUnset(n *yaml.Node) bool {
	return n.Kind == yaml.ScalarNode && (n.Tag == "!!null" || strings.TrimSpace(n.Value) == "")
}

// IsEmpty also counts [] and {}.
func IsEmpty(n *yaml.Node) bool {
	return IsUnset(n) || n.Kind != yaml.ScalarNode && len(n.Content) == 0
}

// Scalar returns a node that holds a string.
func Scalar(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
}

// Pair returns a mapping with one key.
func Pair(key, value *yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{key, value}}
}

// Inline reads text that came as one string as the YAML that it spells, or
// returns nil.
func Inline(text string) *yaml.Node {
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

// Marshal writes YAML with no final line ending.
func Marshal(data any, indent int) string {
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(indent)
	// Parsed nodes and plain values always encode, and a Builder cannot fail.
	_ = encoder.Encode(data)
	_ = encoder.Close()
	return strings.TrimSuffix(out.String(), "\n")
}

// Dotted returns the key that a path of names stands for.
func Dotted(path []string) string { return strings.Join(path, ".") }

// Extend returns a longer path that shares no memory with the shorter one.
func Extend(path []string, name string) []string {
	return append(slices.Clip(path), name)
}
