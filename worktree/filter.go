package worktree

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/berth/berth/internal/shell"
)

// converting are the attributes that decide how git stores a file.
var converting = []string{"filter", "ident", "text", "eol", "crlf", "working-tree-encoding"}

// awayFromCheckout returns git with the index's folder as its working tree, so
// that the checkout's attribute files do not count. The user's filters still run
// in the checkout, where any script of theirs is.
func (r *Repo) awayFromCheckout(index tempIndex) git {
	g := index.with("GIT_DIR="+r.gitDir, "GIT_WORK_TREE="+filepath.Dir(index.file))
	g.dir = filepath.Dir(index.file)
	g = g.set("core.attributesFile=" + r.userFile("core.attributesfile", "attributes")) // which may be relative to the checkout
	if g.drivers == noDrivers {
		return g
	}
	back := "unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE; cd " + shell.Quote(r.git.dir) + " || exit\n"
	if r.Top == "" {
		back += "export GIT_DIR=" + shell.Quote(r.gitDir) + "\n"
	}
	for key, command := range r.config() {
		switch section, _, variable := splitKey(key); {
		case section != "filter" || command == "":
		case variable == "process":
			g = g.setKey(key, back+command)
		case variable == "clean" || variable == "smudge": // in which git expands "%f" and "%%"
			g = g.setKey(key, strings.ReplaceAll(back, "%", "%%")+command)
		}
	}
	return g
}

// cleanContent stores content as `git add` would store a file with these attributes, and returns its blob.
// With strict, a filter that fails is an error even if the user has not made it required.
func (r *Repo) cleanContent(ctx context.Context, path string, a attributes, content io.Reader, strict bool) (string, error) {
	index, err := r.newIndex()
	if err != nil {
		return "", err
	}
	defer index.remove()
	g := r.awayFromCheckout(index).set("core.safecrlf=false")
	if err := os.WriteFile(filepath.Join(g.dir, ".gitattributes"), []byte(a.asRule()), 0o600); err != nil {
		return "", err
	}
	if strict && r.cleans(a["filter"]) {
		g = g.setKey("filter."+a["filter"]+".required", "true")
	}
	g.stdin = content
	return g.run(ctx, "hash-object", "-w", "--stdin", "--path="+path)
}

// asRule returns a line of an attributes file that gives every path the converting ones of a.
func (a attributes) asRule() string {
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
	config := r.config()
	return r.git.drivers != noDrivers && config["filter."+filter+".clean"]+config["filter."+filter+".process"] != ""
}

// sandboxFilter stands in for a filter of the user's in the sandbox, which has neither its program nor
// its keys. It gives the index's blob for content that is known to be stored so, and any other as it is.
const sandboxFilter = `id=$(git hash-object -w --no-filters --stdin) || exit; stored=$(git rev-parse -q --verify :0:%f); ` +
	`if grep -qxF "$id $stored" .git/` + filteredBlobs + `; then id=$stored; fi; git cat-file blob "$id"`

// filteredBlobs is the file in the sandbox's git directory from which sandboxFilter knows that.
const filteredBlobs = "info/filtered"

// filteredPairs returns the text of filteredBlobs: a line with the id of each filtered file's content, and that of its blob.
func (w *Worktree) filteredPairs(ctx context.Context) string {
	if len(w.repo.customFilters()) == 0 {
		return ""
	}
	var pairs strings.Builder
	for _, file := range w.extras.StandIns {
		pairs.WriteString(file.Content + " " + file.Blob + "\n")
	}
	// After a failure, git in the sandbox only shows more files as changed. The end of the turn reports it.
	if _, stored, err := w.result(ctx); err == nil {
		contents, _ := w.objects.diff(stored, w.last.tree)
		blobs, _ := w.objects.diff(w.last.tree, stored)
		for path, content := range contents {
			pairs.WriteString(content.id + " " + blobs[path].id + "\n")
		}
	}
	return pairs.String() + "\n"
}
