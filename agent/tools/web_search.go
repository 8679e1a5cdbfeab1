package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/berth/berth/policy"
)

const usualHits, mostHits, maxQuery = 5, 20, 2000

type webSearchArgs struct {
	Query string `json:"query"`
	Limit int    `json:"limit"`
}

func (a webSearchArgs) check() (policy.Request, error) {
	if strings.TrimSpace(a.Query) == "" || len(a.Query) > maxQuery {
		return policy.Request{}, fmt.Errorf(`the "query" must have some words, and at most %d bytes`, maxQuery)
	}
	return policy.Request{}, nil
}

func (a webSearchArgs) summary() string { return a.Query }

func (webSearchArgs) usage() Usage { return Usage{Searches: 1} }

func webSearch(o Options) tool {
	return define(definition{
		name: "web_search", toolset: "web", effect: policy.Indirect, onlyReads: true, missing: o.Web.Search == nil,
		description: "Search the web. Gives titles, URLs and excerpts.",
		parameters:  []parameter{{name: "query", kind: "string", required: true}, {name: "limit", kind: "integer", help: "5 unless given; at most 20."}},
	}, func(ctx context.Context, a webSearchArgs) (Result, error) {
		if o.Secrets.Mask(a.Query) != a.Query {
			return Result{}, errors.New("the query holds a secret, so it was not sent")
		}
		hits, err := o.Web.Search(ctx, a.Query, min(cmp.Or(a.Limit, usualHits), mostHits))
		var text strings.Builder
		for i, hit := range hits {
			o.sources.add(hit)
			fmt.Fprintf(&text, "%d. %s\n%s\n%s\n\n", i+1, hit.Title, hit.URL, hit.Text)
		}
		// A repeated search gives the same text, so that the guardrails recognise the repetition.
		return Result{Text: cmp.Or(strings.TrimSpace(text.String()), "No results. Try other words.")}, err
	})
}
