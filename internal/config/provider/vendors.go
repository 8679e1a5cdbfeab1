package provider

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// The wire formats, by the names that api_mode has for them.
const (
	chatCompletions   = "chat_completions"
	anthropicMessages = "anthropic_messages"
	openAIResponses   = "codex_responses"
)

const (
	auto   = "auto"
	custom = "custom"
)

// A vendor is a provider that Berth knows by name.
type vendor struct {
	name, baseURL, apiMode string
	aliases                []string
	// keyVariables are tried in order. Their values go to baseURL's host alone.
	keyVariables []string
	// slug comes before the vendor's models at an aggregator, and family
	// starts their names.
	slug, family string
	// example is a model to suggest.
	example string
	// selfHosted says that the user runs the server, wherever that may be.
	selfHosted bool
}

// vendors is in the order in which auto looks for keys.
var vendors = []*vendor{
	{
		name: "openrouter", baseURL: "https://openrouter.ai/api/v1", apiMode: chatCompletions,
		keyVariables: []string{"OPENROUTER_API_KEY"}, example: "anthropic/claude-opus-4.6",
	},
	{
		name: "anthropic", aliases: []string{"claude"}, baseURL: "https://api.anthropic.com", apiMode: anthropicMessages,
		keyVariables: []string{"ANTHROPIC_API_KEY"}, slug: "anthropic/", family: "claude-", example: "claude-opus-4-6",
	},
	{
		name: "openai", aliases: []string{"openai-api"}, baseURL: "https://api.openai.com/v1", apiMode: openAIResponses,
		keyVariables: []string{"OPENAI_API_KEY"}, slug: "openai/", family: "gpt-", example: "gpt-5.4",
	},
	{
		name: "gemini", aliases: []string{"google"}, baseURL: "https://generativelanguage.googleapis.com/v1beta/openai", apiMode: chatCompletions,
		keyVariables: []string{"GOOGLE_API_KEY", "GEMINI_API_KEY"}, slug: "google/", family: "gemini-", example: "gemini-3-flash-preview",
	},
	{
		name: "nous", aliases: []string{"nous-api"}, baseURL: "https://inference-api.nousresearch.com/v1", apiMode: chatCompletions,
		keyVariables: []string{"NOUS_API_KEY"}, example: "anthropic/claude-opus-4.6",
	},
	{
		name: "deepseek", baseURL: "https://api.deepseek.com/v1", apiMode: chatCompletions,
		keyVariables: []string{"DEEPSEEK_API_KEY"}, slug: "deepseek/", family: "deepseek-", example: "deepseek-v4-pro",
	},
	{
		name: "xai", aliases: []string{"x-ai", "grok"}, baseURL: "https://api.x.ai/v1", apiMode: openAIResponses,
		keyVariables: []string{"XAI_API_KEY"}, slug: "x-ai/", family: "grok-", example: "grok-4.5",
	},
	{
		name: "lmstudio", aliases: []string{"lm-studio"}, baseURL: "http://127.0.0.1:1234/v1", apiMode: chatCompletions,
		keyVariables: []string{"LM_API_KEY"}, selfHosted: true,
	},
	{name: "ollama", baseURL: "http://127.0.0.1:11434/v1", apiMode: chatCompletions, selfHosted: true},
	{name: "vllm", baseURL: "http://127.0.0.1:8000/v1", apiMode: chatCompletions, selfHosted: true},
	{name: custom, aliases: []string{"llamacpp"}, apiMode: chatCompletions, selfHosted: true},
}

// firstVendor returns the first vendor that matches, or nil.
func firstVendor(matches func(*vendor) bool) *vendor {
	if i := slices.IndexFunc(vendors, matches); i >= 0 {
		return vendors[i]
	}
	return nil
}

func vendorNamed(name string) *vendor {
	name = strings.ToLower(name)
	return firstVendor(func(v *vendor) bool { return v.name == name || slices.Contains(v.aliases, name) })
}

// IsKnown reports whether Berth knows a provider by this name.
func IsKnown(name string) bool { return vendorNamed(name) != nil }

// Names returns the names of the providers that Berth knows.
func Names() []string {
	all := make([]string, len(vendors))
	for i, v := range vendors {
		all[i] = v.name
	}
	return all
}

// vendorAt returns the vendor whose host an address names, or nil.
func vendorAt(baseURL string) *vendor {
	host := hostOf(baseURL)
	return firstVendor(func(v *vendor) bool { return !v.selfHosted && hostOf(v.baseURL) == host })
}

// providerOf returns one name for all the ways to say a provider. It is
// "auto" when only the keys present can tell.
func providerOf(name, baseURL string) string {
	if v := vendorNamed(name); v != nil {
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

// ownName turns an aggregator's name for one of the vendor's models into the
// vendor's. Anthropic writes versions with dashes.
func (v *vendor) ownName(model string) string {
	model = strings.TrimPrefix(model, v.slug)
	if v.name == "anthropic" && strings.HasPrefix(model, v.family) {
		return strings.ReplaceAll(model, ".", "-")
	}
	return model
}

// maker returns the vendor whose model this is, under either name, or nil.
func maker(model string) *vendor {
	return firstVendor(func(v *vendor) bool {
		return v.slug != "" && (strings.HasPrefix(model, v.slug) || strings.HasPrefix(model, v.family))
	})
}

func hostOf(baseURL string) string {
	u, err := url.Parse(baseURL)
	if err != nil {
		return ""
	}
	return strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
}

// isLocal reports whether an address is on this machine or a private network.
func isLocal(baseURL string) bool {
	host := hostOf(baseURL)
	if ip, err := netip.ParseAddr(host); err == nil {
		ip = ip.Unmap()
		carrierGrade := netip.MustParsePrefix("100.64.0.0/10") // as in Tailscale
		return ip.IsLoopback() || ip.IsPrivate() || ip.IsLinkLocalUnicast() || ip.IsUnspecified() || carrierGrade.Contains(ip)
	}
	dot := strings.LastIndexByte(host, '.')
	return dot < 0 || slices.Contains([]string{".localhost", ".local", ".internal"}, host[dot:])
}
