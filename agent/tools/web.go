package tools

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// Web searches and reads the web, from the host. A tool whose function is nil is not offered.
type Web struct {
	Search func(ctx context.Context, query string, limit int) ([]Hit, error)
	// Extract may be called for several URLs at the same time.
	Extract func(ctx context.Context, url string) (Page, error)
}

// Hit is one result of a search.
type Hit struct{ Title, URL, Text string }

// Page is the readable part of what a URL leads to.
type Page struct {
	// URL is where it was found, after any redirects.
	URL         string
	Title, Text string
	// Partial says that the page is larger than Berth reads.
	Partial bool
}

func webTools(o Options) []tool {
	return []tool{webSearch(o).given(o.Web.Search != nil), webExtract(o).given(o.Web.Extract != nil)}
}

// sources are the pages that the web tools have come upon, each once.
type sources []Hit

func (s *sources) add(hit Hit) {
	if !slices.ContainsFunc(*s, func(other Hit) bool { return other.URL == hit.URL }) {
		*s = append(*s, hit)
	}
}

// Sources lists what has been found on the web, for a summary that the model has not given.
func (s Set) Sources() string {
	const most = 50
	var text strings.Builder
	for i, hit := range *s.sources {
		if i == most {
			fmt.Fprintf(&text, "and %d more\n", len(*s.sources)-most)
			break
		}
		fmt.Fprintf(&text, "- %s <%s> %s\n", cmp.Or(hit.Title, "(no title)"), hit.URL, beginning(hit.Text, 200))
	}
	return s.secrets.Mask(text.String())
}
