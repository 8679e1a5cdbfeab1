package wire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"strings"

	"github.com/berth/berth/agent/model"
)

const (
	// maxBody leaves room for the framing of every token of the longest reply.
	maxBody = 256 << 20
	// maxEvent also bounds a plain body.
	maxEvent = 32 << 20
)

var errLargeBody, errLargeEvent = tooLarge(maxBody>>20, "MiB in all"), tooLarge(maxEvent>>20, "MiB in one piece")

// boundedReader fails with err once it has read so much.
type boundedReader struct {
	io.Reader
	left int
	err  error
	// progress, if set, is called whenever more than white space has been read.
	progress func()
}

func (r *boundedReader) Read(p []byte) (int, error) {
	if r.left == 0 {
		return 0, r.err
	}
	n, err := r.Reader.Read(p[:min(len(p), r.left)])
	r.left -= n
	if r.progress != nil && len(bytes.TrimSpace(p[:n])) > 0 {
		r.progress()
	}
	return n, err
}

// EndMark closes a Chat Completions stream. A [Decode] gets it as a name.
const EndMark = "[DONE]"

// An event's data is valid JSON or the EndMark.
type event struct{ name, data string }

// events yields what a body holds, going by its first byte, since content
// types are often wrong. It calls progress while plain JSON is arriving.
func events(body io.Reader, progress func()) iter.Seq2[event, error] {
	return func(yield func(event, error) bool) {
		r := bufio.NewReader(&boundedReader{body, maxBody, errLargeBody, nil})
		first, err := skipBlanks(r)
		switch {
		case errors.Is(err, io.EOF):
			yield(event{}, BadReply("the reply is empty"))
		case err != nil:
			yield(event{}, err)
		case first == '{' || first == '[':
			plainEvents(&boundedReader{r, maxEvent, errLargeEvent, progress}, yield)
		case first == '<':
			page, _ := r.Peek(r.Buffered()) // the rest may never come
			yield(event{}, notAReply(string(page)))
		default:
			streamEvents(r, yield)
		}
	}
}

func notAReply(body string) error {
	return &model.Error{Kind: model.BadReply, Message: "not a model's reply: " + describe(body),
		Hint: "if this persists, check base_url; it often ends in /v1"}
}

// skipBlanks returns the first character that counts, and leaves it unread.
func skipBlanks(r *bufio.Reader) (rune, error) {
	for {
		c, _, err := r.ReadRune()
		if err != nil {
			return 0, err
		}
		if !strings.ContainsRune(" \t\r\n\ufeff", c) {
			return c, r.UnreadRune()
		}
	}
}

func plainEvents(r *boundedReader, yield func(event, error) bool) {
	values := json.NewDecoder(r)
	for {
		var value json.RawMessage
		err := values.Decode(&value)
		if errors.Is(err, io.EOF) || !yield(event{data: string(value)}, err) || err != nil {
			return
		}
		r.progress = nil // further values are a stream, where only tokens count
	}
}

// streamEvents reads server-sent events. Unlike the SDKs' readers it does not
// need the blank line after an event, which small servers leave out.
func streamEvents(r io.Reader, yield func(event, error) bool) {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxEvent)
	var p eventParser
	for more := true; more; {
		more = lines.Scan()
		// At the end the line is empty, which completes an open event.
		e, err := p.line(lines.Bytes())
		if errors.Is(lines.Err(), bufio.ErrTooLong) {
			err = errLargeEvent
		} else if !more && lines.Err() != nil {
			err = lines.Err()
		}
		if (e.data != "" || err != nil) && (!yield(e, err) || err != nil) {
			return
		}
	}
	if !p.streaming && p.stray != "" {
		yield(event{}, notAReply(p.stray))
	}
}

type eventParser struct {
	name      string
	data      []byte // of an event that spans lines
	streaming bool   // there has been a data line
	stray     string // the first line that is no part of an event
}

// line returns the event that this line completes, if any.
func (p *eventParser) line(line []byte) (event, error) {
	line = bytes.TrimSpace(line)
	field, value, _ := bytes.Cut(line, []byte(":"))
	switch {
	case len(line) == 0:
		return p.flush()
	case line[0] == '{': // an error that was written without any framing
		return p.add(line)
	case string(field) == "data":
		return p.add(bytes.TrimSpace(value))
	case string(field) == "error": // as an older llama.cpp reports a failure
		p.name = "error"
		return p.add(bytes.TrimSpace(value))
	case string(field) == "event":
		p.name = string(bytes.TrimSpace(value))
	case len(field) > 0 && p.stray == "":
		p.stray = string(line)
	}
	return event{}, nil
}

func (p *eventParser) add(data []byte) (event, error) {
	p.streaming = true
	switch {
	case len(p.data)+len(data) > maxEvent:
		return event{}, errLargeEvent
	case len(p.data) > 0:
		p.data = append(append(p.data, '\n'), data...)
	case string(data) == EndMark || json.Valid(data):
		return p.take(data), nil
	case bytes.HasPrefix(data, []byte("{")):
		p.data = append(p.data, data...)
	case p.name == "error":
		return p.take(Marshal(string(data))), nil
	}
	return event{}, nil // other text is a keep-alive
}

func (p *eventParser) flush() (event, error) {
	if len(p.data) > 0 && !json.Valid(p.data) {
		return event{}, BadReply("the stream holds an event that is cut off or not JSON")
	}
	return p.take(p.data), nil
}

func (p *eventParser) take(data []byte) event {
	e := event{name: p.name, data: string(data)}
	p.name, p.data = "", p.data[:0]
	return e
}
