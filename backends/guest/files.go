package guest

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/backends/internal/wire"
)

const (
	maxLinks = 40
	// maxSkippedLine keeps an offset into a disk image from reading all of it.
	maxSkippedLine = 256 << 20
)

// openRegular refuses, without waiting, a file whose reading might never end.
func openRegular(path string) (*os.File, fs.FileInfo, error) {
	info, err := os.Stat(path)
	if err == nil {
		err = requireRegular(info)
	}
	if err != nil {
		return nil, nil, err
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	return file, info, err
}

func requireRegular(info fs.FileInfo) error {
	switch mode := info.Mode(); {
	case mode.IsRegular():
		return nil
	case mode.IsDir():
		return errors.New("it is a directory, not a file")
	case mode&fs.ModeNamedPipe != 0:
		return errors.New("it is a named pipe (FIFO), not a regular file")
	case mode&fs.ModeSocket != 0:
		return errors.New("it is a socket, not a regular file")
	}
	return errors.New("it is a device, not a regular file")
}

// explain puts the path as the model wrote it in front of the bare cause.
func explain(verb, path string, err error) error {
	if errno := syscall.Errno(0); errors.As(err, &errno) {
		err = errno
	}
	if err != nil {
		return fmt.Errorf("cannot %s %s: %w", verb, path, err)
	}
	return nil
}

func (g *guest) read(ctx context.Context, call *wire.Call, req wire.Read) (wire.Excerpt, error) {
	file, info, err := g.openToRead(req)
	if err != nil {
		return wire.Excerpt{}, explain("read", req.Path, err)
	}
	defer file.Close()
	excerpt, err := readLines(ctx, bufio.NewReaderSize(file, 64<<10), req)
	if err != nil {
		return excerpt, explain("read", req.Path, err)
	}
	excerpt.Size = info.Size()
	out, _ := call.Outputs()
	_, err = out.Write(excerpt.Data)
	return excerpt, err
}

func (g *guest) openToRead(req wire.Read) (*os.File, fs.FileInfo, error) {
	if !req.Beneath {
		return openRegular(g.locate(req.Path))
	}
	workspace, err := os.OpenRoot(g.options.Workspace)
	if err != nil {
		return nil, nil, err
	}
	defer workspace.Close()
	info, err := workspace.Stat(req.Path)
	if err == nil {
		err = requireRegular(info)
	}
	if err != nil {
		return nil, nil, err
	}
	file, err := workspace.OpenFile(req.Path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	return file, info, err
}

func readLines(ctx context.Context, in *bufio.Reader, req wire.Read) (e wire.Excerpt, err error) {
	limit := min(req.Bytes, wire.MaxExcerpt)
	for taken, lineLength := 0, 0; ctx.Err() == nil; {
		part, err := in.ReadSlice('\n')
		ends := err == nil || errors.Is(err, io.EOF) && len(part) > 0
		switch {
		case e.Skipped < req.Line-1:
			lineLength += len(part)
			if lineLength > maxSkippedLine {
				return e, fmt.Errorf("line %d is longer than %d MiB", e.Skipped+1, maxSkippedLine>>20)
			}
			if ends {
				e.Skipped, lineLength = e.Skipped+1, 0
			}
		case len(part) > 0 && (req.Lines > 0 && taken == req.Lines || len(e.Data) == limit):
			e.More = true
		default:
			n := min(len(part), limit-len(e.Data))
			e.Data, e.More = append(e.Data, part[:n]...), n < len(part)
			if ends {
				taken++
			}
		}
		if e.More || errors.Is(err, io.EOF) {
			return e, nil
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return e, err
		}
	}
	return e, ctx.Err()
}

// write replaces a file's content in one step, through any link, and keeps its mode.
func (g *guest) write(path string, content io.Reader) error {
	target, err := followLinks(g.locate(path))
	if err == nil {
		err = replaceContent(target, content)
	}
	return explain("write", path, err)
}

// followLinks, unlike [filepath.EvalSymlinks], accepts a target that does not exist yet.
func followLinks(path string) (string, error) {
	for range maxLinks {
		target, err := os.Readlink(path)
		if err != nil {
			return path, nil //nolint:nilerr // not a link, so this is the file
		}
		if !filepath.IsAbs(target) {
			dir, _ := filepath.Split(path)
			target = dir + target // not cleaned: the kernel decides what ".." means
		}
		path = target
	}
	return "", syscall.ELOOP
}

func replaceContent(path string, content io.Reader) error {
	dir, _ := filepath.Split(path)
	old, err := os.Stat(path)
	if err == nil {
		err = requireRegular(old)
	} else if errors.Is(err, fs.ErrNotExist) {
		err = os.MkdirAll(dir, 0o777)
	}
	if err != nil {
		return err
	}
	temp, err := os.OpenFile(dir+change.TempPrefix+rand.Text(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	if _, err = io.Copy(temp, content); err == nil && old != nil {
		err = temp.Chmod(old.Mode())
	}
	if err := errors.Join(err, temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}
