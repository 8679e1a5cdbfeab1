package daytona

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/hint"
)

const (
	maxReply  = 1 << 20
	callLimit = time.Minute
	// A rate limit is waited out this often, for so long each time at most.
	maxWaits, maxWait = 4, time.Minute

	addressHint = "check DAYTONA_API_URL, which ends in /api"
)

// refusal is a reply other than a success.
type refusal struct {
	what, words string
	status      int
	// wait is how long a rate limit lasts, or negative if Daytona has not said.
	wait time.Duration
}

func (r *refusal) Error() string {
	return fmt.Sprintf("cannot %s: Daytona says: %s (%d)", r.what, r.words, r.status) + hint.Line(r.cure())
}

func (r *refusal) Hints() []string { return []string{r.cure()} }

func (r *refusal) cure() string {
	switch {
	case r.status == http.StatusUnauthorized:
		return "the key is wrong or has expired; " + logInHint
	case r.status == http.StatusTooManyRequests:
		return "try again later, or run fewer sessions at once"
	case strings.Contains(r.words, "limit exceeded"):
		return "run fewer sessions at once, lower terminal.container_cpu or container_memory, or raise the quota in Daytona's dashboard"
	case r.status == http.StatusForbidden:
		return "see in Daytona's dashboard that the organization is in good standing, and that the key may write and delete sandboxes"
	case r.status == http.StatusConflict, r.status >= http.StatusInternalServerError:
		return "try again in a few minutes"
	case r.status == http.StatusBadRequest:
		return "check terminal.container_cpu, container_memory and cloud_max_seconds, and DAYTONA_TARGET"
	}
	return addressHint + ", and DAYTONA_TARGET"
}

func hasStatus(err error, status int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.status == status
}

// call does what, which an error names, through the REST API, and decodes the reply into result.
func (s service) call(ctx context.Context, what, method, path string, body, result any) error {
	for waits := 0; ; waits++ {
		err := s.try(ctx, what, method, path, body, result)
		r, refused := errors.AsType[*refusal](err)
		switch {
		case ctx.Err() != nil && err != nil:
			return context.Cause(ctx)
		case !refused || r.status != http.StatusTooManyRequests && r.status < http.StatusInternalServerError:
			return err
		case r.status != http.StatusTooManyRequests || waits == maxWaits || r.wait > maxWait:
			return &backends.UnavailableError{Err: err}
		case r.wait < 0:
			r.wait = time.Second << waits
		}
		s.Progress.Report("waiting out Daytona's rate limit", 0, 0)
		if err := backends.Pause(ctx, r.wait); err != nil {
			return err
		}
	}
}

func (s service) try(ctx context.Context, what, method, path string, body, result any) error {
	header, status, reply, err := s.exchange(ctx, method, path, body)
	if err != nil {
		if failure, ok := errors.AsType[*url.Error](err); ok {
			err = failure.Err
		}
		return &backends.UnavailableError{Err: hint.Errorf("cannot reach Daytona at %s: %s", s.Account.API, s.quote(err.Error())).
			Hint("check the network, and DAYTONA_API_URL")}
	}
	if status/100 != 2 {
		var said struct{ Message string }
		_ = json.Unmarshal(reply, &said) // a proxy's page has no words of Daytona's
		return &refusal{what: what, words: s.quote(cmp.Or(said.Message, http.StatusText(status))), status: status, wait: retryAfter(header)}
	}
	if result != nil && json.Unmarshal(reply, result) != nil {
		return hint.Errorf("cannot %s: %s does not answer as Daytona's API does", what, s.Account.API).Hint("%s", addressHint)
	}
	return nil
}

func (s service) exchange(ctx context.Context, method, path string, body any) (header http.Header, status int, reply []byte, err error) {
	var content []byte
	if body != nil {
		content, _ = json.Marshal(body) // it holds plain values
	}
	request, err := http.NewRequestWithContext(ctx, method, s.Account.API+path, bytes.NewReader(content))
	if err != nil {
		return nil, 0, nil, err
	}
	request.Header.Set("Authorization", "Bearer "+s.Account.Key)
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if s.Account.Organization != "" {
		request.Header.Set("X-Daytona-Organization-ID", s.Account.Organization)
	}
	// A redirect would take the key along.
	client := http.Client{Timeout: callLimit, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return nil, 0, nil, err
	}
	defer response.Body.Close()
	reply, err = io.ReadAll(io.LimitReader(response.Body, maxReply))
	return response.Header, response.StatusCode, reply, err
}

// retryAfter minds that Daytona ends the header's name with that of the limit.
func retryAfter(header http.Header) time.Duration {
	longest := -time.Second
	for name := range header {
		if seconds, err := strconv.ParseUint(header.Get(name), 10, 32); err == nil && strings.HasPrefix(name, "Retry-After") {
			longest = max(longest, time.Duration(seconds)*time.Second)
		}
	}
	return longest
}

// quote makes one short line of a server's words, without the key or anything that steers a terminal.
func (s service) quote(words string) string {
	if s.Account.Key != "" {
		words = strings.ReplaceAll(words, s.Account.Key, "[the key]")
	}
	return fmt.Sprintf("%.600s", strings.Join(strings.FieldsFunc(words, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " "))
}
