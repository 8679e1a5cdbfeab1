package git

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/internal/hint"
)

// Changed is one file that differs between two trees.
type Changed struct {
	Path string
	// Status is added, modified or deleted.
	Status string
	// Insertions and Deletions count lines, and are zero for a binary file.
	Insertions, Deletions int
}

// statuses has the words for git's letters. Any other letter stands for a modified file.
var statuses = map[byte]string{'A': "added", 'D': "deleted"}

var compareTrees = []string{"diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", "--raw"}

// ChangedFiles lists the files that differ between two trees. The empty id is the empty tree.
func (r *Repo) ChangedFiles(ctx context.Context, from, to string) ([]Changed, error) {
	if from == to {
		return nil, nil
	}
	from, err := r.Objects.EditTree(from, nil)
	if err != nil {
		return nil, err
	}
	// First ":modes ids status" and a path for each file, then "insertions deletions path" for each.
	fields, err := r.comparing().List(ctx, slices.Concat(compareTrees, []string{"--numstat", from, to})...)
	if err != nil && r.IsPartial() { // whose remote may be out of reach
		return r.changedWithoutCounts(ctx, from, to)
	}
	if err != nil {
		return nil, hint.Errorf("cannot compare the session's files: %w", err).
			Hint("`git fsck` names what the repository has lost")
	}
	changed := make([]Changed, len(fields)/3)
	for i := range changed {
		c := changedFile(fields[2*i], fields[2*i+1])
		insertions, rest, _ := strings.Cut(fields[2*len(changed)+i], "\t")
		deletions, _, _ := strings.Cut(rest, "\t")
		c.Insertions, _ = strconv.Atoi(insertions) // a binary file has dashes
		c.Deletions, _ = strconv.Atoi(deletions)
		changed[i] = c
	}
	return changed, nil
}

// changedWithoutCounts is ChangedFiles without the numbers of lines, for which it would need the files' content.
func (r *Repo) changedWithoutCounts(ctx context.Context, from, to string) (changed []Changed, err error) {
	fields, err := r.comparing().List(ctx, slices.Concat(compareTrees, []string{from, to})...)
	for ; len(fields) >= 2; fields = fields[2:] {
		changed = append(changed, changedFile(fields[0], fields[1]))
	}
	return changed, err
}

// changedFile reads git's line on a file, which ends in the letter for its status.
func changedFile(line, path string) Changed {
	return Changed{Path: path, Status: cmp.Or(statuses[line[len(line)-1]], "modified")}
}

// Diff writes the changes between two trees or commits. The format is an option of `git diff`, such as --stat.
func (r *Repo) Diff(ctx context.Context, out io.Writer, format, from, to string) error {
	return r.comparing().WithConfig("core.QuotePath=false").Stream(ctx, out, slices.Concat(comparingFiles, []string{format, from, to})...)
}
