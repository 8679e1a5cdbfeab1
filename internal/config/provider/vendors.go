package provider

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/berth/berth/internal/config/provider/catalogue"
)

// The wire formats, by the names that api_mode has for them.
const (
	chatCompletions   = "chat_completions"
	anthropicMessages = "anthropic_messages"
	openAIResponses   = "codex_responses"
)

// The providers that the code refers to.
const (
	auto       = "auto"
	custom     = "custom"
	openRouter = "openrouter"
	bedrock    = "bedrock"
	ollama     = "ollama"
)

// A vendor is a provider that Berth knows by name.
type vendor struct {
	name    string
	aliases []string
	// listings are its ids in the catalogue, if it has others than its name. The first gives what is not set here.
	listings []string
	models   catalogue.Models
	// example is a model to suggest.
	example string

	baseURL string
	// hosts are patterns for its hosts besides that of baseURL.
	hosts []string
	// keyVariables are tried in order. Their values go to the vendor's hosts alone, or to where one of its urlVariables leads.
	keyVariables, urlVariables []string
	// signIn names the way to its models without a key, which Berth does not have.
	signIn string

	// apiMode is its wire format, unless one of formats is for the model. It is empty for Chat Completions.
	apiMode string
	formats []format
	// adapt, if set, makes the last changes to an endpoint.
	adapt func(*Endpoint)
	// slug comes before the vendor's models at an aggregator. For a major vendor, family starts their names.
	slug, family string

	// major says that a key in the shell is reason enough for auto to choose the vendor, whatever the model.
	major bool
	// selfHosted says that the user runs the server, wherever that may be. perAccount says that the address depends on the user's account.
	selfHosted, perAccount bool
}

// vendors returns the known vendors with the catalogue's facts filled in, and then the rest of the catalogue.
var vendors = sync.OnceValue(func() (all []*vendor) {
	listed := map[string]catalogue.Provider{}
	for _, p := range catalogue.Providers() {
		listed[p.ID] = p
	}
	claimed := map[string]bool{}
	for _, v := range known {
		ids := v.listings
		if ids == nil {
			ids = []string{v.name}
		}
		whole := *v
		for _, id := range ids {
			whole.fillFrom(listed[id])
			claimed[id] = true
		}
		all = append(all, &whole)
	}
	for _, p := range catalogue.Providers() {
		if !claimed[p.ID] && p.KeyVariable != "" {
			v := &vendor{name: p.ID}
			v.fillFrom(p)
			all = append(all, v)
		}
	}
	return all
})

func (v *vendor) fillFrom(p catalogue.Provider) {
	v.baseURL = cmp.Or(v.baseURL, p.BaseURL)
	v.example = cmp.Or(v.example, p.Suggested)
	v.models = slices.Concat(v.models, p.Models)
	if v.keyVariables == nil && p.KeyVariable != "" {
		v.keyVariables = []string{p.KeyVariable}
	}
}

// first returns the first vendor of a list that matches, or nil.
func first(list []*vendor, matches func(*vendor) bool) *vendor {
	if i := slices.IndexFunc(list, matches); i >= 0 {
		return list[i]
	}
	return nil
}

func called(name string) func(*vendor) bool {
	name = strings.ToLower(name)
	return func(v *vendor) bool { return v.name == name || slices.Contains(v.aliases, name) }
}

// vendorNamed returns the vendor with that name or alias, or nil.
func vendorNamed(name string) *vendor {
	if v := first(known, called(name)); v != nil && v.selfHosted {
		return v // the catalogue has nothing to add
	}
	return first(vendors(), called(name))
}

// IsKnown reports whether Berth or Hermes Agent knows a provider by this name.
func IsKnown(name string) bool {
	return vendorNamed(name) != nil || logins[strings.ToLower(name)] != ""
}

// Names returns the names of the providers that Berth knows.
func Names() (names []string) {
	for _, v := range vendors() {
		names = append(names, v.name)
	}
	return names
}

// vendorAt returns the vendor whose host an address names, or nil. Among vendors on one host the path decides.
func vendorAt(baseURL string) *vendor {
	if isLocal(baseURL) {
		return nil
	}
	return cmp.Or(
		first(vendors(), func(v *vendor) bool {
			return sameAddress(strings.TrimSuffix(v.baseURL, "/v1"), strings.TrimSuffix(baseURL, "/v1"))
		}),
		first(vendors(), func(v *vendor) bool { return v.serves(baseURL) }),
	)
}

// serves reports whether an address is on one of the vendor's hosts.
func (v *vendor) serves(baseURL string) bool {
	host := hostOf(baseURL)
	if v.selfHosted || host == "" {
		return false
	}
	return hostOf(v.baseURL) == host || slices.ContainsFunc(v.hosts, func(pattern string) bool {
		matches, _ := path.Match(pattern, host) // the patterns are constants
		return matches
	})
}

// providerOf returns one name for all the ways to say a provider. It is
// "auto" when only the keys present can tell.
func providerOf(name, baseURL string) string {
	if v := first(known, called(name)); v != nil {
		return v.name
	}
	if name != "" && !strings.EqualFold(name, auto) {
		return strings.TrimPrefix(name, custom+":")
	}
	if baseURL == "" {
		return auto
	}
	if v := vendorAt(baseURL); v != nil {
		return v.name
	}
	return custom
}

func isReserved(name string) bool { return slices.Contains(reserved, strings.ToLower(name)) }

// ownName turns an aggregator's name for one of the vendor's models into the
// vendor's. Anthropic writes versions with dashes.
func (v *vendor) ownName(model string) string {
	model = strings.TrimPrefix(model, v.slug)
	if v.name == "anthropic" && strings.HasPrefix(model, v.family) {
		return strings.ReplaceAll(model, ".", "-")
	}
	return model
}

// maker returns the major vendor whose model this is, under either name, or nil.
func maker(model string) *vendor {
	v := first(known, func(v *vendor) bool {
		return v.family != "" && (strings.HasPrefix(model, v.slug) || strings.HasPrefix(catalogue.PlainName(model), v.family))
	})
	if v == nil {
		return nil
	}
	return vendorNamed(v.name)
}
