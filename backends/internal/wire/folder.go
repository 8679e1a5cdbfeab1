package wire

import (
	"context"
	"io"
	"slices"

	"github.com/berth/berth/backends/change"
)

// Folder is the [change.Files] at the other end. It starts a call with the
// request, and passes that to exchange. Each method takes one round trip,
// however many files there are.
type Folder func(ctx context.Context, req Sync, exchange func(*Call) error) error

// List implements [change.Files].
func (f Folder) List(ctx context.Context, tracked []string) ([]change.File, error) {
	return f.ListLike(ctx, tracked, nil)
}

// ListLike is List for a caller that expects to find like. Only what is near a difference is sent.
func (f Folder) ListLike(ctx context.Context, tracked []string, like []change.File) (files []change.File, err error) {
	sums := summarise(like, len(like)/filesPerSum)
	var same []byte
	err = f.call(ctx, Sync{Method: List, Like: sums}, Names(slices.Sorted(slices.Values(tracked))), &same, func(file change.File, _ io.Reader) error {
		files = append(files, file)
		return nil
	})
	for _, file := range like {
		if marked(same, file) {
			files = append(files, file)
		}
	}
	return files, err
}

// Changes implements [change.Files].
func (f Folder) Changes(ctx context.Context, visit change.Visit) error {
	return f.call(ctx, Sync{Method: Changes}, Names(nil), nil, visit)
}

// Fetch implements [change.Files].
func (f Folder) Fetch(ctx context.Context, paths []string, visit change.Visit) error {
	return f.call(ctx, Sync{Method: Fetch}, Names(paths), nil, visit)
}

// Apply implements [change.Files].
func (f Folder) Apply(ctx context.Context, files change.Source) error {
	return f.call(ctx, Sync{Method: Apply}, files, nil, nil)
}

func (f Folder) call(ctx context.Context, req Sync, send change.Source, result any, visit change.Visit) error {
	return f(ctx, req, func(call *Call) error {
		if err := call.PutFiles(send); err != nil {
			return err
		}
		if visit != nil {
			if err := call.Send(); err != nil {
				return err
			}
			if err := call.GetFiles(visit); err != nil {
				return err
			}
		}
		return call.Ask(result, nil, nil)
	})
}

// ServeFolder answers a [Folder]'s call, up to its result.
func (c *Call) ServeFolder(ctx context.Context, req Sync, folder change.Files) (same []byte, err error) {
	if req.Method == Apply {
		return nil, folder.Apply(ctx, c.GetFiles)
	}
	var paths []string
	err = c.GetFiles(func(f change.File, _ io.Reader) error {
		paths = append(paths, f.Path)
		return nil
	})
	if err != nil {
		return nil, err
	}
	err = c.PutFiles(func(visit change.Visit) error {
		switch req.Method {
		case Changes:
			return folder.Changes(ctx, visit)
		case Fetch:
			return folder.Fetch(ctx, paths, visit)
		}
		files, err := folder.List(ctx, paths)
		same = compareSums(files, req.Like)
		for i := 0; err == nil && i < len(files); i++ {
			if !marked(same, files[i]) {
				err = visit(files[i], nil)
			}
		}
		return err
	})
	return same, err
}

// Packs returns the files of a folder of packs. Only the notes beside the
// packs are listed or reported, so that none of those is ever read to be hashed.
func Packs(dir string) *change.Folder {
	return change.Open(dir, change.Options{Ignore: []byte("/pack/\n")})
}
