package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/internal/awake"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/policy/secret"
)

const (
	maxTitle, maxSnippet, maxURL = 200, 600, 2000
	// longestPause is the most that a service may ask for and still be tried once more.
	longestPause = 5 * time.Second
)

// Hit is one result of a search.
type Hit = tools.Hit

// Searcher asks one service. That is the user's own choice, so it may have any address.
type Searcher struct {
	Service *Service
	Secrets *secret.Masker
	Blocked Blocklist

	// transport replaces [http.DefaultTransport], which follows the host's proxy, in tests.
	transport http.RoundTripper
}

// problem is what a service has done wrong, in words that follow its name.
type problem struct{ what, cure string }

func (p *problem) Error() string { return p.what }

// Search returns at most limit hits.
func (s Searcher) Search(ctx context.Context, query string, limit int) ([]Hit, error) {
	ctx, cancel := awake.WithTimeoutCause(ctx, timeLimit, errSlow)
	defer cancel()
	a, err := s.ask(ctx, query, limit)
	// Brave's smallest plan takes one search a second, and a model asks for several at once.
	if pause, ok := a.pause(); err == nil && ok {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
		a, err = s.ask(ctx, query, limit)
	}
	if err != nil {
		return nil, hint.Errorf("cannot reach %s: %w", s.Service, err).Hint("%s", s.Service.whereToLook())
	}
	hits, err := s.Service.read(a)
	if p, ok := errors.AsType[*problem](err); ok {
		return nil, hint.Errorf("%s %s", s.Service, brief(s.Secrets, p.what, maxSnippet)).Hint("%s", p.cure)
	} else if err != nil {
		return nil, hint.Errorf("%s %w", s.Service, err).Hint("%s", s.Service.whereToLook())
	}
	return s.tidy(hits, limit), nil
}

func (s Searcher) ask(ctx context.Context, query string, limit int) (answer, error) {
	request, err := s.Service.request(s.Service, query, limit)
	if err != nil {
		return answer{}, cause(ctx, err)
	}
	// A key follows no redirect, and a query none to another host.
	client := &http.Client{Transport: s.transport, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if s.Service.key != "" || next.URL.Hostname() != request.URL.Hostname() || len(via) > maxRedirects {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	return send(client, request.WithContext(ctx))
}

// pause returns how long to wait before a second try, if one is worth it.
func (a answer) pause() (time.Duration, bool) {
	seconds, err := strconv.ParseUint(a.header.Get("Retry-After"), 10, 32)
	if err != nil {
		seconds = 1
	}
	pause := time.Duration(seconds) * time.Second
	return pause, a.status == http.StatusTooManyRequests && pause <= longestPause
}

func (s Searcher) tidy(hits []Hit, limit int) (kept []Hit) {
	for _, hit := range hits {
		u, err := url.Parse(hit.URL)
		if err != nil || !isWeb(u) || len(hit.URL) > maxURL || s.Blocked.check(u) != nil {
			continue
		}
		hit = Hit{Title: brief(s.Secrets, hit.Title, maxTitle), URL: s.Secrets.Mask(oneLine(hit.URL)), Text: brief(s.Secrets, hit.Text, maxSnippet)}
		if !slices.ContainsFunc(kept, func(other Hit) bool { return other.URL == hit.URL }) {
			kept = append(kept, hit)
		}
		if len(kept) == limit {
			break
		}
	}
	return kept
}

func (s *Service) read(a answer) ([]Hit, error) {
	switch {
	case a.status != http.StatusOK:
		what := "has answered " + a.statusText()
		if said := complaint(a.body); said != "" {
			what += ": " + said
		}
		return nil, &problem{what, s.cure(a)}
	case a.cut:
		return nil, fmt.Errorf("has sent more than %d MiB", maxBody>>20)
	}
	return s.parse(a.body)
}

// complaint finds the words in an error, where Tavily, Brave and SearXNG each put them.
func complaint(body []byte) string {
	for _, path := range []string{"detail.error", "error.detail", "error", "detail", "message"} {
		if said := gjson.GetBytes(body, path).Str; said != "" && json.Valid(body) {
			return said
		}
	}
	return ""
}

func (s *Service) cure(a answer) string {
	// Brave answers a wrong key with 422.
	wrongKey := a.status == http.StatusUnauthorized || a.status == http.StatusForbidden || gjson.GetBytes(a.body, "error.code").Str == "SUBSCRIPTION_TOKEN_INVALID"
	switch {
	case s.cures[a.status] != "":
		return s.cures[a.status]
	case wrongKey && s.key != "":
		return "it does not accept the key in " + s.keyName + "; `berth config set " + s.keyName + " KEY` replaces that"
	case a.status == http.StatusTooManyRequests || a.status == http.StatusPaymentRequired:
		return "the rate limit or the quota of the plan is reached; wait, or go on with what you have"
	case a.status == http.StatusBadRequest || a.status == http.StatusUnprocessableEntity:
		return "try a shorter, plainer query"
	case a.status >= http.StatusInternalServerError:
		return "the fault is the service's; try again later"
	}
	return s.whereToLook()
}

func (s *Service) whereToLook() string {
	if s.Own() {
		return "check that " + s.bases[0] + " is the address of a running " + s.title + ", with json among its search.formats and no login page before it"
	}
	return "check this machine's network, and " + strings.Join(append([]string{"HTTPS_PROXY"}, s.bases...), " or ") + " if set"
}

// hitsIn reads the list at a path, whose objects have a title, a url and a text under some name.
func hitsIn(body []byte, path, text string) (hits []Hit, err error) {
	list := gjson.GetBytes(body, path)
	switch {
	case strings.HasPrefix(strings.TrimSpace(string(body)), "<"):
		return nil, errors.New("has sent HTML in place of JSON")
	case !json.Valid(body) || !list.IsArray():
		return nil, errors.New("has sent something other than JSON with a list of results")
	}
	for _, item := range list.Array() {
		hits = append(hits, Hit{Title: item.Get("title").Str, URL: item.Get("url").Str, Text: item.Get(text).Str})
	}
	return hits, nil
}
