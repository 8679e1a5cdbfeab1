package config

import (
	"cmp"
	"errors"
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/berth/berth/internal/config/file"
	"github.com/berth/berth/internal/config/setting"
)

// Append adds items to a list in the file that Set writes. Where that file
// does not have the list yet, it begins with the items that it would replace.
func Append(o Options, key string, items []string) error {
	w, err := newWriter(o)
	if err != nil {
		return err
	}
	// What a variable or a flag says today is not for the file.
	c := &Config{Home: w.env.home, HermesHome: w.env.hermesHome, env: w.env, entries: setting.Entries{}}
	if err := errors.Join(c.addVariables(setting.HermesVariable), c.addFiles()); err != nil {
		return err
	}
	path, b := schema().find(key, ".")
	if b == nil || b.setting == nil {
		return unknownKey(key)
	}
	return w.target(w.config).Update(func(f file.Text) (string, error) {
		root, err := file.ReadDocument(f)
		if err != nil {
			return "", err
		}
		_, _, old := file.Locate(root, key)
		if e := cmp.Or(c.entries[key], c.env.Default(path)); (old == nil || file.IsUnset(old)) && e != nil && e.Source != setting.BerthFile {
			old = e.Node
		}
		list, err := extended(b.setting.Kind, old, items)
		if err != nil {
			return "", err
		}
		return putSetting(f, nil, path, b.setting, list)
	})
}

func extended(k *setting.Kind, old *yaml.Node, items []string) (*yaml.Node, error) {
	list := &yaml.Node{Kind: yaml.SequenceNode}
	if old != nil && !file.IsUnset(old) {
		content, err := listItems(k, old)
		if err != nil {
			return nil, err
		}
		list.Content = slices.Clone(content)
	}
	for _, item := range items {
		if !slices.ContainsFunc(list.Content, func(n *yaml.Node) bool { return n.Value == item }) {
			list.Content = append(list.Content, file.Scalar(item))
		}
	}
	return list, nil
}
