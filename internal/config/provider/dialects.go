package provider

import (
	"cmp"
	"crypto/rand"
	"net"
	"slices"
	"strings"

	"github.com/berth/berth/internal/config/provider/catalogue"
)

// A format is the wire format in which a vendor serves the models whose plain names have one of the prefixes.
type format struct {
	apiMode  string
	prefixes []string
}

// formatFor returns the wire format that the vendor demands for a model, or "".
func (v *vendor) formatFor(model string) string {
	for _, f := range v.formats {
		if slices.ContainsFunc(f.prefixes, func(prefix string) bool { return strings.HasPrefix(catalogue.PlainName(model), prefix) }) {
			return f.apiMode
		}
	}
	return ""
}

// cloudFormats are those of Azure and Bedrock, which serve each maker's models in the maker's format.
var cloudFormats = []format{
	{anthropicMessages, words{"claude-"}},
	{openAIResponses, words{"gpt-5", "gpt-6", "codex", "o1", "o3", "o4"}},
}

// openCodeFormats returns the formats of one of OpenCode's relays, which differ in one family that gets Messages.
func openCodeFormats(family string) []format {
	return []format{
		{anthropicMessages, words{family, "qwen"}},
		{openAIResponses, words{"gpt-", "grok-", "muse-spark"}},
		{chatCompletions, words{""}},
	}
}

// adaptToOpenCode names the conversation, which keeps it on one server with its cache. It also puts back the /v1
// that Hermes Agent cuts from the address when it records a model on Messages.
func adaptToOpenCode(e *Endpoint) {
	e.addHeader("X-Opencode-Session", rand.Text())
	if path := pathOf(e.BaseURL); path == "/zen" || path == "/zen/go" {
		e.BaseURL = withPath(e.BaseURL, path+"/v1")
	}
}

const kimiCodeHost = "api.kimi.com"

// adaptToKimi sends a key of the Kimi Code plan to that plan's own host, which speaks Messages.
func adaptToKimi(e *Endpoint) {
	if strings.HasPrefix(e.APIKey, "sk-kimi-") && hostOf(e.BaseURL) == "api.moonshot.ai" {
		e.BaseURL = "https://" + kimiCodeHost + "/coding"
	}
	if hostOf(e.BaseURL) == kimiCodeHost && pathOf(e.BaseURL) == "/coding" {
		e.APIMode = anthropicMessages
	}
}

// adaptToAzure completes the address of a resource as the portal shows it, and gives the key in Azure's headers.
func adaptToAzure(e *Endpoint) {
	if pathOf(e.BaseURL) == "" {
		e.BaseURL = withPath(e.BaseURL, cloudPath(e.APIMode))
	}
	if e.APIMode != anthropicMessages && e.APIKey != "" {
		e.addHeader("Api-Key", e.APIKey)
	}
}

// adaptToBedrock completes the address of a region, and gives the key only as a bearer token.
func adaptToBedrock(e *Endpoint) {
	if pathOf(e.BaseURL) == "" {
		e.BaseURL = withPath(e.BaseURL, cloudPath(e.APIMode))
	}
	e.addHeader("X-Api-Key", "")
}

func cloudPath(apiMode string) string {
	if apiMode == anthropicMessages {
		return "/anthropic"
	}
	return "/openai/v1"
}

// bedrockAddress returns the address of Bedrock in the user's region.
func (r *Resolver) bedrockAddress() string {
	variable, _ := r.env.FirstVariable("AWS_REGION", "AWS_DEFAULT_REGION")
	return "https://bedrock-runtime." + cmp.Or(r.settings.Bedrock.Region, variable.Text, "us-east-1") + ".amazonaws.com"
}

// ollamaAddress returns where OLLAMA_HOST says that Ollama listens, or "". That variable may lack a scheme and a port.
func (r *Resolver) ollamaAddress() string {
	variable, isSet := r.env.FirstVariable("OLLAMA_HOST")
	address := strings.TrimRight(variable.Text, "/")
	if !isSet {
		return ""
	}
	if strings.Contains(address, "://") {
		return address + "/v1"
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = strings.Trim(address, "[]"), "11434"
	}
	return "http://" + net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port) + "/v1"
}
