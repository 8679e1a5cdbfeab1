package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/internal/awake"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/policy/secret"
)

const maxRedirects = 10

// Page is the readable part of what a URL leads to.
type Page = tools.Page

// Reach decides on a URL, and returns the way to it. It may wait for a person.
type Reach func(context.Context, *url.URL) (http.RoundTripper, error)

// Fetcher reads pages. It sends no cookie, key or referrer.
type Fetcher struct {
	Reach   Reach
	Secrets *secret.Masker
	Blocked Blocklist
	// Given, if set, gains the addresses that a given one redirects to on its own site.
	Given Given

	// limit replaces timeLimit in tests.
	limit time.Duration
}

// Fetch returns the page at an address, which needs no scheme.
func (f Fetcher) Fetch(ctx context.Context, address string) (Page, error) {
	u, err := url.Parse(withScheme(address))
	if err != nil {
		return Page{}, hint.Errorf("that is no URL: %w", cause(ctx, err)).Hint("give one such as https://example.com/page")
	}
	left := cmp.Or(f.limit, timeLimit)
	for hop := 0; hop <= maxRedirects; hop++ {
		a, took, err := f.get(ctx, u, left)
		if err != nil && hop > 0 {
			return Page{}, fmt.Errorf("it redirects to %s: %w", brief(f.Secrets, u.Redacted(), maxTitle), err)
		} else if err != nil {
			return Page{}, err
		}
		location := a.header.Get("Location")
		if a.status/100 != 3 || location == "" {
			return f.page(u, a)
		}
		next, err := u.Parse(location)
		if err != nil {
			return Page{}, errors.New("it redirects to something that is no URL")
		}
		if err := f.Given.follow(u, next); err != nil {
			return Page{}, err
		}
		u = next
		left -= took
	}
	return Page{}, hint.Errorf("it redirects more than %d times", maxRedirects).
		Hint("the site may need cookies; use another source")
}

// withScheme also mends the spaces that a URL may have been written with.
func withScheme(address string) string {
	address = strings.ReplaceAll(strings.TrimSpace(address), " ", "%20")
	before, after, found := strings.Cut(address, ":")
	if isPort := after != "" && '0' <= after[0] && after[0] <= '9'; !found || isPort || strings.ContainsAny(before, "./[") {
		return "https://" + strings.TrimPrefix(address, "//")
	}
	return address
}

// get makes one request. The time that a decision on it takes does not count.
func (f Fetcher) get(ctx context.Context, u *url.URL, limit time.Duration) (_ answer, took time.Duration, err error) {
	if u, err = f.vet(u); err != nil {
		return answer{}, 0, err
	}
	transport, err := f.Reach(ctx, u)
	if err != nil {
		return answer{}, 0, err
	}
	begun := time.Now()
	ctx, cancel := awake.WithTimeoutCause(ctx, limit, errSlow)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return answer{}, 0, err
	}
	request.Header.Set("Accept", "text/html, text/markdown, text/plain, application/json, */*;q=0.5")
	a, err := send(&http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}, request)
	return a, time.Since(begun), err
}

// vet returns a URL as it is to be judged and requested.
func (f Fetcher) vet(u *url.URL) (*url.URL, error) {
	switch {
	case !isWeb(u):
		return nil, hint.Errorf("only http and https URLs can be read").Hint("give one such as https://example.com/page")
	case u.User != nil:
		return nil, errors.New("a URL with a user or a password is refused")
	case len(u.String()) > 4*maxURL:
		return nil, fmt.Errorf("the URL is longer than %d bytes", 4*maxURL)
	}
	plain := *u
	if plain.Host = strings.TrimSuffix(net.JoinHostPort(plainHost(u.Hostname()), u.Port()), ":"); !isWeb(&plain) {
		return nil, errors.New("the URL has no host")
	}
	return &plain, f.Blocked.check(&plain)
}

func (f Fetcher) page(u *url.URL, a answer) (Page, error) {
	if a.status/100 != 2 {
		return Page{}, hint.Errorf("the server has answered %s", a.statusText()).Hint("%s", pageCure(a.status))
	}
	page, err := readable(u, a)
	page.URL = f.Secrets.Mask(withScheme(oneLine(u.String())))
	page.Title, page.Text = brief(f.Secrets, page.Title, maxTitle), f.Secrets.Mask(page.Text)
	return page, err
}

func pageCure(status int) string {
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusTooManyRequests:
		return "the site wants a login, or turns programs away; use another source"
	case status >= http.StatusInternalServerError:
		return "the fault is the site's; try again later, or use another source"
	}
	return "check the URL, or use another source"
}
