package git

import (
	"context"
	"slices"

	"github.com/berth/berth/backends/change"
)

// Attributes are those of one path: "set", "unset" or a value, by name.
type Attributes map[string]string

// Has reports whether an attribute is set, or has a value.
func (a Attributes) Has(name string) bool { return a[name] != "" && a[name] != "unset" }

// AttributesIn returns the attributes that a tree gives to each regular file among files.
func (r *Repo) AttributesIn(ctx context.Context, tree string, files Files) (map[string]Attributes, error) {
	found := map[string]Attributes{}
	paths := slices.DeleteFunc(files.Paths(), func(path string) bool { return !files[path].IsFile() })
	if len(paths) == 0 {
		return found, nil
	}
	rules, err := r.Objects.AttributeFiles(tree, paths)
	if err != nil {
		return nil, err
	}
	if rules, err = r.withoutHiddenDownloads(rules); err != nil {
		return nil, err
	}
	index, err := r.newIndex(func(index Index) error {
		index.Runner = index.notSparse()
		return index.Stage(ctx, rules)
	})
	if err != nil {
		return nil, err
	}
	defer index.Remove()
	fields, err := index.notSparse().WithInput(JoinNUL(paths)).List(ctx, "check-attr", "--cached", "--all", "-z", "--stdin")
	for ; len(fields) >= 3; fields = fields[3:] {
		if found[fields[0]] == nil {
			found[fields[0]] = Attributes{}
		}
		found[fields[0]][fields[1]] = fields[2]
	}
	return found, err
}

// AttributeFiles returns the attribute files in a tree that bear on paths.
func (o *Objects) AttributeFiles(tree string, paths []string) (Files, error) {
	files, seen := Files{}, map[string]bool{}
	for _, path := range paths {
		for dir, _ := change.Split(path); !seen[dir]; dir, _ = change.Split(dir) {
			seen[dir] = true
			name := change.Join(dir, ".gitattributes")
			file, err := o.Lookup(tree, name)
			if err != nil {
				return nil, err
			}
			if file.IsFile() {
				files[name] = file
			}
		}
	}
	return files, nil
}

// IsFiltered reports whether a filter of the user's, such as LFS, applies.
func (r *Repo) IsFiltered(a Attributes) bool {
	if !a.Has("filter") {
		return false
	}
	prefix, config := "filter."+a["filter"], r.Config()
	return config[prefix+".clean"]+config[prefix+".smudge"]+config[prefix+".process"] != ""
}

// IsRecoded reports whether more than line endings differ between a file and its blob.
func (r *Repo) IsRecoded(a Attributes) bool {
	return r.IsFiltered(a) || a.Has("ident") || a.Has("working-tree-encoding")
}

// ConvertedPaths returns the files whose content in a checkout may differ from their blobs.
func (r *Repo) ConvertedPaths(files Files, attrs map[string]Attributes) (paths []string) {
	crlf := r.Enabled("core.autocrlf") || r.Config()["core.eol"] == "crlf"
	for path, i := range files {
		if a := attrs[path]; i.IsFile() && (crlf || a["eol"] == "crlf" || r.IsRecoded(a)) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// CustomFilters names the user's filters other than LFS.
func (r *Repo) CustomFilters() (names []string) {
	for key := range r.Config() {
		if section, name, _ := splitKey(key); section == "filter" && name != "" && name != "lfs" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
