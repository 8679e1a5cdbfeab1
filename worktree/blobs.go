package worktree

import (
	"context"
	"io"
	"strconv"
	"strings"
)

// Links returns the targets of all symbolic links by their paths, before and after the session's work.
func (w *Worktree) Links(ctx context.Context) (before, after map[string]string, err error) {
	from, to, err := w.outgoingTrees(ctx)
	if err == nil {
		before, err = w.objects.links(from)
	}
	if err == nil {
		after, err = w.objects.links(to)
	}
	return before, after, err
}

func (o *objects) links(tree string) (map[string]string, error) {
	const longestTarget = 4096
	files, err := o.all(tree)
	if err != nil {
		return nil, err
	}
	paths := files.where(func(_ string, i item) bool { return i.mode == modeSymlink }).paths()
	ids, targets := make([]string, len(paths)), map[string]string{}
	for i, path := range paths {
		ids[i] = files[path].id
	}
	return targets, o.readEach(ids, func(i int, content io.Reader, _ int64) error {
		target, err := io.ReadAll(io.LimitReader(content, longestTarget))
		targets[paths[i]] = string(target)
		return err
	})
}

// Sizes returns those of blobs, without reading them.
func (r *Repo) Sizes(ctx context.Context, blobs []string) (map[string]int64, error) {
	sizes := map[string]int64{}
	if len(blobs) == 0 {
		return sizes, nil
	}
	lines, err := r.git.input(strings.Join(blobs, "\n")+"\n").run(ctx, "cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)")
	for line := range strings.SplitSeq(lines, "\n") {
		id, size, _ := strings.Cut(line, " ")
		sizes[id], _ = strconv.ParseInt(size, 10, 64) // reading a missing one reports it
	}
	return sizes, err
}

// ReadBlobs visits blobs in order, each whole.
func (r *Repo) ReadBlobs(blobs []string, visit func(i int, content string)) error {
	return r.objects.readEach(blobs, func(i int, content io.Reader, size int64) error {
		var text strings.Builder
		text.Grow(int(size))
		_, err := io.Copy(&text, content)
		visit(i, text.String())
		return err
	})
}
