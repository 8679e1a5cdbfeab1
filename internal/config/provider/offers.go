package provider

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/internal/config/provider/catalogue"
)

// An Offer is a provider that the user could choose.
type Offer struct {
	Name string
	// Endpoint has no model. If it cannot be resolved, as without a key, Err says why, and BaseURL may be empty.
	Endpoint Endpoint
	Err      error
	// KeyVariable is the usual variable for the provider's key. It is empty unless the provider is a hosted vendor.
	KeyVariable string
	// Models are those in the catalogue, and Suggested is the model to begin with, if there is one.
	Models    catalogue.Models
	Suggested string
	// Current marks the main model's provider.
	Current bool
	// Guessed marks a server that the settings do not name, at the address where its kind usually listens.
	Guessed bool
}

// Offers returns the main model's provider, the user's own providers and all vendors, each once.
func (r *Resolver) Offers() (offers []Offer) {
	taken := map[string]bool{}
	add := func(section string, route Route) {
		t, err := r.findTarget(section, route)
		if t.name == auto || t.block == "" || taken[t.name] || taken[t.block] || t.baseURL == "" && (t.named == nil || t.named.selfHosted) {
			return
		}
		taken[t.name], taken[t.block] = true, true
		offers = append(offers, r.offer(t, route, err))
	}
	add("model", r.mainRoute())
	for _, name := range slices.Concat(r.entries.NamesUnder("providers"), Names()) {
		add("providers."+name, Route{Provider: name})
	}
	return offers
}

// Named reports whether the offer is that of the provider with this name or alias.
func (o Offer) Named(name string) bool {
	return strings.EqualFold(o.Name, name) || strings.EqualFold(o.Name, providerOf(name, ""))
}

func (r *Resolver) offer(t target, route Route, err error) Offer {
	own := r.provider(t)
	o := Offer{Name: t.name, Err: err, Suggested: cmp.Or(route.Model, own.DefaultModel), Current: t.atMain}
	if v := t.vendor(); v != nil {
		o.Guessed = v.selfHosted && !o.Current && own.BaseURL == ""
		o.Models = suggestedFirst(v.models)
		o.Suggested = cmp.Or(o.Suggested, v.example)
		if v == t.named && !v.selfHosted {
			o.KeyVariable = cmp.Or(r.keyEnv(t), v.keyVariables[0])
		}
	}
	o.Endpoint.BaseURL = t.baseURL
	if err != nil {
		return o
	}
	key, err := r.findKey(t)
	if o.Err = err; err == nil {
		route.Model = ""
		o.Endpoint, o.Err = r.endpointAt(t, route, key.Text)
	}
	return o
}

// suggestedFirst returns a long list of models, such as an aggregator's, with those in front that some vendor suggests.
func suggestedFirst(models catalogue.Models) catalogue.Models {
	const long = 50
	if len(models) < long {
		return models
	}
	suggested := map[string]bool{}
	for _, v := range vendors() {
		suggested[catalogue.PlainName(v.example)] = true
	}
	var front, rest catalogue.Models
	for _, m := range models {
		if suggested[catalogue.PlainName(m.Name)] {
			front = append(front, m)
		} else {
			rest = append(rest, m)
		}
	}
	return append(front, rest...)
}
