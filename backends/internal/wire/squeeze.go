package wire

import (
	"bytes"
	"compress/flate"
	"errors"
	"io"
)

const (
	// squeezed, added to a frame's kind, says that its bytes are deflated.
	squeezed = 0x80
	// A smaller frame fits a packet as it is.
	minSqueezeSize = 1 << 10
	// restAfterMiss is how many frames go as they are after one that did not shrink.
	restAfterMiss = 8
)

// squeezer compresses each frame by itself, where that pays.
type squeezer struct {
	writer *flate.Writer
	out    bytes.Buffer
	rest   int
}

// squeeze returns nil for data that is better sent as it is.
func (s *squeezer) squeeze(data []byte) []byte {
	if len(data) < minSqueezeSize {
		return nil
	}
	full := len(data) > maxFrameSize/2
	if full && s.rest > 0 {
		s.rest--
		return nil
	}
	if s.writer == nil {
		s.writer, _ = flate.NewWriter(nil, flate.BestSpeed) // the level is a valid one
	}
	s.out.Reset()
	s.writer.Reset(&s.out)
	_, _ = s.writer.Write(data) // into memory
	_ = s.writer.Close()
	if s.out.Len() < len(data)*9/10 {
		return s.out.Bytes()
	}
	if full {
		s.rest = restAfterMiss
	}
	return nil
}

// expander undoes what a squeezer did.
type expander struct {
	reader io.ReadCloser
	out    bytes.Buffer
}

func (e *expander) expand(data []byte) ([]byte, error) {
	if e.reader == nil {
		e.reader = flate.NewReader(nil)
	}
	_ = e.reader.(flate.Resetter).Reset(bytes.NewReader(data), nil) // cannot fail without a dictionary
	e.out.Reset()
	if n, err := e.out.ReadFrom(io.LimitReader(e.reader, maxFrameSize+1)); err != nil || n > maxFrameSize {
		return nil, errors.New("it sent a compressed frame that is damaged or too large")
	}
	return e.out.Bytes(), nil
}
