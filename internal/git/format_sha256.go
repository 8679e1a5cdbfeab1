package git

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/berth/berth/backends/change"
)

// sha256Format has the git program read and write trees and commits, since go-git fixes its hash function when it is built.
type sha256Format struct{ objects *Objects }

// readTrees also finds all trees below the ones that are asked for, which saves a process for each folder.
func (f sha256Format) readTrees(ids []string, found func(id string, entries []TreeEntry)) error {
	for _, id := range ids {
		lines, err := f.query(id, "ls-tree", "-r", "-t", "-z", "--full-tree")
		if err != nil {
			return err
		}
		treeAt, entriesAt := map[string]string{"": id}, map[string][]TreeEntry{}
		for _, line := range SplitNUL(lines) {
			about, path, _ := strings.Cut(line, "\t")
			fields := strings.Fields(about) // the mode, the kind and the id
			mode, err := strconv.ParseUint(fields[0], 8, 32)
			if err != nil {
				return err
			}
			dir, name := change.Split(path)
			entriesAt[dir] = append(entriesAt[dir], TreeEntry{name, Entry{uint32(mode), fields[2]}})
			if mode == ModeTree {
				treeAt[path] = fields[2]
			}
		}
		for path, tree := range treeAt {
			found(tree, entriesAt[path])
		}
	}
	return nil
}

func (f sha256Format) writeTree(entries []TreeEntry) (string, error) {
	kinds := map[uint32]string{ModeTree: "tree", ModeSubmodule: "commit"}
	lines := make([]string, len(entries))
	for i, e := range entries {
		lines[i] = fmt.Sprintf("%o %s %s\t%s", e.Mode, cmp.Or(kinds[e.Mode], "blob"), e.ID, e.Name)
	}
	return f.objects.writing(f.objects.git).WithInput(JoinNUL(lines)).Output(context.Background(), "mktree", "-z", "--missing")
}

func (f sha256Format) readCommit(id string) (Commit, error) {
	text, err := f.query(id, "rev-list", "--no-walk", "--no-commit-header", "--date=raw", "--encoding=UTF-8", "--format=%T%n%P%n%an <%ae> %ad%n%cn <%ce> %cd%n%B")
	lines := strings.SplitN(text, "\n", 5)
	if err != nil || len(lines) < 5 {
		return Commit{}, cmp.Or(err, fmt.Errorf("%s is not a commit", id))
	}
	c := Commit{Tree: lines[0], Parents: strings.Fields(lines[1]), Message: lines[4]}
	c.author.Decode([]byte(lines[2]))
	c.committer.Decode([]byte(lines[3]))
	return c, nil
}

func (f sha256Format) writeCommit(to *looseStore, c Commit) (string, error) {
	g := f.objects.git
	if to != f.objects.shared {
		g = f.objects.writing(g)
	}
	return g.commitTree(context.Background(), c, "--no-gpg-sign")
}

// query runs git on an object. It returns [ErrMissing] if there is no such object.
func (f sha256Format) query(id string, args ...string) (string, error) {
	if _, err := f.objects.ReadStart(id, 0); err != nil {
		return "", err
	}
	return f.objects.git.Query(context.Background(), append(args, id)...)
}
