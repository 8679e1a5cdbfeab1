package tools

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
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
	// URL is the page's address after any redirects.
	URL         string
	Title, Text string
	// Partial says that the page is larger than Berth reads.
	Partial bool
}

// sources are the pages that the web tools have found or read, each listed once.
type sources struct {
	// mu guards hits while calls run side by side.
	mu   sync.Mutex
	hits []Hit
}

func (s *sources) add(hit Hit) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.ContainsFunc(s.hits, func(other Hit) bool { return other.URL == hit.URL }) {
		s.hits = append(s.hits, hit)
	}
}

// Sources lists the pages that the web tools have found. Berth's own summary of a stopped turn includes them.
func (s Set) Sources() string {
	const most = 50
	var text strings.Builder
	for i, hit := range s.options.sources.hits {
		if i == most {
			fmt.Fprintf(&text, "and %d more\n", len(s.options.sources.hits)-most)
			break
		}
		fmt.Fprintf(&text, "- %s <%s> %s\n", cmp.Or(hit.Title, "(no title)"), hit.URL, beginning(hit.Text, 200))
	}
	return s.options.Secrets.Mask(text.String())
}
