package wire

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/agent/model"
)

// optionalParameters are all that a request may lose, each with the words by which servers name it. They tune a
// reply. Any other parameter may restrict it, as provider and store do, and so is never dropped.
// The first match wins, so a part comes before its whole.
var optionalParameters = []struct{ path, words string }{
	{"stream_options", `stream_?options|include_usage`},
	{"prompt_cache_key", `prompt_?cache_?key`},
	{"temperature", `temperature`},
	{"top_p", `top_?p`},
	{"top_k", `top_?k`},
	{"min_p", `min_?p`},
	{"seed", `seed`},
	{"frequency_penalty", `frequency_?penalty`},
	{"presence_penalty", `presence_?penalty`},
	{"verbosity", `verbosity`},
	{"include", `encrypted[ _]content|['"]include`},
	{"reasoning.summary", `summary|summaries`},
	{"reasoning.effort", `effort|reasoning_?effort`},
	{"output_config.effort", `effort|output_config`},
	{"thinking.display", `display`},
	{"reasoning_effort", `reasoning_?effort|reasoning|think|thinking`},
	{"reasoning", `reasoning|think|thinking`},
	{"thinking", `thinking|budget_tokens`},
	{"stream", `(?:to|support|['"]) ?stream(?:ing)?`},
}

// The patterns are for text in lower case. They are compiled only after a request has failed.
const (
	objection = `support|unrecogni[sz]ed|unknown|unexpected|invalid|extra|deprecated|cannot|must be|should be|` +
		`not (?:be )?(?:allowed|permitted|enabled|available|specified|valid)|does not match`
	staleReasoning = `invalid_encrypted_content|encrypted content.*(?:verif|decrypt)|` +
		`(?:invalid|corrupted).{0,12}signature|signature.{0,12}(?:not valid|invalid)`
	badCallID     = `(?:call|tool).*(?:\b|_)id\b|\bid\b.*call`
	affordable    = `can only afford (\d[\d,]*)`
	highestLimit  = `(?:at most|less than or equal to|<=|\d > |\[1, ?|maximum (?:value )?(?:of|is))\W*(\d+)`
	mentionsLimit = `max_?(?:completion_?|output_?)?tokens`
)

// leastLimit is the smallest limit on a reply that is worth a request.
const leastLimit = 1024

// A refusal is an endpoint's objection to a request, together with that request.
type refusal struct {
	sentRequest
	kind   model.ErrorKind
	status int
	// message is the objection as it is shown. text is that in lower case, without the names of the host and the model.
	message, text string
}

// newRefusal returns a failure as a refusal. It reports false if the same request may yet succeed, or if no mend can help.
func (c *Client) newRefusal(err error, sent sentRequest) (refusal, bool) {
	failure, ok := errors.AsType[*model.Error](err)
	if !ok || failure.Kind != model.Refused && len(sent.images) == 0 {
		return refusal{}, false
	}
	text := strings.TrimPrefix(failure.Message, c.base.Host+": ") + " " + failure.Detail
	modelName := regexp.MustCompile(`(?i)\b` + regexp.QuoteMeta(c.Model) + `\b`)
	text = strings.ToLower(modelName.ReplaceAllString(text, ""))
	r := refusal{sentRequest: sent, kind: failure.Kind, status: failure.Status, text: text, message: failure.Message}
	return r, failure.Kind == model.Refused || len(r.imageMends()) > 0
}

// findMend returns a change that may get a refused request accepted. It passes over those that have been tried.
func (c *Client) findMend(r refusal, tried Mends) (mend, bool) {
	for _, m := range slices.Concat(r.imageMends(), r.mends(c), r.guessImages()) {
		if !tried.Has(m.name) {
			return m, true
		}
	}
	return mend{}, false
}

// mends returns the changes that fit the refusal, the likeliest first.
func (r refusal) mends(c *Client) []mend {
	switch {
	case r.status == http.StatusPaymentRequired:
		// The tenth that is held back lets the next few requests through too.
		return r.lowerLimit(r.figure(affordable) * 9 / 10)
	case r.status != http.StatusBadRequest && r.status != http.StatusUnprocessableEntity:
		return nil
	case r.says(BoundElsewhere): // its format has a better cure
		return nil
	case r.says(staleReasoning):
		return r.dropReasoning(c)
	case r.says(`role .user. after role .tool.`): // Mistral's models, wherever they are served
		return []mend{{name: ReplyToResults, change: "with a reply between a tool's result and the next message"}}
	case r.says(`cache_control`):
		return r.changeMarkers()
	case r.says(badCallID) && slices.ContainsFunc(r.messages, c.hasOwnIDs):
		return []mend{{name: portableIDs, change: "with plain ids for the tool calls"}}
	case r.says(mentionsLimit):
		return append(r.lowerLimit(r.figure(highestLimit)), r.renameLimit(c)...)
	case r.says(objection):
		return r.dropParameters()
	default:
		return nil
	}
}

// BoundElsewhere is how Claude refuses thinking after the prompt before it has changed.
const BoundElsewhere = "bound to a different conversation"

func (r refusal) says(pattern string) bool { return regexp.MustCompile(pattern).MatchString(r.text) }

// figure returns the number in the pattern's one group, or 0.
func (r refusal) figure(pattern string) int {
	match := regexp.MustCompile(pattern).FindStringSubmatch(r.text)
	if match == nil {
		return 0
	}
	return figure(match[1])
}

// figure reads a count of tokens, which may have commas. It returns 0 for any other text.
func figure(text string) int {
	n, _ := strconv.Atoi(strings.ReplaceAll(text, ",", ""))
	return believed(n)
}

func (r refusal) lowerLimit(limit int) []mend {
	if _, sent := sentLimit(r.fields); limit < leastLimit || sent > 0 && sent <= limit {
		return nil
	}
	return []mend{{name: lowerLimit, limit: limit, change: fmt.Sprintf("for a reply of at most %d tokens", limit)}}
}

// renameLimit keeps the limit, which restricts, under the name that the server knows.
func (r refusal) renameLimit(c *Client) []mend {
	name, _ := sentLimit(r.fields)
	unknownName := r.says(`unsupported param|not supported|unrecogni[sz]ed|unknown|extra`) && r.says(name)
	if name == "" || !c.format.RenamesLimit || !unknownName {
		return nil
	}
	return []mend{{name: renameLimit, change: "with " + otherLimitField(name) + " in place of " + name}}
}

// dropReasoning drops all of the request's reasoning, since a refusal does not always say which is at fault.
func (r refusal) dropReasoning(c *Client) []mend {
	stale := map[string]bool{}
	for _, m := range r.messages {
		if c.Wrote(m) {
			stale[string(m.Reasoning.Data)] = true
		}
	}
	if len(stale) == 0 {
		return nil
	}
	return []mend{{name: dropReasoning, stale: stale, change: "without the model's earlier reasoning"}}
}

func (r refusal) changeMarkers() []mend {
	// Within a string the quotes would be escaped, so only a real key is found.
	if !bytes.Contains(r.body, []byte(`"cache_control":`)) {
		return nil
	}
	drop := mend{name: CacheMarkers, change: "without cache markers, which may cost more"}
	if r.says(`tool_result`) {
		return []mend{{name: MarkerInResult, change: "with the cache marker on the whole result"}, drop}
	}
	return []mend{drop}
}

func (r refusal) dropParameters() []mend {
	var mends []mend
	for _, p := range optionalParameters {
		if hasField(r.fields, p.path) && r.says(`(?:^|\W)(?:`+p.words+`)\b`) {
			mends = append(mends, mend{name: p.path, change: "without " + p.path})
		}
	}
	return mends
}
