package wire

import (
	"cmp"
	"io"
	"sync"
)

// Stream makes a call a stream of bytes in both directions. One goroutine may
// write while another reads. An error with which the other end finishes the
// call is that of Read.
func (c *Call) Stream() io.ReadWriter {
	return &stream{c, &recordReader{next: func() ([]byte, error) {
		kind, data, err := c.next()
		if kind != recordData {
			return nil, cmp.Or(err, io.EOF)
		}
		return data, nil
	}}}
}

type stream struct {
	call *Call
	io.Reader
}

func (s *stream) Write(p []byte) (int, error) {
	if _, err := (records{s.call, recordData}).Write(p); err != nil {
		return 0, err
	}
	return len(p), s.call.Send()
}

// Releasing returns the stream with a Close that then calls release. Only the first Close acts, and a later one has its result.
func Releasing(stream io.ReadWriteCloser, release func()) io.ReadWriteCloser {
	return closer{stream, sync.OnceValue(func() error {
		defer release()
		return stream.Close()
	})}
}

type closer struct {
	io.ReadWriter
	close func() error
}

func (c closer) Close() error { return c.close() }

// HostLink is what [LinkOf] looks for.
func (c closer) HostLink() *HostLink { return LinkOf(c.ReadWriter) }
