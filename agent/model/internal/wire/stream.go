package wire

import (
	"cmp"
	"io"
	"time"

	"github.com/tidwall/gjson"

	"github.com/berth/berth/agent/model"
)

const (
	// trailerGrace is the wait for the token counts that follow a finished
	// answer, on a stream that may never be closed.
	trailerGrace = time.Second
	// drainGrace is the wait for the end of the body, which frees the
	// connection for the next step.
	drainGrace = 5 * time.Millisecond
)

// A stream feeds one response's events to a draft.
type stream struct {
	draft  *Draft
	decode Decode
	dog    *watchdog
	req    model.Request
}

// read returns nil once the draft is whole.
func (s *stream) read(body io.Reader) error {
	d := s.draft
	for e, err := range events(body, s.dog.feedPlain) {
		if err != nil && !d.Finished {
			return err
		}
		if err != nil {
			return nil // only the trailer is lost
		}
		if err := s.handle(e); err != nil {
			return err
		}
		if d.Done {
			return nil
		}
	}
	if !d.Finished {
		return BadReply("the reply ended before it was complete")
	}
	return nil
}

func (s *stream) handle(e event) error {
	d := s.draft
	if e.data == EndMark {
		e = event{name: EndMark}
	}
	value := gjson.Parse(ValidText(e.data))
	if value.IsArray() {
		value = value.Get("0") // as Gemini wraps its errors
	}
	name := cmp.Or(value.Get("type").Str, e.name)
	if failure := value.Get("error"); failure.Str != "" || failure.IsObject() && failure.Raw != "{}" {
		return EventError(failure)
	}
	if name == "error" || e.name == "error" { // llama.cpp's data has the type of the error
		return EventError(value)
	}

	size, finished := d.size, d.Finished
	wasThinking := d.thinking
	if err := s.decode(d, name, value); err != nil {
		return err
	}
	if d.size > maxReply {
		return tooLarge(maxReply>>20, "MiB of text")
	}
	if len(d.parts) > maxParts {
		return tooLarge(maxParts, "parts")
	}
	// Before the first token, the wait for that token still holds.
	beganThinking := d.thinking && !wasThinking && !d.Empty()
	if d.size != size || d.Finished != finished || beganThinking {
		s.advance()
	}
	return nil
}

// advance passes on new text and restarts the clock.
func (s *stream) advance() {
	d := s.draft
	if d.thinking && s.req.OnThought != nil {
		s.req.OnThought()
	} else if s.req.OnToken != nil {
		s.req.OnToken()
	}
	if len(d.unseen) > 0 && s.req.OnText != nil {
		s.dog.pause() // a slow terminal is not a silent model
		s.req.OnText(string(d.unseen))
	}
	d.unseen = d.unseen[:0]
	switch {
	case d.Finished:
		s.dog.allow(trailerGrace)
	case d.thinking:
		s.dog.feedThinking()
	default:
		s.dog.feed()
	}
}
