package git

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/berth/berth/internal/shell"
)

// converting are the attributes that decide how git stores a file.
var converting = []string{"filter", "ident", "text", "eol", "crlf", "working-tree-encoding"}

// awayFromCheckout returns git with the index's folder as its working tree, so
// that the checkout's attribute files do not count. The user's filters still run
// in the checkout, where any script of theirs is.
func (r *Repo) awayFromCheckout(index Index) Runner {
	g := index.WithEnv("GIT_DIR="+r.GitDir, "GIT_WORK_TREE="+filepath.Dir(index.File))
	g.Dir = filepath.Dir(index.File)
	g = g.WithConfig("core.attributesFile=" + r.UserFile("core.attributesfile", "attributes")) // which may be relative to the checkout
	if g.Drivers == NoDrivers {
		return g
	}
	back := "unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE; cd " + shell.Quote(r.Git.Dir) + " || exit\n"
	if r.Top == "" {
		back += "export GIT_DIR=" + shell.Quote(r.GitDir) + "\n"
	}
	for key, command := range r.Config() {
		switch section, _, variable := splitKey(key); {
		case section != "filter" || command == "":
		case variable == "process":
			g = g.withKey(key, back+command)
		case variable == "clean" || variable == "smudge": // in which git expands "%f" and "%%"
			g = g.withKey(key, strings.ReplaceAll(back, "%", "%%")+command)
		}
	}
	return g
}

// CleanContent stores content as `git add` would store a file with these attributes, and returns its blob.
// With strict, a filter that fails is an error even if the user has not made it required.
func (r *Repo) CleanContent(ctx context.Context, path string, a Attributes, content io.Reader, strict bool) (string, error) {
	index, err := r.newIndex(func(index Index) error {
		return os.WriteFile(filepath.Join(filepath.Dir(index.File), ".gitattributes"), []byte(a.asRule()), 0o600)
	})
	if err != nil {
		return "", err
	}
	defer index.Remove()
	g := r.awayFromCheckout(index).WithConfig("core.safecrlf=false")
	if strict && r.cleans(a["filter"]) {
		g = g.withKey("filter."+a["filter"]+".required", "true")
	}
	g.Stdin = content
	return r.Objects.writing(g).Output(ctx, "hash-object", "-w", "--stdin", "--path="+path)
}

// asRule returns a line of an attributes file that gives every path the converting ones of a.
func (a Attributes) asRule() string {
	rule := "*"
	for _, name := range converting {
		switch a[name] {
		case "":
			rule += " !" + name
		case "set":
			rule += " " + name
		case "unset":
			rule += " -" + name
		default:
			rule += " " + name + "=" + a[name]
		}
	}
	return rule + "\n"
}

// cleans reports whether the user has set up a filter of this name to run when a file is stored.
func (r *Repo) cleans(filter string) bool {
	config := r.Config()
	return r.Git.Drivers != NoDrivers && config["filter."+filter+".clean"]+config["filter."+filter+".process"] != ""
}

// Scratch is a temporary folder of files as git would check them out, by tree.
type Scratch struct {
	// Parent is where the folder is made. It should not be /tmp, which may be memory.
	Parent string

	mu  sync.Mutex
	dir string
}

// CheckOut returns a folder that holds the given paths of a tree.
func (s *Scratch) CheckOut(ctx context.Context, r *Repo, tree string, paths []string) (dir string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(paths) == 0 {
		return "", nil
	}
	if s.dir == "" {
		if s.dir, err = os.MkdirTemp(s.Parent, "checkout-"); err != nil {
			return "", err
		}
	}
	dir = filepath.Join(s.dir, tree)
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		_, err := os.Lstat(filepath.Join(dir, path))
		return err == nil
	})
	if len(paths) == 0 {
		return dir, nil
	}
	index, err := r.indexOf(ctx, tree)
	if err != nil {
		return "", err
	}
	defer index.Remove()
	g := r.awayFromCheckout(index).notSparse().WithConfig("lfs.skipDownloadErrors=true") // a pointer is better than no session
	return dir, g.WithInput(JoinNUL(paths)).Run(ctx, "checkout-index", "--force", "--prefix="+dir+"/", "-z", "--stdin")
}

// Remove deletes the folder.
func (s *Scratch) Remove() error { return os.RemoveAll(s.dir) }
