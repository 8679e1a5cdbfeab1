package wire

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/berth/berth/agent/model"
)

// BadReply reports an answer that cannot be used.
func BadReply(format string, args ...any) error {
	return &model.Error{Kind: model.BadReply, Message: fmt.Sprintf(format, args...)}
}

// Filtered reports an answer that the provider chose not to finish.
func Filtered() error {
	return &model.Error{Kind: model.Refused, Message: "the provider's content filter stopped the reply"}
}

// statusError describes a response with a failing status.
func statusError(status int, body string) *model.Error {
	message := fmt.Sprintf("HTTP %d", status)
	if cause := cmp.Or(describe(body), http.StatusText(status)); cause != "" {
		message += ": " + cause
	}
	return newFailure(status, body, message)
}

func newFailure(status int, body, message string) *model.Error {
	e := &model.Error{Kind: classify(status, body), Status: status, Message: message, Detail: detail(body)}
	if e.Kind == model.Overflow {
		e.Window, e.Tokens, e.Output = overflowFigures(body)
	}
	if e.Kind == model.Unavailable {
		e.RetryAfter = delayInBody(body)
	}
	return e
}

// detail returns the code and the parameter that an error's body names beside its message.
func detail(body string) string {
	failure := gjson.Parse(body)
	if inner := failure.Get("error"); inner.IsObject() {
		failure = inner
	}
	return strings.TrimSpace(failure.Get("code").Str + " " + failure.Get("param").Str)
}

// errorTypes gives the status that an error of each type or code has when it
// comes before a stream and not within it.
var errorTypes = map[string]int{
	"invalid_request_error": http.StatusBadRequest,
	"invalid_prompt":        http.StatusBadRequest,
	"authentication_error":  http.StatusUnauthorized,
	"invalid_api_key":       http.StatusUnauthorized,
	"billing_error":         http.StatusPaymentRequired,
	"permission_error":      http.StatusForbidden,
	"not_found_error":       http.StatusNotFound,
	"model_not_found":       http.StatusNotFound,
	"rate_limit_error":      http.StatusTooManyRequests,
	"rate_limit_exceeded":   http.StatusTooManyRequests,
}

// EventError describes an error that arrived in a response with status 200.
func EventError(e gjson.Result) error {
	code := e.Get("code")
	status := cmp.Or(errorTypes[code.Str], errorTypes[e.Get("type").Str])
	if n := code.Int(); n >= 400 && n < 600 {
		status = int(n)
	}
	return newFailure(status, e.Raw, "error in the reply: "+cmp.Or(describe(e.Raw), "no reason given"))
}

// overflowPhrases are how the services say that a prompt is too long.
var overflowPhrases = []string{
	"context_length_exceeded", "context length", "context window", "context size", "context limit", "context_window_exceeded",
	"prompt is too long", "prompt too long", "input is too long", "exceeds the maximum number of tokens", "model token limit",
	"maximum prompt length", "maximum model length", "maximum allowed input length", "cannot truncate prompt", "reduce the length of the messages",
}

// classify sorts an error by its status, which may be 0, and its wording.
func classify(status int, body string) model.ErrorKind {
	body = strings.ToLower(body)
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(body, p) })
	}
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden,
		status == http.StatusBadRequest && says("api key not valid", "valid api key", "incorrect api key"):
		return model.BadKey
	case status == http.StatusNotFound,
		status == http.StatusBadRequest && says("model_not_found", "not a valid model", "model not exist"):
		return model.NotFound
	case strings.Contains(detail(body), "tool_use_failed"), says("failed to parse tool call", "error parsing tool call"):
		// Groq, llama.cpp or Ollama could not read the model's call.
		return model.NoAnswer
	case status == http.StatusPaymentRequired, says("insufficient_quota"):
		return model.Refused
	case status == http.StatusTooManyRequests, status == http.StatusRequestTimeout, status == http.StatusConflict:
		return model.Unavailable
	case status == http.StatusRequestEntityTooLarge, says(overflowPhrases...),
		(status == http.StatusBadRequest || status == http.StatusUnprocessableEntity) && soundsLikeOverflow(describe(body)):
		return model.Overflow
	case status == 0, status >= http.StatusInternalServerError:
		return model.Unavailable
	default:
		return model.Refused
	}
}

// describe finds the sentence in an error's body, be it JSON, HTML or text.
func describe(body string) string {
	body = strings.TrimSpace(body)
	if strings.HasPrefix(body, "<") {
		if m := regexp.MustCompile(`(?i)<(?:title|h1)[^>]*>\s*([^<]*[^<\s])`).FindStringSubmatch(body); m != nil {
			return fmt.Sprintf("an HTML page (%s)", html.UnescapeString(m[1]))
		}
		return "an HTML page"
	}
	if !json.Valid([]byte(body)) {
		return body
	}
	for _, path := range []string{"error.message", "0.error.message", "message", "error", "detail", "@this"} {
		if text := gjson.Get(body, path).Str; text != "" {
			// OpenRouter's own message only says that its upstream failed.
			return strings.TrimSpace(text + " " + describe(gjson.Get(body, "error.metadata.raw").Str))
		}
	}
	return body
}

// explain makes err fit to be shown: one short line with the host, no
// secrets, and a cure.
func (c *Client) explain(err error) error {
	failure := model.Error{Kind: model.BadReply, Message: "the reply broke off: " + err.Error()}
	if known, ok := errors.AsType[*model.Error](err); ok {
		failure = *known
	}
	failure.Message = c.base.Host + ": " + oneLine(c.mask(failure.Message))
	failure.Detail = oneLine(c.mask(failure.Detail))
	failure.Hint = cmp.Or(failure.Hint, c.hint(failure))
	return &failure
}

func (c *Client) hint(failure model.Error) string {
	switch {
	case failure.Kind == model.BadKey && c.APIKey == "":
		return "no API key was sent; set model.api_key, or the provider's key_env, since a vendor's own variable goes to its host alone"
	case failure.Kind == model.BadKey:
		return "check this provider's API key, and that it may use the model " + c.Model
	case failure.Kind == model.NotFound:
		return fmt.Sprintf("check the model's name (%s) and base_url", c.Model)
	case failure.Kind == model.Overflow:
		return "set model.context_length to the model's real window, with compression.enabled: true; or use a model with a larger one"
	case failure.Status == http.StatusPaymentRequired:
		return "add credit to the account with this provider"
	default:
		return ""
	}
}

// mask hides the secrets that a server may quote. A very short value is a
// placeholder, and hiding it would only garble the message.
func (c *Client) mask(text string) string {
	const shortest = 6
	password, _ := c.base.User.Password()
	secrets := append(slices.Collect(maps.Values(c.Headers)), c.APIKey, password)
	for _, values := range c.base.Query() {
		secrets = append(secrets, values...)
	}
	for _, secret := range secrets {
		if secret = strings.TrimPrefix(secret, "Bearer "); len(secret) >= shortest {
			text = strings.ReplaceAll(text, secret, "[hidden]")
		}
	}
	return text
}

// oneLine shortens text and strips all that could steer a terminal.
func oneLine(text string) string {
	const longest = 300
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	line := []rune(strings.Join(words, " "))
	if len(line) > longest {
		return string(line[:longest]) + "..."
	}
	return string(line)
}
