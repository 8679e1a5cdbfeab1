// Package catalogue says what is published about providers and their models. The facts come from the catwalk
// library, and are built into the program. They are decoded at their first use, which takes some milliseconds.
package catalogue

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"charm.land/catwalk/pkg/catwalk"
	"charm.land/catwalk/pkg/embedded"
)

// A Provider is a service that offers models.
type Provider struct {
	ID string
	// BaseURL and KeyVariable are empty where the catalogue has none.
	BaseURL, KeyVariable string
	// Suggested names a model that is good at programming.
	Suggested string
	Models    Models
}

// A Model is what is known of one model. The zero value is a model of which nothing is known.
type Model struct {
	Name string
	// Window is the context window in tokens, and Output a limit on one reply that the model is known to accept.
	Window, Output  int
	Price           Price
	Vision, Reasons bool
	// Efforts are the levels of reasoning that the model takes, where it has levels.
	Efforts []string
}

// A Price is in dollars for a million tokens. The zero value is a price that is not known.
type Price struct{ Input, Output, Cached float64 }

// Providers returns all providers. The caller must not change them.
func Providers() []Provider { return providers() }

var providers = sync.OnceValue(func() (all []Provider) {
	for _, p := range embedded.GetAll() {
		provider := Provider{ID: string(p.ID), KeyVariable: strings.TrimPrefix(p.APIKey, "$"), Suggested: p.DefaultLargeModelID}
		if !strings.HasPrefix(p.APIEndpoint, "$") {
			provider.BaseURL = p.APIEndpoint
		}
		for _, m := range p.Models {
			provider.Models = append(provider.Models, Model{
				Name: m.ID, Window: int(m.ContextWindow), Output: int(m.DefaultMaxTokens), Price: priceOf(m),
				Vision: m.SupportsImages, Reasons: m.CanReason, Efforts: m.ReasoningLevels,
			})
		}
		all = append(all, provider)
	}
	return all
})

// priceOf tells reading the cache from writing it by the price, since the library's providers disagree on which of
// its two fields is which. Only reading costs less than any input.
func priceOf(m catwalk.Model) Price {
	price := Price{Input: m.CostPer1MIn, Output: m.CostPer1MOut}
	for _, cached := range []float64{m.CostPer1MInCached, m.CostPer1MOutCached} {
		if cached > 0 && cached < price.Input && (price.Cached == 0 || cached < price.Cached) {
			price.Cached = cached
		}
	}
	return price
}

// Models are the models of one provider.
type Models []Model

// Find returns the model of that name, or else the same model under another spelling. A variant that is not
// listed, such as NAME:free, has its model's limits and no price.
func (models Models) Find(name string) (_ Model, found bool) {
	if i := slices.IndexFunc(models, func(m Model) bool { return m.Name == name }); i >= 0 {
		return models[i], true
	}
	plain, _, isVariant := strings.Cut(PlainName(name), ":")
	stem, _, _ := strings.Cut(plain, "-") // rules out most models at little cost
	i := slices.IndexFunc(models, func(m Model) bool {
		return strings.Contains(strings.ToLower(m.Name), stem) && PlainName(m.Name) == plain
	})
	if i < 0 {
		return Model{}, false
	}
	m := models[i]
	if isVariant {
		m.Price = Price{}
	}
	return m, true
}

// decoration matches what providers put round a model's name: its maker, Bedrock's region and version, and a date.
var decoration = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^.*/|^([a-z-]+\.)?(anthropic|openai)\.|(-20\d\d-?\d\d-?\d\d|-latest)?(-v1(:0)?)?$`)
})

// PlainName is the same for all the names that providers have for one model: claude-opus-4-6 for
// anthropic/claude-opus-4.6 and for us.anthropic.claude-opus-4-6-v1.
func PlainName(name string) string {
	return strings.ReplaceAll(decoration().ReplaceAllString(strings.ToLower(name), ""), ".", "-")
}
