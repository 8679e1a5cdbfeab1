package provider

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/internal/config/file"
	"github.com/berth/berth/internal/config/provider/catalogue"
	"github.com/berth/berth/internal/config/setting"
)

// Endpoint is all that it takes to call a model.
type Endpoint struct {
	Provider, Model, BaseURL, APIKey string
	// APIMode is "chat_completions", "anthropic_messages" or "codex_responses".
	APIMode string
	// ReasoningEffort is "" for the provider's default.
	ReasoningEffort string
	// CacheTTL is "5m", "1h" or "off".
	CacheTTL string
	// MaxTokens and ContextLength are 0 when unset.
	MaxTokens, ContextLength int

	Headers   map[string]string
	ExtraBody map[string]any

	// FirstTokenTimeout and StaleTimeout bound a stream's silence before and
	// after its first token. 0 means no limit.
	FirstTokenTimeout, StaleTimeout time.Duration
	// FirstTokenOrigin and StaleOrigin say where those come from.
	FirstTokenOrigin, StaleOrigin string
	// PlainTimeout bounds a whole call that is answered without a stream.
	PlainTimeout time.Duration
	// Local says that the server is on this machine or a private network.
	Local bool

	// Facts are what the catalogue knows of the model. Listed says that they are from this vendor's own list.
	Facts  catalogue.Model
	Listed bool
	// NoImages says that the model is known not to see images.
	NoImages bool

	// The endpoint was resolved from these.
	target target
	route  Route
}

// addHeader sets a header unless the user has. An empty value removes the header from requests.
func (e *Endpoint) addHeader(name, value string) {
	for own := range e.Headers {
		if strings.EqualFold(own, name) {
			return
		}
	}
	e.Headers = merged(e.Headers, map[string]string{name: value})
}

// setField sets a field of each request's body. A nil value removes the field.
func (e *Endpoint) setField(name string, value any) {
	e.ExtraBody = merged(e.ExtraBody, map[string]any{name: value})
}

// merged returns a new map with the entries of all, of which later ones win. It is nil without entries.
func merged[V any](all ...map[string]V) map[string]V {
	sum := map[string]V{}
	for _, m := range all {
		maps.Copy(sum, m)
	}
	if len(sum) == 0 {
		return nil
	}
	return sum
}

// What a stream is allowed when nothing is set. A local server may first have
// to load its model, and reads a long prompt slowly.
const (
	firstTokenTimeout = 300 * time.Second
	staleTimeout      = 180 * time.Second
	localTimeout      = 900 * time.Second
)

// Endpoint resolves the main model.
func (r *Resolver) Endpoint() (Endpoint, error) {
	route := r.mainRoute()
	if err := r.checkLogin("model", route); err != nil {
		return Endpoint{}, err
	}
	if err := need(r.mainEntries(), r.entries.Under("agent"), r.entries.Under("prompt_caching")); err != nil {
		return Endpoint{}, err
	}
	t, err := r.findTarget("model", route)
	route.Model = cmp.Or(route.Model, r.provider(t).DefaultModel)
	if route.Model == "" && need(r.blockEntries(t.block)) == nil {
		return Endpoint{}, r.noModel()
	}
	if err != nil {
		return Endpoint{}, err
	}
	key, err := r.findKey(t)
	if err != nil {
		return Endpoint{}, err
	}
	e, err := r.endpointAt(t, route, key.Text)
	if err != nil {
		return Endpoint{}, err
	}
	m := r.settings.Model
	e.MaxTokens = m.MaxTokens
	e.ContextLength = cmp.Or(m.ContextLength, e.ContextLength)
	e.ReasoningEffort = r.entries.Text("agent.reasoning_effort")
	e.CacheTTL = r.settings.PromptCaching.CacheTTL
	if sees, isDecided := setting.ParseBool(m.SupportsVision); isDecided {
		e.NoImages = !sees
	}
	return e, nil
}

// mainEntries returns the entries that the main model needs. Hermes Agent records Bedrock's own format, in whose
// place Berth uses one of the others that Bedrock has.
func (r *Resolver) mainEntries() []*setting.Entry {
	onBedrock := providerOf(r.settings.Model.Provider, "") == bedrock
	return slices.DeleteFunc(r.entries.Under("model"), func(e *setting.Entry) bool {
		return onBedrock && e.Setting.Key == "model.api_mode" && errors.Is(e.Err, setting.ErrUnsupported)
	})
}

func (r *Resolver) mainRoute() Route {
	m := r.settings.Model
	return Route{Provider: m.Provider, Model: m.Default, BaseURL: m.BaseURL, APIKey: m.APIKey, APIMode: m.APIMode}
}

// need returns the first problem that Load put off in these entries. Keys are
// left to findKey, since only one of them is needed.
func need(groups ...[]*setting.Entry) error {
	for _, e := range slices.Concat(groups...) {
		if e.Err != nil && !strings.HasSuffix(e.Setting.Key, ".api_key") {
			return e.Err
		}
	}
	return nil
}

func (r *Resolver) endpointAt(t target, route Route, key string) (Endpoint, error) {
	p := r.provider(t)
	e := Endpoint{
		Provider: t.name, Model: route.Model, BaseURL: t.baseURL, APIKey: key, APIMode: r.apiMode(t, route),
		Headers: merged(p.ExtraHeaders), ExtraBody: merged(p.ExtraBody), Local: isLocal(t.baseURL),
		target: t, route: route,
	}
	if m := r.settings.Model; t.atMain {
		e.Headers = merged(m.DefaultHeaders, m.ExtraHeaders, e.Headers)
		e.ExtraBody = merged(m.ExtraBody, e.ExtraBody)
	}
	if v := t.vendor(); v != nil {
		e.Model = v.ownName(route.Model)
		if v.adapt != nil {
			v.adapt(&e)
		}
	}
	if err := errors.Join(r.addLimits(&e), r.addTimeouts(&e)); err != nil {
		return Endpoint{}, err
	}
	if !r.settings.Model.Streaming {
		e.setField("stream", false)
		e.setField("stream_options", nil)
		e.FirstTokenTimeout = e.PlainTimeout
		e.FirstTokenOrigin = "for the whole reply, since model.streaming is off"
	}
	return e, r.addRouting(&e)
}

// addLimits says what the model can take, from the catalogue and from its provider's settings.
func (r *Resolver) addLimits(e *Endpoint) error {
	e.Facts, e.Listed = e.target.lookUp(e.Model)
	e.NoImages = e.Listed && !e.Facts.Vision
	if m := r.settings.Model; m.Price != (catalogue.Price{}) && bareModel(m.Default) == bareModel(e.Model) {
		e.Facts.Price = m.Price
	}
	if e.target.elsewhere {
		return nil
	}
	window := r.forModel(e, "context_length", "context_length")
	vision := r.forModel(e, "supports_vision", "supports_vision")
	e.ContextLength, _ = window.Value.(int)
	if sees, isSet := vision.Value.(bool); isSet {
		e.NoImages = !sees
	}
	return cmp.Or(window.Err, vision.Err)
}

func (r *Resolver) addTimeouts(e *Endpoint) error {
	request := r.forModel(e, "timeout_seconds", "request_timeout_seconds")
	stale := r.forModel(e, "stale_timeout_seconds", "stale_timeout_seconds")
	if err := cmp.Or(request.Err, stale.Err); err != nil {
		return err
	}
	e.PlainTimeout = request.Value.(time.Duration)
	e.FirstTokenTimeout, e.FirstTokenOrigin = forStream(request, e.Local, firstTokenTimeout)
	e.StaleTimeout, e.StaleOrigin = forStream(stale, e.Local, staleTimeout)
	return nil
}

// forModel returns the entry of a setting that a model can have under its provider, or else the provider's entry, which may be empty.
func (r *Resolver) forModel(e *Endpoint, modelKey, providerKey string) *setting.Entry {
	block := e.target.block
	entry := r.inForce([]string{"providers", block, providerKey})
	for _, name := range r.entries.NamesUnder("providers", block, "models") {
		if own := r.inForce([]string{"providers", block, "models", name, modelKey}); own != nil && bareModel(name) == bareModel(e.Model) {
			entry = own
		}
	}
	return cmp.Or(entry, new(setting.Entry))
}

// forStream returns what a timeout means for a stream, whose defaults are not the table's.
func forStream(e *setting.Entry, local bool, unset time.Duration) (_ time.Duration, origin string) {
	switch {
	case e.Source != setting.BuiltIn:
		return e.Value.(time.Duration), file.Dotted(e.Path) + ", from " + e.Origin
	case local:
		return localTimeout, "the default for a local endpoint"
	}
	return unset, "the default"
}

// inForce returns a setting's entry, also under a name that no source mentions, or nil if it has no value.
func (r *Resolver) inForce(path []string) *setting.Entry {
	return cmp.Or(r.entries[file.Dotted(path)], r.env.Default(path))
}
