package config

import (
	"errors"
	"slices"

	"gopkg.in/yaml.v3"
)

// Append adds items to a list in the file that Set writes. Where that file
// does not have the list yet, it begins with the items that it would replace.
func Append(o Options, key string, items []string) error {
	w, err := newWriter(o)
	if err != nil {
		return err
	}
	// What a variable or a flag says today is not for the file.
	c := &Config{Home: w.env.home, HermesHome: w.env.hermesHome, env: w.env, entries: map[string]*entry{}}
	if err := errors.Join(c.addVariables(hermesVariable), c.addFiles(o.File)); err != nil {
		return err
	}
	path, b := schema().find(key, ".")
	if b == nil || b.setting == nil {
		return unknownKey(key)
	}
	return w.update(w.config, func(f textFile) (string, error) {
		root, err := readDocument(f)
		if err != nil {
			return "", err
		}
		_, _, old := locate(root, key)
		if e := c.inForce(path); (old == nil || isUnset(old)) && e != nil && e.source != berthFile {
			old = e.node
		}
		list, err := extended(b.setting.kind, old, items)
		if err != nil {
			return "", err
		}
		return putSetting(f, path, b.setting, list)
	})
}

func extended(k *kind, old *yaml.Node, items []string) (*yaml.Node, error) {
	list := &yaml.Node{Kind: yaml.SequenceNode}
	if old != nil && !isUnset(old) {
		content, err := listItems(k, old)
		if err != nil {
			return nil, err
		}
		list.Content = slices.Clone(content)
	}
	for _, item := range items {
		if !slices.ContainsFunc(list.Content, func(n *yaml.Node) bool { return n.Value == item }) {
			list.Content = append(list.Content, scalar(item))
		}
	}
	return list, nil
}
