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

// A FileChange is one file of a patch, with both of its versions.
type FileChange struct {
	// OldPath differs from Path only for a renamed file.
	Path, OldPath string
	// Status is added, modified, deleted or renamed.
	Status   string
	Old, New FileVersion
}

// A FileVersion is a file's mode, in git's octal digits, and its object. It is the zero value where there is no file.
type FileVersion struct{ Mode, ID string }

// comparingFiles begins a git command that compares two trees as a patch does.
var comparingFiles = []string{"diff-tree", "-r", "--find-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none"}

// FileChanges lists the files of the patch between two trees or commits, in its order.
func (r *Repo) FileChanges(ctx context.Context, from, to string) ([]FileChange, error) {
	fields, err := r.comparing().List(ctx, slices.Concat(comparingFiles, []string{"--raw", "-z", from, to})...)
	if err != nil {
		return nil, hint.Errorf("cannot compare the session's files: %w", err).Hint("`git fsck` names what the repository has lost")
	}
	var changes []FileChange
	for len(fields) >= 2 {
		words := strings.Fields(strings.TrimPrefix(fields[0], ":")) // the two modes, the two ids, and the status
		change := FileChange{
			Path: fields[1], OldPath: fields[1], Status: cmp.Or(statuses[words[4][0]], "modified"),
			Old: fileVersion(words[0], words[2]), New: fileVersion(words[1], words[3]),
		}
		fields = fields[2:]
		if words[4][0] == 'R' {
			change.Status = "renamed"
			change.Path = fields[0]
			fields = fields[1:]
		}
		changes = append(changes, change)
	}
	return changes, nil
}

func fileVersion(mode, id string) FileVersion {
	if mode == "000000" {
		return FileVersion{}
	}
	return FileVersion{Mode: mode, ID: id}
}

// PatchOf writes the part of a patch that is about some paths, with a number of lines of context.
// It takes every file for text, so that no attribute can hide a change.
func (r *Repo) PatchOf(ctx context.Context, out io.Writer, from, to string, contextLines int, paths []string) error {
	options := []string{"--text", "--unified=" + strconv.Itoa(contextLines), from, to, "--"}
	for _, path := range paths {
		options = append(options, ":(top,literal)"+path)
	}
	return r.comparing().Stream(ctx, out, slices.Concat(comparingFiles, options)...)
}
