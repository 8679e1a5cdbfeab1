package wire

import (
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/awake"
)

const (
	ollamaPort = "11434"
	// ollamaOwner is the owner that Ollama lists for a model without a user's name in front.
	ollamaOwner = "library"
	// ollamaPatience bounds the question for the window, which holds up a reply.
	ollamaPatience = 5 * time.Second
)

func (c *Client) isOllama() bool { return c.Provider == "ollama" || c.base.Port() == ollamaPort }

// NoteID takes in the id of a reply in the Messages or the Responses format. Ollama does not name itself there, but
// the form of its ids gives it away. Another server with such ids costs one request for the window, which fails.
func (d *Draft) NoteID(id string) {
	if ollamaID().MatchString(id) {
		d.FromOllama = true
	}
}

var ollamaID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:msg_[0-9a-f]{24}|resp_\d{1,6})$`) })

// ollamaPath returns the path of a call in Ollama's own API, which lies beside /v1.
func (c *Client) ollamaPath(call string) string {
	if strings.HasSuffix(strings.TrimRight(c.base.Path, "/"), "/v1") {
		return "../api/" + call
	}
	return "api/" + call
}

// ollamaWindow returns the window that Ollama has loaded the model with, or 0 if the model is not loaded.
// Ollama cuts a longer prompt without a word, and its list of models does not have the figure.
func (c *Client) ollamaWindow(ctx context.Context) int {
	running, _ := c.list(ctx, c.ollamaPath("ps"), "models") // a proxy may not pass the path on, and the window is then unknown
	for _, entry := range running {
		if name := entry.Get("name").Str; strings.EqualFold(name, c.Model) || strings.EqualFold(name, c.Model+":latest") {
			return believed(int(entry.Get("context_length").Int()))
		}
	}
	return 0
}

// An ollamaState remembers what Ollama said of its window and of its model. It is safe for concurrent use.
type ollamaState struct {
	mu     sync.Mutex
	asked  bool
	tokens int
	// askedOfVision says that Ollama has been asked what the model can do.
	askedOfVision bool
}

// windowAfter returns the window that a draft was written with, or 0 if that is unknown. It asks Ollama once,
// after the first reply, since that is when the model is sure to be loaded.
func (c *Client) windowAfter(ctx context.Context, d *Draft) int {
	if !d.FromOllama && !c.isOllama() {
		return 0
	}
	c.loaded.mu.Lock()
	defer c.loaded.mu.Unlock()
	if !c.loaded.asked {
		limited, cancel := awake.WithTimeout(ctx, ollamaPatience)
		defer cancel()
		c.loaded.tokens = c.ollamaWindow(limited)
		c.loaded.asked = ctx.Err() == nil
	}
	return c.loaded.tokens
}

// noteBlindOllama has pictures left out from now on if the endpoint is known to be Ollama and its model cannot see.
// Ollama takes pictures for such a model without a word. It is asked once.
func (c *Client) noteBlindOllama(ctx context.Context) {
	c.loaded.mu.Lock()
	defer c.loaded.mu.Unlock()
	if c.loaded.askedOfVision || !c.loaded.asked && !c.isOllama() {
		return
	}
	var capabilities []gjson.Result
	decode := func(d *Draft, _ string, shown gjson.Result) error {
		d.Done = true
		capabilities = shown.Get("capabilities").Array()
		return nil
	}
	limited, cancel := awake.WithTimeout(ctx, ollamaPatience)
	defer cancel()
	// Without an answer, pictures are sent as to any unknown model.
	_ = c.exchange(limited, http.MethodPost, c.ollamaPath("show"), Marshal(map[string]string{"model": c.Model}), new(Draft), decode, model.Request{})
	c.loaded.askedOfVision = ctx.Err() == nil
	if len(capabilities) > 0 && !slices.ContainsFunc(capabilities, func(name gjson.Result) bool { return name.Str == "vision" }) {
		c.mends.add(Mends{{name: noImages}})
	}
}
