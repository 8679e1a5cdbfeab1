package worktree

import (
	"context"
	"slices"
	"strings"

	"github.com/berth/berth/backends/change"
)

// attributes are those of one path: "set", "unset" or a value, by name.
type attributes map[string]string

func (a attributes) has(name string) bool { return a[name] != "" && a[name] != "unset" }

// attributesIn returns the attributes that a tree gives to those of files that are regular.
func (r *Repo) attributesIn(ctx context.Context, tree string, files items) (map[string]attributes, error) {
	found := map[string]attributes{}
	paths := slices.DeleteFunc(files.paths(), func(path string) bool { return !files[path].isFile() })
	if len(paths) == 0 {
		return found, nil
	}
	rules, err := r.objects.attributeFiles(tree, paths)
	if err != nil {
		return nil, err
	}
	index, err := r.newIndex()
	if err != nil {
		return nil, err
	}
	defer index.remove()
	if err := index.stage(ctx, rules); err != nil {
		return nil, err
	}
	fields, err := index.input(joinNUL(paths)).list(ctx, "check-attr", "--cached", "--all", "-z", "--stdin")
	for ; len(fields) >= 3; fields = fields[3:] {
		if found[fields[0]] == nil {
			found[fields[0]] = attributes{}
		}
		found[fields[0]][fields[1]] = fields[2]
	}
	return found, err
}

// attributeFiles returns those in a tree that bear on paths.
func (o *objects) attributeFiles(tree string, paths []string) (items, error) {
	files, seen := items{}, map[string]bool{}
	for _, path := range paths {
		for dir, _ := change.Split(path); !seen[dir]; dir, _ = change.Split(dir) {
			seen[dir] = true
			name := change.Join(dir, ".gitattributes")
			file, err := o.lookup(tree, name)
			if err != nil {
				return nil, err
			}
			if file.isFile() {
				files[name] = file
			}
		}
	}
	return files, nil
}

// filtered reports whether a filter of the user's, such as LFS, applies.
func (r *Repo) filtered(a attributes) bool {
	if !a.has("filter") {
		return false
	}
	prefix, config := "filter."+a["filter"], r.config()
	return config[prefix+".clean"]+config[prefix+".smudge"]+config[prefix+".process"] != ""
}

// recoded reports whether more than line endings differ between a file and its blob.
func (r *Repo) recoded(a attributes) bool {
	return r.filtered(a) || a.has("ident") || a.has("working-tree-encoding")
}

// converted returns the files whose content in a checkout may differ from their blobs.
func (r *Repo) converted(files items, attrs map[string]attributes) (paths []string) {
	crlf := r.enabled("core.autocrlf") || r.config()["core.eol"] == "crlf"
	for path, i := range files {
		if a := attrs[path]; i.isFile() && (crlf || a["eol"] == "crlf" || r.recoded(a)) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// customFilters names the user's filters other than LFS.
func (r *Repo) customFilters() (names []string) {
	for key := range r.config() {
		rest, isFilter := strings.CutPrefix(key, "filter.")
		if dot := strings.LastIndexByte(rest, '.'); isFilter && dot > 0 && rest[:dot] != "lfs" {
			names = append(names, rest[:dot])
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// customFiltered returns those of a tree's files that pass through one of customFilters.
func (r *Repo) customFiltered(ctx context.Context, tree string, files items) (items, error) {
	names := r.customFilters()
	if len(names) == 0 {
		return items{}, nil
	}
	attrs, err := r.attributesIn(ctx, tree, files)
	return files.where(func(path string, _ item) bool { return slices.Contains(names, attrs[path]["filter"]) }), err
}
