package session

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"sync"

	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/internal/tunnel"
	"github.com/berth/berth/internal/web"
	"github.com/berth/berth/policy"
	"github.com/berth/berth/policy/network"
)

// sharedWeb is what the top turn holds for all sessions below it.
type sharedWeb struct {
	history web.History
	notice  sync.Once
}

// equipWeb leaves out what is not set up. No mistake in that stops a session.
func (t *turn) equipWeb(options *tools.Options) {
	if !slices.Contains(options.Toolsets, "web") {
		return
	}
	searcher, err := t.client.searcher()
	if err != nil {
		t.tellOfWeb(inOneLine(err))
	}
	if searcher == nil {
		return
	}
	searches := searcher.Service != nil
	if searches {
		options.Web.Search = t.searchWith(*searcher)
	}
	switch {
	case t.layout.Network == "none": // a URL can carry data to any host
		if searches {
			t.tellOfWeb("web_extract is left out, since terminal.network is none")
		}
	case t.layout.Network == "open":
		options.Web.Extract = t.extractWith(*searcher, t.reachPublic)
	case t.tunnel == nil:
	case searches: // whoever searches must read what is found
		options.Web.Extract = t.extractWith(*searcher, reachGiven(t.given(), t.reachPublic, t.tunnel.Transport))
	default:
		options.Web.Extract = t.extractWith(*searcher, t.tunnel.Transport)
	}
}

// reachGiven reaches an address that was given in one way, and any other, which may carry text away, in another.
func reachGiven(given web.Given, ifGiven, otherwise web.Reach) web.Reach {
	return func(ctx context.Context, u *url.URL) (http.RoundTripper, error) {
		if given.Has(u) {
			return ifGiven(ctx, u)
		}
		return otherwise(ctx, u)
	}
}

// given returns the addresses that the user or a search has given to the top session, or to any below it.
func (t *turn) given() web.Given { return web.Given(filepath.Join(t.root().dir(), "addresses")) }

// noteAddresses takes a text that the user has written, and never one that a model has had a part in.
func (t *turn) noteAddresses(text string) {
	if err := t.given().AddFrom(text); err != nil {
		t.notify(fmt.Sprintf("cannot note the addresses that you gave, so web_extract may ask about them: %v", err))
	}
}

// tellOfWeb gives one notice for a session and all below it.
func (t *turn) tellOfWeb(text string) {
	if root := t.root(); !root.resumed {
		root.web.notice.Do(func() { root.notify(text) })
	}
}

// searcher has no service if none is set up. It is nil if the web may not be used at all.
func (c *Client) searcher() (*web.Searcher, error) {
	rules, err := c.config.BlockedSites()
	if err != nil {
		return nil, fmt.Errorf("web_search and web_extract are left out: %w", err)
	}
	s := &web.Searcher{Secrets: c.mask.secrets(), Blocked: web.NewBlocklist(rules)}
	if s.Service, err = web.Choose(c.config.SearchService(), c.config.Getenv); err != nil {
		err = fmt.Errorf("web_search is left out: %w", err)
	}
	return s, err
}

func (t *turn) searchWith(searcher web.Searcher) func(context.Context, string, int) ([]tools.Hit, error) {
	root := t.root()
	return func(ctx context.Context, query string, limit int) (hits []tools.Hit, err error) {
		found, err := root.web.history.Search(ctx, filepath.Join(t.client.sessionDir(root.id), "searches"), searcher, query, limit)
		var addresses []string
		for _, hit := range found {
			hits = append(hits, tools.Hit(hit))
			addresses = append(addresses, hit.URL)
		}
		return hits, errors.Join(err, t.given().Add(addresses...))
	}
}

func (t *turn) extractWith(s web.Searcher, reach web.Reach) func(context.Context, string) (tools.Page, error) {
	fetcher := web.Fetcher{Reach: reach, Secrets: s.Secrets, Blocked: s.Blocked, Given: t.given()}
	return func(ctx context.Context, address string) (tools.Page, error) {
		page, err := fetcher.Fetch(ctx, address)
		if err != nil {
			t.gate.takeNews() // a refusal is in the error, and the next command is not to blame
		} else if fetched := t.fetched(); fetched != "" {
			err = fetched.Keep(address, page)
		}
		return tools.Page(page), err
	}
}

// reachPublic allows any host, at an address that is public or listed.
func (t *turn) reachPublic(ctx context.Context, u *url.URL) (http.RoundTripper, error) {
	rules, err := network.Parse(t.settings.Terminal.NetworkAllow)
	if err != nil {
		return nil, err
	}
	admit := func(ctx context.Context, target string, d policy.Decision) policy.Decision {
		if d.Verdict == policy.Ask {
			return policy.Decision{Verdict: policy.Allow}
		}
		return t.admitHost(ctx, target, d) // which stores the denial
	}
	way, err := tunnel.Open(tunnel.Options{Rules: rules, Admit: admit, Upstream: http.ProxyFromEnvironment})
	if err != nil {
		return nil, err
	}
	defer way.Close()
	return way.Transport(ctx, u)
}

// checkWeb tries only a service of the user's own, since the others charge for a search.
func (c *Client) checkWeb(ctx context.Context) Check {
	searcher, err := c.searcher()
	if err == nil && searcher.Service == nil {
		return ok("web", "no search service is set up, so web_extract follows terminal.network")
	}
	if err == nil && searcher.Service.Own() {
		_, err = searcher.Search(ctx, "berth", 1)
	}
	if err != nil {
		return warn("web", "%v", c.mask.error(err))
	}
	return ok("web", "searches go to %s, and web_extract reads their results, the addresses that you give, and what terminal.network allows", searcher.Service)
}
