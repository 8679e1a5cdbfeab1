package provider

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/internal/config/provider/catalogue"
)

// lookUp returns what the catalogue knows of a model at a target. Listed says that the facts are the vendor's own.
//
// A server that the user runs has its own limits and no price. But the models of a few makers are served by nobody
// else, so any other server is a gateway to their maker, and the maker's list price is the best figure at hand.
func (t target) lookUp(model string) (facts catalogue.Model, listed bool) {
	v := t.vendor()
	if v != nil && v.selfHosted && v.name != custom {
		return facts, false
	}
	if v != nil {
		if facts, listed = v.models.Find(model); listed {
			return facts, true
		}
	}
	if m := maker(model); m != nil && m.name != "deepseek" {
		if facts, found := m.models.Find(model); found {
			return facts, false
		}
	}
	if !isLocal(t.baseURL) || v != nil && !v.selfHosted {
		facts, _ = vendorNamed(openRouter).models.Find(model)
		facts.Price = catalogue.Price{}
	}
	return facts, false
}

// LookUp returns what the catalogue knows of any model at the endpoint.
func (e Endpoint) LookUp(model string) catalogue.Model {
	facts, _ := e.target.lookUp(model)
	return facts
}

// efforts are the levels of reasoning, from low to high.
var efforts = []string{"minimal", "low", "medium", "high", "xhigh", "max"}

// Effort returns the reasoning effort to send: the level nearest to the user's among those that the vendor lists for
// the model. It is empty for a model that does not reason. OpenRouter and the Messages format find the level themselves.
func (e Endpoint) Effort() string {
	wanted := slices.Index(efforts, e.ReasoningEffort)
	switch {
	case !e.Listed || wanted < 0 || e.APIMode == anthropicMessages || e.target.isOpenRouter():
		return e.ReasoningEffort
	case !e.Facts.Reasons:
		return ""
	}
	for distance := range efforts {
		for _, i := range []int{wanted + distance, wanted - distance} {
			if i >= 0 && i < len(efforts) && slices.Contains(e.Facts.Efforts, efforts[i]) {
				return efforts[i]
			}
		}
	}
	return e.ReasoningEffort
}

// ReplyLimit returns the limit on one reply to send, or 0 for the format's own. Messages demands a limit, and
// has a fitting one only for Claude.
func (e Endpoint) ReplyLimit() int {
	const enough = 32_000
	if e.APIMode != anthropicMessages || strings.Contains(strings.ToLower(e.Model), "claude") {
		return e.MaxTokens
	}
	return cmp.Or(e.MaxTokens, min(e.Facts.Output, enough))
}

// MayReportCost is false for an endpoint that is known to count only tokens.
func (e Endpoint) MayReportCost() bool {
	v := e.target.vendor()
	if e.APIMode == anthropicMessages {
		return false
	}
	return v == nil || !v.major && !v.selfHosted || slices.Contains([]string{openRouter, "nous", custom}, v.name)
}
