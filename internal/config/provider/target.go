package provider

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/internal/config/setting"
	"github.com/berth/berth/internal/hint"
)

// A target is the provider that a route leads to.
type target struct {
	// section holds the route, and block is the provider's name under providers.
	section, block string
	name, baseURL  string
	// named is the vendor of that name, and host the vendor at that address. Either may be nil.
	named, host *vendor
	// atMain says that the address is the main model's, so that the headers and fields under model apply.
	atMain bool
	// elsewhere says that the block was written for another address, so that only its timeouts apply.
	elsewhere bool
}

// vendor returns the vendor that serves the target, or nil.
func (t target) vendor() *vendor { return cmp.Or(t.host, t.named) }

// provider returns what the settings say of a target under providers.
func (r *Resolver) provider(t target) Provider {
	if t.elsewhere {
		return Provider{}
	}
	return r.settings.Providers[t.block]
}

// findTarget works out which provider a route means, and where that provider is.
func (r *Resolver) findTarget(section string, route Route) (target, error) {
	t := target{section: section, name: providerOf(route.Provider, route.BaseURL), atMain: section == "model"}
	if t.name == auto {
		v := r.vendorWithKey(route)
		if v == nil {
			return t, r.noProvider(section, route)
		}
		t.name = v.name
	}
	t.block = r.providerBlock(route, t.name)
	own, declared := r.settings.Providers[t.block]
	t.named = vendorNamed(t.name)
	if t.named != nil && own.BaseURL != "" && t.name != custom && !isReserved(t.block) && !t.named.serves(own.BaseURL) {
		t.name, t.named = t.block, nil // the user's own provider only shares a name with the vendor
	} else if t.named != nil {
		t.name = t.named.name
	}
	if err := cmp.Or(r.checkLogin(section, route), need(r.blockEntries(t.block))); err != nil {
		return t, err
	}
	// Hermes Agent records the address beside custom:NAME, and that is enough.
	recorded := route.BaseURL != "" && strings.HasPrefix(route.Provider, custom+":")
	switch {
	case declared && !own.Enabled:
		return t, hint.Errorf("the provider %s is switched off", t.block).Hint("berth config set providers.%s.enabled true", t.block)
	case t.named == nil && !declared && !recorded:
		return t, r.unknownProvider(section, t.name)
	}
	// A block with a name is one of Hermes Agent's, which never lets a route take it to another server.
	t.elsewhere = own.Name != "" && own.BaseURL != "" && route.BaseURL != "" && serverOf(route.BaseURL) != serverOf(own.BaseURL)
	return t, r.findAddress(&t, route)
}

// blockEntries returns the entries of a block under providers, apart from those for single models.
func (r *Resolver) blockEntries(block string) []*setting.Entry {
	return slices.DeleteFunc(r.entries.Under("providers", block), func(e *setting.Entry) bool { return e.Path[2] == "models" })
}

// findAddress sets a target's address, and the vendor that is there.
func (r *Resolver) findAddress(t *target, route Route) error {
	t.baseURL = cmp.Or(route.BaseURL, r.settings.Providers[t.block].BaseURL)
	vouched := false // the vendor's own variable names the address
	if v := t.named; v != nil {
		if err := need(r.entries.Under(bedrock)); err != nil && v.name == bedrock {
			return err
		}
		variable, _ := r.env.FirstVariable(v.urlVariables...)
		if _, valid := setting.URL.Parse(variable.Text); !valid && variable.Text != "" && t.baseURL == "" {
			return hint.Errorf("%s is not an address", variable.Origin).Hint("use %s", setting.URL.Want)
		}
		t.baseURL = cmp.Or(t.baseURL, variable.Text, r.usualAddress(v, route))
		vouched = sameAddress(t.baseURL, variable.Text)
	}
	if t.baseURL == "" {
		section, example := t.section, "http://HOST:PORT/v1"
		if t.named == nil {
			section = "providers." + t.block
		} else if t.named.perAccount {
			example = "https://RESOURCE.openai.azure.com"
		}
		return hint.Errorf("the provider %s has no address", t.name).Hint("%s", howToSet(section, "base_url", example))
	}
	t.host = vendorAt(t.baseURL)
	if v := t.named; v != nil {
		ownAccount := v.perAccount && t.host == nil // such as a private endpoint, which the user has named beside the vendor
		if vouched || ownAccount || v.serves(t.baseURL) {
			t.host = v
		}
	}
	// Hermes Agent records the address of Gemini's own API, which Berth does not speak.
	if t.host != nil && t.host.baseURL == strings.TrimSuffix(t.baseURL, "/")+"/openai" {
		t.baseURL = t.host.baseURL
	}
	return nil
}

// usualAddress returns where a vendor is if the user does not say, or "".
func (r *Resolver) usualAddress(v *vendor, route Route) string {
	switch {
	case v.name == bedrock:
		return r.bedrockAddress()
	case v.name == ollama:
		return cmp.Or(r.ollamaAddress(), v.baseURL)
	case strings.EqualFold(route.Provider, "llamacpp"): // an alias of custom
		return llamaCppURL
	}
	return v.baseURL
}

// providerBlock returns the key of a provider's block under providers, or else the provider's name. It tries, in
// turn: the key as the route has it; the provider's other spellings; for a provider of the user's own, the name that
// a block gives itself; and for custom, the block at the route's address.
func (r *Resolver) providerBlock(route Route, name string) string {
	isUsersOwn := strings.HasPrefix(route.Provider, custom+":") || vendorNamed(name) == nil
	for _, matches := range []func(block string, p Provider) bool{
		func(block string, _ Provider) bool { return block == strings.TrimPrefix(route.Provider, custom+":") },
		func(block string, p Provider) bool {
			return strings.EqualFold(block, name) || providerOf(block, "") == name && (p.BaseURL == "" || isReserved(block))
		},
		func(block string, p Provider) bool {
			return isUsersOwn && (Slug(block) == Slug(name) || Slug(p.Name) == Slug(name))
		},
		func(_ string, p Provider) bool {
			return name == custom && p.BaseURL != "" && sameAddress(p.BaseURL, route.BaseURL)
		},
	} {
		for _, block := range r.entries.NamesUnder("providers") {
			if matches(block, r.settings.Providers[block]) {
				return block
			}
		}
	}
	return name
}

// Slug returns the form in which Hermes Agent refers to a provider that the user has named.
func Slug(name string) string { return strings.Join(strings.Fields(strings.ToLower(name)), "-") }

// apiMode returns the wire format of a route. Hermes Agent records the format of whichever model was chosen last,
// so a vendor's format for this model beats the one in Hermes's file.
func (r *Resolver) apiMode(t target, route Route) string {
	chosen := cmp.Or(route.APIMode, r.provider(t).APIMode)
	path := strings.TrimSuffix(pathOf(t.baseURL), "/v1")
	recorded := r.entries["model.api_mode"]
	isRecorded := t.atMain && recorded != nil && recorded.Source == setting.HermesFile && recorded.Value == chosen
	demanded := ""
	if t.named != nil && !strings.Contains(path, "/deployments/") { // one of Azure's older addresses
		demanded = t.named.formatFor(route.Model)
	}
	switch {
	case chosen != "" && (!isRecorded || demanded == ""):
		return chosen
	case strings.HasSuffix(path, "/anthropic"):
		return anthropicMessages // where vendors offer that format beside their own
	case t.named != nil:
		return cmp.Or(demanded, t.named.apiMode, chatCompletions)
	case t.host != nil:
		return cmp.Or(t.host.apiMode, chatCompletions)
	}
	return chatCompletions
}

// AddressVariables returns the variables that may choose an endpoint's address.
func AddressVariables() []string {
	names := []string{"AWS_REGION", "AWS_DEFAULT_REGION", "OLLAMA_HOST"}
	for _, v := range vendors() {
		names = append(names, v.urlVariables...)
	}
	return names
}
