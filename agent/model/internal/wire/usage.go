package wire

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/berth/berth/agent/model"
)

// OpenAIUsage reads the usage object of one of OpenAI's formats, given that format's names for its two counts.
func OpenAIUsage(usage gjson.Result, input, output string) model.Usage {
	count := func(path string) int { return int(usage.Get(path).Int()) }
	u := model.Usage{
		Input:       count(input),
		Output:      count(output),
		Cached:      cmp.Or(count(input+"_details.cached_tokens"), count("prompt_cache_hit_tokens"), count("cache_read_input_tokens")),
		CacheWrites: cmp.Or(count(input+"_details.cache_write_tokens"), count("cache_creation_input_tokens")),
		Cost:        cost(usage),
	}
	// The total shows what a provider counts apart. That is reasoning at xAI and Gemini, and the cache at some gateways.
	switch apart := believed(count("total_tokens")) - u.Input - u.Output; {
	case apart <= 0 || believed(u.Input) == 0:
	case apart == u.Cached+u.CacheWrites, apart == u.CacheWrites:
		u.Input += apart
	default:
		u.Output += apart
	}
	return u
}

// cost returns the dollars that a usage object reports, as OpenRouter's does, or nil.
func cost(usage gjson.Result) *float64 {
	dollars := usage.Get("cost")
	if dollars.Type != gjson.Number || dollars.Num < 0 || dollars.Num > 1e9 {
		return nil
	}
	// With the user's own key for the upstream provider, cost is only OpenRouter's fee.
	if upstream := usage.Get("cost_details.upstream_inference_cost").Num; usage.Get("is_byok").Bool() && upstream > 0 && upstream < 1e9 {
		return new(dollars.Num + upstream)
	}
	return new(dollars.Num)
}

// usage returns what the reply to one of the client's own requests has used.
func (c *Client) usage(d *Draft, sent sentRequest) model.Usage {
	u := d.used(sent.tokensIn())
	if c.CacheTTL == "1h" && c.IsClaude() {
		u.HourWrites = u.CacheWrites
	}
	return u
}

// used returns what a draft has used, with estimates for the figures that the endpoint did not give.
// tokensIn is the estimate for its request.
func (d *Draft) used(tokensIn int) model.Usage {
	u := d.Usage
	if believed(u.Input) == 0 {
		u.Input = tokensIn
	}
	// A stream that has not ended has at most the count that it began with.
	if believed(u.Output) == 0 || !d.Finished && !d.Done {
		u.Output = max(believed(u.Output), model.EstimateTokens(d.size))
	}
	u.Cached = min(max(u.Cached, 0), u.Input)
	u.CacheWrites = min(max(u.CacheWrites, 0), u.Input-u.Cached)
	u.HourWrites = min(max(u.HourWrites, 0), u.CacheWrites)
	return u
}

// believed returns zero for a count that cannot be meant, and would wreck every sum.
func believed(tokens int) int {
	if tokens < 0 || tokens >= mostTokens {
		return 0
	}
	return tokens
}
