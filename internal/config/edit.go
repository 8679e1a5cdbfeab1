package config

import (
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/berth/berth/internal/hint"
)

// putSetting returns the file's text with a setting at path and under no
// other spelling. A nil value removes it.
func putSetting(f textFile, path []string, s *setting, value *yaml.Node) (text string, err error) {
	if f.text, err = rewrite(f, path, value); err != nil {
		return "", err
	}
	for _, other := range otherSpellings {
		if other.means != s.key {
			continue
		}
		if f.text, err = rewrite(f, fill(other.key, path), nil); err != nil {
			return "", err
		}
	}
	return f.text, nil
}

// removeKey returns the file's text without a dotted key.
func removeKey(f textFile, key string) (string, error) {
	root, err := readDocument(f)
	if err != nil {
		return "", err
	}
	written, _, _ := locate(root, key)
	if written != nil {
		if f.text, err = rewrite(f, written, nil); err != nil {
			return "", err
		}
	}
	switch path, b := schema().find(key, "."); {
	case b != nil && b.setting != nil:
		return putSetting(f, fill(b.setting.key, path), b.setting, nil)
	case written == nil && (b == nil || isPlaceholder(b.name)):
		return "", unknownKey(key)
	}
	return f.text, nil
}

// rewrite changes one key and nothing else. It edits the lines that hold the
// key, and reads the result back to be sure. Where that would change more or
// less, as with an anchor that another key uses, it writes the whole document
// anew, which keeps comments and order but not spacing.
func rewrite(f textFile, path []string, value *yaml.Node) (string, error) {
	doc, err := parseDocument(f)
	if err != nil {
		return "", err
	}
	written := doc.Content[0]
	want, err := flatten(f.at, written)
	if err != nil {
		return "", err
	}
	if changed, err := put(f, want, path, 0, value); err != nil || !changed {
		return f.text, err
	}
	edited := f
	edited.text = joinLines(splice(f.lines(), written, want, path, indentOf(written)))
	if got, err := readDocument(edited); err == nil && sameData(got, want) {
		return edited.text, nil
	}
	edited.text = reformat(doc, want)
	if got, err := readDocument(edited); err == nil && sameData(got, want) {
		return edited.text, nil
	}
	return "", hint.Errorf("cannot change %s in %s without changing more", dotted(path), f.name).Hint("edit the file by hand")
}

// reformat writes a document anew around another mapping. Comments whose key
// is gone, or that the encoder has no place for, go to the end.
func reformat(doc, mapping *yaml.Node) string {
	next := *doc
	next.Content = []*yaml.Node{mapping}
	text := marshal(&next, indentOf(doc.Content[0])) + "\n"
	var lost []string
	for n := range descend(doc) {
		for comment := range strings.Lines(n.HeadComment + "\n" + n.LineComment + "\n" + n.FootComment) {
			if comment = strings.TrimSpace(comment); !strings.Contains(text, comment) {
				lost = append(lost, comment)
			}
		}
	}
	return text + joinLines(lost)
}

// put sets or removes path[depth:] below a mapping.
func put(f textFile, mapping *yaml.Node, path []string, depth int, value *yaml.Node) (changed bool, err error) {
	key, old := member(mapping, path[depth])
	if key == nil && value == nil {
		return false, nil
	}
	if key == nil {
		key, old = scalar(path[depth]), &yaml.Node{Kind: yaml.MappingNode}
		mapping.Content = append(mapping.Content, key, old)
	}
	// `model: name` is short for model.default, and stays short if it can.
	short := isModelSection(path[:depth+1]) && old.Kind == yaml.ScalarNode && !isUnset(old)
	if depth == len(path)-1 || short && path[1] == "default" {
		replaceValue(mapping, key, value)
		return true, nil
	}
	switch {
	case old.Kind != yaml.MappingNode && value == nil:
		return false, nil
	case short:
		name := *old
		*old = yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{scalar("default"), &name}}
	case isEmpty(old) || old.Kind != yaml.MappingNode && isMainKey(path, depth):
		*old = yaml.Node{Kind: yaml.MappingNode}
	case old.Kind != yaml.MappingNode:
		section := dotted(path[:depth+1])
		return false, hint.Errorf("%s: %s holds a value that this would lose", f.at(key.Line), section).
			Hint("berth config unset %s", section)
	}
	return put(f, old, path, depth+1, value)
}

// isMainKey reports whether path ends in the first key of the section at
// depth, which is what a slip such as `terminal: docker` was meant to set.
func isMainKey(path []string, depth int) bool {
	return len(path) == depth+2 && schema().at(path[:depth+1]...).children[0].name == path[depth+1]
}

func replaceValue(mapping, key, value *yaml.Node) {
	i := slices.Index(mapping.Content, key)
	if value == nil {
		mapping.Content = slices.Delete(mapping.Content, i, i+2)
		return
	}
	old, next := mapping.Content[i+1], *value
	next.LineComment = old.LineComment
	if next.Tag == "!!str" && old.Tag == "!!str" {
		next.Style = old.Style & (yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle)
	}
	mapping.Content[i+1] = &next
}

// sameData compares two trees without their layout. A section that has lost
// its last key reads as null.
func sameData(a, b *yaml.Node) bool {
	if isEmpty(a) || isEmpty(b) {
		return isEmpty(a) && isEmpty(b) && (a.Kind == yaml.SequenceNode) == (b.Kind == yaml.SequenceNode)
	}
	if a.Kind != b.Kind || a.Value != b.Value || len(a.Content) != len(b.Content) {
		return false
	}
	if a.Kind != yaml.MappingNode {
		return slices.EqualFunc(a.Content, b.Content, sameData)
	}
	others := map[string]*yaml.Node{}
	for key, value := range pairs(b) {
		others[key.Value] = value
	}
	for key, value := range pairs(a) {
		if other := others[key.Value]; other == nil || !sameData(value, other) {
			return false
		}
	}
	return true
}
