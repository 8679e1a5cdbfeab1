package wire

import (
	"io"
	"slices"
)

// Stream makes a call a stream of bytes in both directions. One goroutine may
// write while another reads. An error with which the other end finishes the
// call is that of Read.
func (c *Call) Stream() io.ReadWriteCloser { return &stream{call: c} }

type stream struct {
	call *Call
	rest []byte
}

func (s *stream) Read(p []byte) (int, error) {
	for len(s.rest) == 0 {
		kind, data, err := s.call.next()
		if err != nil {
			return 0, err
		}
		if kind != recordData {
			return 0, io.EOF
		}
		s.rest = data
	}
	n := copy(p, s.rest)
	s.rest = s.rest[n:]
	return n, nil
}

func (s *stream) Write(p []byte) (int, error) {
	for chunk := range slices.Chunk(p, maxFrameSize) {
		if err := s.call.put(recordData, chunk); err != nil {
			return 0, err
		}
	}
	return len(p), s.call.Send()
}

func (s *stream) Close() error {
	s.call.Close()
	return nil
}
