package file

import (
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/berth/berth/internal/hint"
)

// An Editor changes keys in a YAML document. Its functions say what it must know of the document's sections.
type Editor struct {
	// MainKey returns the name of a section's first key. A slip such as `terminal: docker` was meant to set that key.
	MainKey func(section []string) string
	// MayBeShort reports whether a plain value in a section's place stands for its main key, as `model: NAME` does.
	MayBeShort func(section []string) bool
}

// Rewrite returns the file's text with one key changed and nothing else. A nil value removes the key.
//
// It edits the lines that hold the key, and reads the result back to be sure. Where
// that would change more or less, as with an anchor that another key uses, it writes
// the whole document anew, which keeps comments and order but not spacing.
func (e Editor) Rewrite(f Text, path []string, value *yaml.Node) (string, error) {
	doc, err := parseDocument(f)
	if err != nil {
		return "", err
	}
	written := doc.Content[0]
	want, err := flatten(f.At, written)
	if err != nil {
		return "", err
	}
	if changed, err := e.put(f, want, path, 0, value); err != nil || !changed {
		return f.Content, err
	}
	edited := f
	edited.Content = joinLines(splice(f.Lines(), written, want, path, indentOf(written)))
	if got, err := ReadDocument(edited); err == nil && sameData(got, want) {
		return edited.Content, nil
	}
	edited.Content = reformat(doc, want)
	if got, err := ReadDocument(edited); err == nil && sameData(got, want) {
		return edited.Content, nil
	}
	return "", hint.Errorf("cannot change %s in %s without changing more", Dotted(path), f.Name).Hint("edit the file by hand")
}

// reformat writes a document anew around another mapping. Comments whose key
// is gone, or that the encoder has no place for, go to the end.
func reformat(doc, mapping *yaml.Node) string {
	next := *doc
	next.Content = []*yaml.Node{mapping}
	text := Marshal(&next, indentOf(doc.Content[0])) + "\n"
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
func (e Editor) put(f Text, mapping *yaml.Node, path []string, depth int, value *yaml.Node) (changed bool, err error) {
	key, old := Member(mapping, path[depth])
	if key == nil && value == nil {
		return false, nil
	}
	if key == nil {
		key, old = Scalar(path[depth]), &yaml.Node{Kind: yaml.MappingNode}
		mapping.Content = append(mapping.Content, key, old)
	}
	section := path[:depth+1]
	// A section in its short form stays short if it can.
	short := e.MayBeShort(section) && old.Kind == yaml.ScalarNode && !IsUnset(old)
	if depth == len(path)-1 || short && path[depth+1] == e.MainKey(section) {
		replaceValue(mapping, key, value)
		return true, nil
	}
	switch {
	case old.Kind != yaml.MappingNode && value == nil:
		return false, nil
	case short:
		name := *old
		*old = *Pair(Scalar(e.MainKey(section)), &name)
	case IsEmpty(old) || old.Kind != yaml.MappingNode && len(path) == depth+2 && path[depth+1] == e.MainKey(section):
		*old = yaml.Node{Kind: yaml.MappingNode}
	case old.Kind != yaml.MappingNode:
		return false, hint.Errorf("%s: %s holds a value that this would lose", f.At(key.Line), Dotted(section)).
			Hint("berth config unset %s", Dotted(section))
	}
	return e.put(f, old, path, depth+1, value)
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
	if IsEmpty(a) || IsEmpty(b) {
		return IsEmpty(a) && IsEmpty(b) && (a.Kind == yaml.SequenceNode) == (b.Kind == yaml.SequenceNode)
	}
	if a.Kind != b.Kind || a.Value != b.Value || len(a.Content) != len(b.Content) {
		return false
	}
	if a.Kind != yaml.MappingNode {
		return slices.EqualFunc(a.Content, b.Content, sameData)
	}
	others := map[string]*yaml.Node{}
	for key, value := range Pairs(b) {
		others[key.Value] = value
	}
	for key, value := range Pairs(a) {
		if other := others[key.Value]; other == nil || !sameData(value, other) {
			return false
		}
	}
	return true
}
