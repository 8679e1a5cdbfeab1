package provider

import (
	"cmp"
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
	if err := cmp.Or(r.checkLogin(section, route), need(r.entries.Under("providers", t.block))); err != nil {
		return t, err
	}
	own, declared := r.settings.Providers[t.block]
	if declared && !own.Enabled {
		return t, hint.Errorf("the provider %s is switched off", t.block).Hint("berth config set providers.%s.enabled true", t.block)
	}
	t.named = vendorNamed(t.name)
	switch v := t.named; {
	case v == nil && !declared && route.BaseURL != "" && strings.HasPrefix(route.Provider, custom+":"):
		// Hermes Agent records the address beside the name, and that is enough.
	case v == nil && !declared:
		return t, r.unknownProvider(section, t.name)
	case v != nil && own.BaseURL != "" && !v.major && !v.selfHosted && !v.perAccount && !v.serves(own.BaseURL):
		t.name, t.named = t.block, nil // the user's own provider only shares a name with the vendor
	case v != nil:
		t.name = v.name
	}
	return t, r.findAddress(&t, route)
}

// findAddress sets a target's address, and the vendor that is there.
func (r *Resolver) findAddress(t *target, route Route) error {
	t.baseURL = cmp.Or(route.BaseURL, r.settings.Providers[t.block].BaseURL)
	vouched := false // the vendor's own variable names the address
	if v := t.named; v != nil {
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
	if v := t.named; v != nil && (vouched || v.serves(t.baseURL) || v.perAccount && t.host == nil) {
		t.host = v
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
	case v.name == custom && !strings.HasPrefix(strings.ToLower(route.Provider), custom):
		return llamaCppURL // for the aliases of custom
	}
	return v.baseURL
}

// providerBlock finds a provider under providers: by any spelling of its key, by the name that it gives itself, or,
// for custom, by its address. If there is no such block, it returns the name.
func (r *Resolver) providerBlock(route Route, name string) string {
	blocks := r.entries.NamesUnder("providers")
	for _, matches := range []func(block string, p Provider) bool{
		func(block string, _ Provider) bool { return block == route.Provider },
		func(block string, _ Provider) bool {
			return strings.EqualFold(providerOf(block, ""), name) && name != custom || block == name
		},
		func(block string, p Provider) bool { return Slug(block) == Slug(name) || Slug(p.Name) == Slug(name) },
		func(block string, p Provider) bool {
			return name == custom && (p.BaseURL == "" && providerOf(block, "") == custom || sameAddress(p.BaseURL, route.BaseURL) && p.BaseURL != "")
		},
		func(block string, _ Provider) bool {
			return route.BaseURL == "" && name == custom && providerOf(block, "") == custom
		},
	} {
		for _, block := range blocks {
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
