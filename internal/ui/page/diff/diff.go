// Package diff reads a session's changes for the page: a few files at a time, with colours and changed words, and with huge files folded.
package diff

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/berth/berth/internal/capture"
	"github.com/berth/berth/internal/ui/page/highlight"
	"github.com/berth/berth/session"
)

// Source is the part of a [session.Review] that has the files.
type Source interface {
	Patch(ctx context.Context, out io.Writer, span session.Span, contextLines int, files []session.FileChange) error
	Sizes(ctx context.Context, ids []string) (map[string]int64, error)
}

// Limits say how much of a file is read and shown.
type Limits struct {
	// A file is folded if a version has more than FileBytes, or if its patch has more than PatchBytes or FoldLines.
	FileBytes             int64
	PatchBytes, FoldLines int
	// ShownLines is where a file that is not folded is cut.
	ShownLines   int
	ContextLines int
}

// The limits for a file among others, for a file that the user has unfolded, and for one that is to be shown with all its lines.
var (
	Among    = Limits{FileBytes: 1 << 20, PatchBytes: 100 << 10, FoldLines: 600, ShownLines: 600, ContextLines: 3}
	Unfolded = Limits{FileBytes: 16 << 20, PatchBytes: 8 << 20, FoldLines: 1 << 30, ShownLines: 10_000, ContextLines: 3}
	Whole    = Limits{FileBytes: 16 << 20, PatchBytes: 8 << 20, FoldLines: 1 << 30, ShownLines: 10_000, ContextLines: 1 << 20}
)

// One call of [Read] returns at most so many files, and stops after the file that brings it to so many lines.
const (
	mostFiles = 20
	mostLines = 600
)

// Git's modes for what is no regular file.
const (
	modeLink      = "120000"
	modeSubmodule = "160000"
)

// PictureTypes has the media type of each kind of picture that is shown, by extension.
var PictureTypes = map[string]string{
	".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".gif": "image/gif", ".webp": "image/webp",
	".avif": "image/avif", ".ico": "image/x-icon", ".bmp": "image/bmp", ".svg": "image/svg+xml",
}

// A File is one file of a diff, as it is shown.
type File struct {
	session.FileChange
	// Size is that of its larger version, in bytes.
	Size           int64
	Added, Removed int
	// Picture is the file's extension if it is a picture. It may have hunks too, as an SVG has.
	Picture        string
	Binary, Folded bool
	Hunks          []Hunk
	// LeftOut counts the lines after the last that is shown.
	LeftOut int
}

// Anchor returns the id of a path's element.
func Anchor(path string) string { return fmt.Sprintf("f%.6x", sha256.Sum256([]byte(path))) }

// Remark says what has changed apart from the content, if anything.
func (f File) Remark() string {
	kinds := map[string]string{"100644": "a file", "100755": "an executable file", modeLink: "a symbolic link", modeSubmodule: "a submodule"}
	switch before, after := f.Old.Mode, f.New.Mode; {
	case before != "" && after != "" && before != after:
		return "was " + kinds[before] + ", and is " + kinds[after]
	case before == "" && after != "100644", after == modeLink, after == modeSubmodule:
		return kinds[after]
	}
	return ""
}

// Read returns the first of some files of a span: at least one, and about a screenful.
func Read(ctx context.Context, source Source, highlighter *highlight.Highlighter, span session.Span, changes []session.FileChange, limits Limits) ([]File, error) {
	files, err := withSizes(ctx, source, changes[:min(len(changes), mostFiles)])
	if err != nil {
		return nil, err
	}
	var wanted []session.FileChange
	for _, file := range files {
		if file.Size <= limits.FileBytes {
			wanted = append(wanted, file.FileChange)
		}
	}
	patches, err := readPatches(ctx, source, span, limits, wanted)
	if err != nil {
		return nil, err
	}
	lines := 0
	for i := range files {
		if lines >= mostLines {
			return files[:i], nil
		}
		fragments, found := patches[[2]string{files[i].OldPath, files[i].Path}]
		files[i].Folded = !found
		lines += files[i].fill(fragments, limits)
		for _, hunk := range files[i].Hunks {
			hunk.colour(highlighter, files[i].Path)
		}
	}
	return files, nil
}

func withSizes(ctx context.Context, source Source, changes []session.FileChange) (files []File, err error) {
	var ids []string
	for _, change := range changes {
		for _, version := range []session.FileVersion{change.Old, change.New} {
			if version.ID != "" && version.Mode != modeSubmodule {
				ids = append(ids, version.ID)
			}
		}
	}
	sizes, err := source.Sizes(ctx, ids)
	for _, change := range changes {
		file := File{FileChange: change, Size: max(sizes[change.Old.ID], sizes[change.New.ID])}
		if extension := strings.ToLower(path.Ext(change.Path)); PictureTypes[extension] != "" && change.New.Mode != modeLink {
			file.Picture = extension
		}
		files = append(files, file)
	}
	return files, err
}

// readPatches returns the fragments of each file, by its old and its new path. It lacks the files that did not fit in memory.
func readPatches(ctx context.Context, source Source, span session.Span, limits Limits, files []session.FileChange) (map[[2]string][]*gitdiff.TextFragment, error) {
	patch := &capture.Head{Limit: 8 << 20}
	if err := source.Patch(ctx, patch, span, limits.ContextLines, files); err != nil {
		return nil, err
	}
	if patch.Cut {
		patch.Data = patch.Data[:bytes.LastIndex(patch.Data, []byte("\ndiff --git "))+1]
	}
	parsed, _, err := gitdiff.Parse(bytes.NewReader(patch.Data))
	if err != nil {
		return nil, fmt.Errorf("cannot read git's patch: %w", err)
	}
	patches := map[[2]string][]*gitdiff.TextFragment{}
	for _, file := range parsed { // a file that has changed its kind comes twice
		paths := [2]string{cmp.Or(file.OldName, file.NewName), cmp.Or(file.NewName, file.OldName)}
		patches[paths] = append(patches[paths], file.TextFragments...)
	}
	return patches, nil
}

// fill gives a file its hunks, unless it is binary or must be folded. It returns the number of their lines.
func (f *File) fill(fragments []*gitdiff.TextFragment, limits Limits) (lines int) {
	size := 0
	for _, fragment := range fragments {
		lines += len(fragment.Lines)
		for _, line := range fragment.Lines {
			size += len(line.Line)
		}
		if slices.ContainsFunc(fragment.Lines, func(line gitdiff.Line) bool { return strings.Contains(line.Line, "\x00") }) {
			*f = File{FileChange: f.FileChange, Size: f.Size, Picture: f.Picture, Binary: true}
			return 0
		}
		f.Added += int(fragment.LinesAdded)
		f.Removed += int(fragment.LinesDeleted)
	}
	if f.Folded = f.Folded || lines > limits.FoldLines || size > limits.PatchBytes; f.Folded {
		return 0
	}
	f.Hunks, f.LeftOut = newHunks(fragments, limits.ShownLines)
	return lines
}
