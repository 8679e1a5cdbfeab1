package scripted

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// Model is the name in the server's listing. Requests may give any name.
const Model = "scripted"

const maxRequest = 256 << 20

// Server answers POST /v1/chat/completions, /v1/messages and /v1/responses,
// and GET /v1/models. Set its fields before it serves.
type Server struct {
	// Window, if set, is listed and enforced, by [Request.Tokens].
	Window int
	// Key, if set, is the API key that requests must bring.
	Key string
	// NoImages refuses every picture. MaxImages, if set, refuses a request with more.
	NoImages  bool
	MaxImages int
	// Forget keeps no requests, for long runs.
	Forget bool

	script   Script
	mu       sync.Mutex
	requests []Request
	refusals []string
}

// New returns a server that follows script.
func New(script Script) *Server { return &Server{script: script} }

// Requests returns the requests for a reply so far, refused ones included.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Refusals returns why requests were refused before the script saw them, also with Forget.
func (s *Server) Refusals() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.refusals)
}

func (s *Server) note(req Request, refused *refusal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.Forget {
		s.requests = append(s.requests, req)
	}
	if refused != nil {
		s.refusals = append(s.refusals, refused.message)
	}
}

// A format is one wire format as the service sees it.
type format interface {
	// parse fills in req and applies the rules that are the format's own.
	parse(req *Request, body gjson.Result) *refusal
	// overflow and errorBody word an error as the service does.
	overflow(tokens, window int) *refusal
	errorBody(r *refusal) object

	whole(a answer) object
	// events returns a stream's content and its end.
	events(a answer) (content, end []event)
	errorEvent(message string) event
	keepAlive() event
}

var routes = map[string]struct {
	name   string
	format format
}{
	"POST /v1/chat/completions": {Chat, chat{}},
	"POST /v1/messages":         {Anthropic, messages{}},
	"POST /v1/responses":        {Responses, responses{}},
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	pattern := r.Method + " " + r.URL.Path
	route, known := routes[pattern]
	switch {
	case known:
		s.complete(w, r, route.name, route.format)
	case pattern != "GET /v1/models":
		refuse(w, chat{}, &refusal{status: http.StatusNotFound, message: "no route for " + pattern})
	case !s.admits(r.Header):
		refuse(w, chat{}, badKey)
	default:
		entry := object{"id": Model, "object": "model", "context_length": s.Window, "max_input_tokens": s.Window}
		writeJSON(w, http.StatusOK, object{"object": "list", "data": []object{entry}})
	}
}

func (s *Server) complete(w http.ResponseWriter, r *http.Request, name string, f format) {
	data := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), maxRequest)+bytes.MinRead))
	if _, err := data.ReadFrom(http.MaxBytesReader(w, r.Body, maxRequest)); err != nil {
		refuse(w, f, invalid("cannot read the request: %v", err))
		return
	}
	req := Request{Format: name, Body: data.Bytes(), Header: r.Header.Clone()}
	body := gjson.ParseBytes(req.Body)
	refused := s.check(f, &req, body)
	s.note(req, refused)
	if refused != nil {
		refuse(w, f, refused)
		return
	}
	send(r.Context(), w, f, newAnswer(s.script(req), req, body))
}

func (s *Server) check(f format, req *Request, body gjson.Result) *refusal {
	if !gjson.ValidBytes(req.Body) || !body.IsObject() {
		return invalid("the body is not a JSON object")
	}
	req.Model = body.Get("model").Str
	malformed := f.parse(req, body)
	switch size := req.Tokens(); {
	case !s.admits(req.Header):
		return badKey
	case req.Model == "":
		return invalid("model: field required")
	case s.Window > 0 && size > s.Window:
		return f.overflow(size, s.Window)
	default:
		return cmp.Or(malformed, checkConversation(req), s.checkImages(req))
	}
}

func (s *Server) admits(h http.Header) bool {
	return s.Key == "" || h.Get("Authorization") == "Bearer "+s.Key || h.Get("X-Api-Key") == s.Key
}

func tokens(size int) int { return (size + 3) / 4 }

// An answer is a script's reply together with what its request asked for.
type answer struct {
	Reply
	request       Request
	body          gjson.Result
	input, output int
}

func newAnswer(reply Reply, req Request, body gjson.Result) answer {
	size := len(reply.Text) + len(reply.Reasoning)
	reply.Calls = slices.Clone(reply.Calls)
	for i, c := range reply.Calls {
		size += len(c.Name) + len(c.Arguments)
		if c.ID == "" && !reply.Sloppy {
			reply.Calls[i].ID = fmt.Sprintf("call_%d_%d", req.Step(), i)
		}
	}
	return answer{Reply: reply, request: req, body: body, input: req.Tokens(), output: tokens(size)}
}

// stop picks the word with which a format ends this answer.
func (a answer) stop(ordinary, calls, truncated string) string {
	switch {
	case a.Truncated:
		return truncated
	case len(a.Calls) > 0 && !a.Sloppy:
		return calls
	default:
		return ordinary
	}
}

// index returns the number that the stream gives to the item at position i.
func (a answer) index(i int) int {
	if a.Sloppy {
		return 0
	}
	return i
}

// withUsage adds the token counts to v, unless they are to be left out.
func (a answer) withUsage(v, usage object) object {
	if a.Cost != 0 {
		usage["cost"] = a.Cost
	}
	if !a.NoUsage {
		v["usage"] = usage
	}
	return v
}

// text returns content that is a string or a list of parts.
func text(content gjson.Result) string {
	if !content.IsArray() {
		return content.Str
	}
	var parts []string
	for _, part := range content.ForEach {
		parts = append(parts, part.Get("text").Str)
	}
	return strings.Join(parts, "")
}
