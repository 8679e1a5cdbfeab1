package wire

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/berth/berth/internal/hint"
)

// A record is a kind, a length and that many bytes.
const (
	recordValue  byte = iota + 1 // JSON
	recordError                  // text, and the end of the call
	recordFile                   // the start of a file
	recordData                   // content, or standard output
	recordStderr                 // standard error
	recordEnd                    // the end of content, or of a list of files
	recordHint                   // a hint in the text of the error that follows

	maxRecordSize = 8 << 20
	maxErrorSize  = 2 << 10
	maxHints      = 4
)

func (c *Call) put(kind byte, data []byte) error {
	if len(data) > maxRecordSize {
		return fmt.Errorf("%d bytes are too many for one request to the sandbox", len(data))
	}
	c.out = append(c.out, kind)
	c.out = binary.BigEndian.AppendUint32(c.out, uint32(len(data)))
	c.out = append(c.out, data...)
	if len(c.out) >= maxFrameSize {
		return c.flush()
	}
	return nil
}

// next returns a record, whose data is valid until the next record is read. An error that the other end has sent is returned as err.
func (c *Call) next() (kind byte, data []byte, err error) {
	var hints []string
	for len(hints) <= maxHints {
		kind, data, err := c.readRecord()
		if kind != recordHint && kind != recordError {
			return kind, data, err
		}
		text := string(data[:min(len(data), maxErrorSize)])
		if kind == recordError {
			return 0, nil, &hint.Flat{Text: text, Lines: hints}
		}
		hints = append(hints, text)
	}
	return 0, nil, c.violation("more than %d hints", maxHints)
}

func (c *Call) readRecord() (kind byte, data []byte, err error) {
	var header [5]byte
	if err := c.readFull(header[:]); err != nil {
		return 0, nil, err
	}
	size := binary.BigEndian.Uint32(header[1:])
	if size > maxRecordSize {
		return 0, nil, c.violation("a record of %d bytes", size)
	}
	c.record = slices.Grow(c.record[:0], int(size))[:size]
	if err := c.readFull(c.record); err != nil {
		return 0, nil, err
	}
	return header[0], c.record, nil
}

// violation breaks the connection, since its other end is not a sound guest.
func (c *Call) violation(format string, args ...any) error {
	c.conn.Break(fmt.Errorf("it sent "+format, args...))
	return c.conn.Err()
}

// Put buffers a value.
func (c *Call) Put(value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return c.put(recordValue, data)
}

// Finish sends the call's result or its error, and closes it.
func (c *Call) Finish(result any, err error) {
	if err == nil {
		err = c.Put(result)
	}
	if err != nil {
		// If these writes fail, nobody is left to tell.
		hints := hint.All(err)
		for _, cure := range hints[:min(len(hints), maxHints)] {
			_ = c.put(recordHint, []byte(cure))
		}
		_ = c.put(recordError, []byte(err.Error()))
	}
	_ = c.flush()
	c.Close()
}

// Send flushes a request. If the other end has already closed the call, the
// reason is left for Get to return.
func (c *Call) Send() error {
	if err := c.flush(); !errors.Is(err, errHungUp) {
		return err
	}
	return nil
}

// Ask sends a request and gets its result.
func (c *Call) Ask(result any, stdout, stderr io.Writer) error {
	if err := c.Send(); err != nil {
		return err
	}
	return c.Get(result, stdout, stderr)
}

// Get reads a value, which it drops if value is nil. Output that comes before
// it goes to stdout and stderr, where nil says that none is expected.
func (c *Call) Get(value any, stdout, stderr io.Writer) error {
	for {
		kind, data, err := c.next()
		switch {
		case err != nil:
		case kind == recordValue:
			if value != nil && json.Unmarshal(data, value) != nil {
				return c.violation("a malformed value")
			}
			return nil
		case kind == recordData && stdout != nil:
			_, err = stdout.Write(data)
		case kind == recordStderr && stderr != nil:
			_, err = stderr.Write(data)
		default:
			err = c.violation("a record of kind %d in place of a value", kind)
		}
		if err != nil {
			return err
		}
	}
}

// Outputs returns the writers whose bytes the other end's Get passes on.
// They may be used at the same time.
func (c *Call) Outputs() (stdout, stderr io.Writer) {
	mu := new(sync.Mutex)
	return output{records{c, recordData}, mu}, output{records{c, recordStderr}, mu}
}

type output struct {
	records
	mu *sync.Mutex
}

func (o output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if _, err := o.records.Write(p); err != nil {
		return 0, err
	}
	return len(p), o.call.flush()
}

// records buffers what is written to it, as records of one kind.
type records struct {
	call *Call
	kind byte
}

func (r records) Write(p []byte) (int, error) {
	for chunk := range slices.Chunk(p, maxFrameSize) {
		if err := r.call.put(r.kind, chunk); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

// recordReader reads the data of the records that next returns, until that fails.
type recordReader struct {
	next func() ([]byte, error)
	rest []byte
	err  error
}

func (r *recordReader) Read(p []byte) (int, error) {
	for len(r.rest) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.rest, r.err = r.next()
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}
