package native

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/redact"
	"github.com/berth/berth/internal/tunnel"
	"github.com/berth/berth/internal/web"
	"github.com/berth/berth/policy"
	"github.com/berth/berth/session/internal/drive"
)

// addWeb sets up the web tools, and leaves out what cannot be used. No mistake in their settings stops a session.
func addWeb(options *tools.Options, env *drive.Env) {
	w := webTools{env}
	searcher, err := Searcher(env.Settings, env.Book.Mask)
	if err != nil {
		w.notifyOnce(hint.OneLine(err))
	}
	if searcher == nil {
		return
	}
	searches := searcher.Service != nil
	if searches {
		options.Web.Search = w.searchWith(*searcher)
	}
	switch kind := env.Site.Layout.Network; {
	case kind == "none": // an address can carry data to any host
		if searches {
			w.notifyOnce("web_extract is left out, since terminal.network is none")
		}
	case kind == "open":
		options.Web.Extract = w.extractWith(*searcher, w.reachPublic)
	case searches: // whoever searches must be able to read what is found
		options.Web.Extract = w.extractWith(*searcher, w.reachGiven)
	default:
		options.Web.Extract = w.extractWith(*searcher, env.Box.Transport)
	}
}

// Searcher returns the user's search service with the blocked sites. Its service is nil if none
// is set up or that is at fault, and the searcher itself is nil if the web may not be used at all.
func Searcher(settings *config.Config, mask *redact.Masker) (*web.Searcher, error) {
	rules, err := settings.BlockedSites()
	if err != nil {
		return nil, fmt.Errorf("web_search and web_extract are left out: %w", err)
	}
	s := &web.Searcher{Secrets: mask.Secrets(), Blocked: web.NewBlocklist(rules)}
	if s.Service, err = web.Choose(settings.SearchService(), settings.Getenv); err != nil {
		err = fmt.Errorf("web_search is left out: %w", err)
	}
	return s, err
}

// webTools carries out a turn's searches and fetches, from this machine.
type webTools struct{ env *drive.Env }

// notifyOnce gives one notice for a new session and all sessions below it.
func (w webTools) notifyOnce(text string) {
	if top := w.env.Top(); !top.Resumed {
		w.env.Family.WebNotice.Do(func() { top.Ledger().Notify(text) })
	}
}

func (w webTools) searchWith(searcher web.Searcher) func(context.Context, string, int) ([]tools.Hit, error) {
	shared := w.env.Family.Shared
	return func(ctx context.Context, query string, limit int) ([]tools.Hit, error) {
		hits, err := shared.Searches.Search(ctx, shared.SearchesFile, searcher, query, limit)
		var addresses []string
		for _, hit := range hits {
			addresses = append(addresses, hit.URL)
		}
		return hits, errors.Join(err, shared.Addresses.Add(addresses...))
	}
}

func (w webTools) extractWith(searcher web.Searcher, reach web.Reach) func(context.Context, string) (tools.Page, error) {
	fetcher := web.Fetcher{Reach: reach, Secrets: searcher.Secrets, Blocked: searcher.Blocked, Given: w.env.Family.Addresses}
	return func(ctx context.Context, address string) (tools.Page, error) {
		page, err := fetcher.Fetch(ctx, address)
		if err != nil {
			w.env.Gate.TakeRefusals() // a refusal is in the error, and the next command is not to blame
		} else if fetched := w.env.Fetched(); fetched != "" {
			err = fetched.Keep(address, page)
		}
		return page, err
	}
}

// reachGiven reaches past the allowlist only for an address that the user or a search has given. Any other address may carry text away.
func (w webTools) reachGiven(ctx context.Context, address *url.URL) (http.RoundTripper, error) {
	if w.env.Family.Addresses.Has(address) {
		return w.reachPublic(ctx, address)
	}
	return w.env.Box.Transport(ctx, address)
}

// reachPublic allows any host whose IP address is public or listed.
func (w webTools) reachPublic(ctx context.Context, address *url.URL) (http.RoundTripper, error) {
	admit := func(ctx context.Context, target string, byRules policy.Decision) policy.Decision {
		if byRules.Verdict == policy.Ask {
			return policy.Decision{Verdict: policy.Allow}
		}
		return w.env.Gate.AdmitHost(ctx, target, byRules) // which stores the denial
	}
	way, err := tunnel.Open(tunnel.Options{Rules: w.env.Site.Rules, Admit: admit, Upstream: http.ProxyFromEnvironment})
	if err != nil {
		return nil, err
	}
	defer way.Close()
	return way.Transport(ctx, address)
}
