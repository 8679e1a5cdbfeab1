package provider

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/internal/config/file"
	"github.com/berth/berth/internal/config/setting"
	"github.com/berth/berth/internal/hint"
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
}

// MayReportCost is false for an endpoint that is known to count only tokens.
func (e Endpoint) MayReportCost() bool {
	v := cmp.Or(vendorAt(e.BaseURL), vendorNamed(e.Provider))
	return e.APIMode != anthropicMessages && (v == nil || slices.Contains([]string{"openrouter", "nous", custom}, v.name))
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
	if err := need(r.entries.Under("model"), r.entries.Under("agent"), r.entries.Under("prompt_caching")); err != nil {
		return Endpoint{}, err
	}
	if r.settings.Model.Default == "" {
		return Endpoint{}, r.noModel()
	}
	t, err := r.findTarget("model", r.mainRoute())
	if err != nil {
		return Endpoint{}, err
	}
	key, err := r.findKey(t)
	if err != nil {
		return Endpoint{}, err
	}
	e, err := r.endpointAt(t, r.mainRoute(), key.Text)
	if err != nil {
		return Endpoint{}, err
	}
	e.MaxTokens, e.ContextLength = r.settings.Model.MaxTokens, r.settings.Model.ContextLength
	e.ReasoningEffort, e.CacheTTL = r.entries.Text("agent.reasoning_effort"), r.settings.PromptCaching.CacheTTL
	return e, nil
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

// A target is the provider that a route leads to.
type target struct {
	// section holds the route, and block is the provider's name under providers.
	section, block string
	name, baseURL  string
	// named is the vendor of that name, and host the one at that address.
	// Either may be nil.
	named, host *vendor
	// elsewhere says that the block was written for another address, so that only its timeouts apply.
	elsewhere bool
}

// provider returns what the settings say of a target under providers.
func (r *Resolver) provider(t target) Provider {
	if t.elsewhere {
		return Provider{}
	}
	return r.settings.Providers[t.block]
}

// howToSet returns the cure for a field of the route in a section, which may be a list.
func howToSet(section, field, value string) string {
	if strings.HasPrefix(section, "fallback_") {
		return fmt.Sprintf("give its entry under %s the line %s: %s", section, field, value)
	}
	return fmt.Sprintf("berth config set %s.%s %s", section, field, value)
}

func (r *Resolver) endpointAt(t target, route Route, key string) (Endpoint, error) {
	p := r.provider(t)
	e := Endpoint{
		Provider: t.name, Model: route.Model, BaseURL: t.baseURL, APIKey: key,
		APIMode: cmp.Or(route.APIMode, p.APIMode, t.apiMode()),
		Headers: maps.Clone(p.ExtraHeaders), ExtraBody: maps.Clone(p.ExtraBody),
		Local: isLocal(t.baseURL),
	}
	if v := cmp.Or(t.host, t.named); v != nil {
		e.Model = v.ownName(route.Model)
	}
	request := r.timeout(t, route.Model, "timeout_seconds", "request_timeout_seconds")
	stale := r.timeout(t, route.Model, "stale_timeout_seconds", "stale_timeout_seconds")
	if err := cmp.Or(request.Err, stale.Err); err != nil {
		return Endpoint{}, err
	}
	e.PlainTimeout = request.Value.(time.Duration)
	e.FirstTokenTimeout, e.FirstTokenOrigin = forStream(request, e.Local, firstTokenTimeout)
	e.StaleTimeout, e.StaleOrigin = forStream(stale, e.Local, staleTimeout)
	return e, nil
}

func (r *Resolver) findTarget(section string, route Route) (target, error) {
	t := target{section: section, name: providerOf(route.Provider, route.BaseURL)}
	if t.name == auto {
		v := r.vendorWithKey(route)
		if v == nil {
			return t, r.noProvider(section, route)
		}
		t.name = v.name
	}
	t.named, t.block = vendorNamed(t.name), r.providerBlock(route.Provider, t.name)
	if err := need(r.entries.Under("providers", t.block)); err != nil {
		return t, err
	}
	t.baseURL = cmp.Or(route.BaseURL, r.settings.Providers[t.block].BaseURL)
	if t.baseURL == "" && t.named != nil {
		t.baseURL = t.named.baseURL
	}
	if _, declared := r.settings.Providers[t.block]; t.named == nil && !declared {
		return t, r.unknownProvider(section, t.name)
	}
	if t.baseURL == "" {
		if t.name != custom {
			section = "providers." + t.block
		}
		return t, hint.Errorf("the provider %s has no address", t.name).Hint("%s", howToSet(section, "base_url", "http://HOST:PORT/v1"))
	}
	t.host = vendorAt(t.baseURL)
	// Hermes Agent records the address of Gemini's own API, which Berth does not speak.
	if t.host != nil && t.host.baseURL == strings.TrimSuffix(t.baseURL, "/")+"/openai" {
		t.baseURL = t.host.baseURL
	}
	return t, nil
}

// providerBlock finds a provider under providers, by any of its spellings.
func (r *Resolver) providerBlock(written, name string) string {
	if _, ok := r.settings.Providers[written]; ok {
		return written
	}
	for _, block := range r.entries.NamesUnder("providers") {
		if strings.EqualFold(providerOf(block, ""), name) {
			return block
		}
	}
	return name
}

func (t target) apiMode() string {
	switch {
	case strings.HasSuffix(strings.TrimSuffix(t.baseURL, "/"), "/anthropic"):
		return anthropicMessages // where vendors offer that format beside their own
	case t.named != nil:
		return t.named.apiMode
	case t.host != nil:
		return t.host.apiMode
	}
	return chatCompletions
}

// timeout prefers the model's own setting to the provider's.
func (r *Resolver) timeout(t target, model, modelKey, providerKey string) *setting.Entry {
	e := r.inForce([]string{"providers", t.block, providerKey})
	for _, name := range r.entries.NamesUnder("providers", t.block, "models") {
		if own := r.inForce([]string{"providers", t.block, "models", name, modelKey}); own != nil && bareModel(name) == bareModel(model) {
			e = own
		}
	}
	return e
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

// bareModel is the same for a vendor's name of a model and an aggregator's.
func bareModel(name string) string {
	return strings.ReplaceAll(name[strings.LastIndexByte(name, '/')+1:], ".", "-")
}

func (r *Resolver) noModel() error {
	err := errors.New("no model is set up")
	route := r.mainRoute()
	name := providerOf(route.Provider, route.BaseURL)
	v := vendorNamed(name)
	if name == auto {
		v = cmp.Or(r.vendorWithKey(route), vendors[0])
	}
	if v == nil || v.selfHosted || route.BaseURL != "" && vendorAt(route.BaseURL) != v {
		return hint.For(err).Hint("berth config set model.default MODEL")
	}
	if route.APIKey != "" || r.hasKey(v) {
		return hint.For(err).Hint("berth config set model.default %s", v.example)
	}
	return hint.For(err).Hint("berth config set model.default %s && berth config set %s YOUR_KEY", v.example, v.keyVariables[0])
}

func (r *Resolver) noProvider(section string, route Route) error {
	if key := r.entries[section+".api_key"]; key != nil && key.Err != nil {
		return key.Err
	}
	if route.APIKey != "" {
		return hint.Errorf("%s.api_key is set, but not whose key it is", section).
			Hint("%s (one of %s)", howToSet(section, "provider", "NAME"), strings.Join(Names(), ", "))
	}
	v := cmp.Or(maker(route.Model), vendors[0])
	return hint.Errorf("no provider's API key is set").Hint("berth config set %s YOUR_KEY", v.keyVariables[0])
}

func (r *Resolver) unknownProvider(section, name string) error {
	key := section + ".provider"
	e, single := r.entries[key]
	if !single { // the section is a list of routes
		e, key = r.entries[section], section
	}
	err := fmt.Errorf("%s: %s: Berth has no provider called %s", e.Origin, key, setting.Shown(name))
	if near := setting.Nearest(name, append(Names(), r.entries.NamesUnder("providers")...)); near != "" {
		return hint.For(err).Hint("%s", howToSet(section, "provider", near))
	}
	return hint.For(err).Hint("use one of %s, or add it with: berth config set providers.NAME.base_url URL", strings.Join(Names(), ", "))
}

// inForce returns a setting's entry, also under a name that no source mentions, or nil if it has no value.
func (r *Resolver) inForce(path []string) *setting.Entry {
	return cmp.Or(r.entries[file.Dotted(path)], r.env.Default(path))
}
