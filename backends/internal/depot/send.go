package depot

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// A Sender offers one bundle to a receiver.
type Sender struct {
	// Dir is the bundle's folder. What names the bundle and where it goes, for Progress.
	Dir, What string
	// Compress is for a stream that crosses a network.
	Compress bool
	Progress func(what string, done, total int64)
}

// Send returns once [Receive], at the other end of the stream, has the whole bundle. To interrupt it, end the stream.
func (s Sender) Send(stream io.ReadWriter) error {
	answers := bufio.NewReaderSize(stream, 64)
	for sent := false; ; {
		answer, err := answers.ReadSlice('\n')
		switch {
		case err != nil:
			return err
		case string(answer) == sayReady:
			return nil
		case string(answer) == sayWait:
			s.Progress("waiting for another session that is sending "+s.What, 0, 0)
		case string(answer) == saySend && !sent:
			sent = true
			out := &watchedWriter{Writer: stream}
			// If the stream has failed, the next read says why.
			if err := s.pack(out); err != nil && !out.failed {
				return err
			}
		default:
			return fmt.Errorf("the receiver answered %q", answer)
		}
	}
}

type watchedWriter struct {
	io.Writer
	failed bool
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	w.failed = w.failed || err != nil
	return n, err
}

// pack leaves the archive unfinished at an error, so that the receiver cannot take it for whole.
func (s Sender) pack(out io.Writer) error {
	files := os.DirFS(s.Dir)
	total, err := sizeOf(files)
	if err != nil {
		return err
	}
	level := gzip.NoCompression
	if s.Compress {
		level = gzip.BestSpeed
	}
	buffered := bufio.NewWriterSize(out, 256<<10)
	packed, _ := gzip.NewWriterLevel(buffered, level) // the level is a valid one
	report := func(done int64) { s.Progress("sending "+s.What, min(done, total), total) }
	report(0)
	archive := tar.NewWriter(&countingWriter{Writer: packed, report: report})
	if err := archive.AddFS(files); err != nil {
		return err
	}
	for _, finish := range []func() error{archive.Close, packed.Close, buffered.Flush} {
		if err := finish(); err != nil {
			return err
		}
	}
	return nil
}

func sizeOf(files fs.FS) (total int64, err error) {
	err = fs.WalkDir(files, ".", func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			total += info.Size()
		}
		return err
	})
	return total, err
}

// countingWriter reports the bytes written so far, after each few megabytes.
type countingWriter struct {
	io.Writer
	report            func(done int64)
	written, reported int64
}

func (w *countingWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	w.written += int64(n)
	if w.written-w.reported >= 4<<20 {
		w.reported = w.written
		w.report(w.written)
	}
	return n, err
}
