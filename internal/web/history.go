package web

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/berth/berth/internal/userfile"
)

const (
	// freshFor is how long an answer stands for the service's, since a chat can last for weeks.
	freshFor = 6 * time.Hour
	// wholePage is more hits than a model may ask for.
	wholePage = 100
)

// History keeps a search from being sent twice. Its zero value is ready, and
// its method may be called at the same time.
type History struct {
	// underWay has a chan struct{} for each query, which is full while that is being asked.
	underWay sync.Map
}

// past is a search as it is kept.
type past struct {
	Time  time.Time `json:"time"`
	Limit int       `json:"limit"`
	Hits  []Hit     `json:"hits"`
}

// Search asks the service, unless its answer is among the files in dir. A failure is not kept.
func (h *History) Search(ctx context.Context, dir string, s Searcher, query string, limit int) ([]Hit, error) {
	query = strings.Join(strings.Fields(query), " ")
	file := filepath.Join(dir, digest(fmt.Sprint(s.Service.endpoint, s.Blocked, query))+".json")
	turn, _ := h.underWay.LoadOrStore(file, make(chan struct{}, 1))
	select {
	case turn.(chan struct{}) <- struct{}{}:
		defer func() { <-turn.(chan struct{}) }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}

	var earlier past
	if text, err := os.ReadFile(file); err == nil && json.Unmarshal(text, &earlier) == nil && limit <= earlier.Limit && time.Since(earlier.Time) < freshFor {
		return earlier.Hits[:min(limit, len(earlier.Hits))], nil
	}
	asked := limit
	if s.Service.onePage { // a higher limit would send the very same request
		asked = wholePage
	}
	hits, err := s.Search(ctx, query, asked)
	if err == nil {
		text, _ := json.Marshal(past{time.Now(), asked, hits}) // only strings and numbers
		_ = userfile.Replace(file, text, 0o600)                // at worst, it is sent again
	}
	return hits[:min(limit, len(hits))], err
}
