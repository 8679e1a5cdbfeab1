package secret

import (
	"math/bits"
	"strings"
	"sync"
)

// A format is a kind of secret that shows by a fixed text.
type format struct {
	kind string
	// anchors are those texts, separated by bars. Each has at least three bytes.
	anchors string
	// find returns the secrets at an anchor, which is text[start:end], and the offset to go on from.
	find func(text string, start, end int) (found []Match, next int)
}

// formats may ask for less than a vendor's present length, since lengths change. There is room for 64.
var formats = []format{
	{"anthropic-key", "sk-ant-", token(word, 20)},
	{"openrouter-key", "sk-or-v1-", token(word, 20)},
	{"openai-key", "sk-proj-|sk-svcacct-|sk-admin-", token(word, 20)},
	{"api-key", "sk-", unbroken(20)}, // OpenAI's older form, which many have copied
	{"xai-key", "xai-", unbroken(40)},
	{"groq-key", "gsk_", token(alphanumeric, 40)},
	{"perplexity-key", "pplx-", token(alphanumeric, 40)},
	{"tavily-key", "tvly-", unbroken(20)},
	{"huggingface-token", "hf_|api_org_", token(alphanumeric, 30)},
	{"github-token", "ghp_|gho_|ghu_|ghs_|ghr_|github_pat_", token(alphanumeric|underscore, 30)},
	{"gitlab-token", "glpat-|gloas-|gldt-|glrt-|glcbt-|glptt-|glft-|glimt-|glagent-|glsoat-", token(dotted, 20)},
	{"aws-key-id", "AKIA|ASIA", exact(upper|digit, 16)},
	{"aws-secret-key", "secret_access_key|SECRET_ACCESS_KEY|ecretAccessKey|aws_session_token|AWS_SESSION_TOKEN", assigned(base64Text, 40)},
	{"azure-key", "AccountKey|SharedAccessKey", assigned(base64Text, 40)},
	{"google-key", "AIza", exact(word, 35)},
	{"google-token", "ya29.|GOCSPX-", token(dotted, 24)},
	{"slack-token", "xoxb-|xoxp-|xoxa-|xoxr-|xoxs-|xoxe-|xapp-", token(word, 20)},
	{"slack-webhook", "hooks.slack.com/", following(base64Text, 40)},
	{"stripe-key", "sk_live_|sk_test_|rk_live_|rk_test_|whsec_", token(alphanumeric, 16)},
	{"npm-token", "npm_", token(alphanumeric, 36)},
	{"npm-token", "_authToken", assigned(keyText, 20)},
	{"pypi-token", "pypi-Ag", token(word, 40)},
	{"rubygems-key", "rubygems_", token(hex, 48)},
	{"docker-token", "dckr_pat_", token(word, 24)},
	{"digitalocean-token", "dop_v1_|doo_v1_|dor_v1_", token(hex, 64)},
	{"shopify-token", "shpat_|shpca_|shppa_|shpss_", token(alphanumeric, 32)},
	{"sendgrid-key", "SG.", exact(dotted, 66)},
	{"vault-token", "hvs.|hvb.", unbroken(24)},
	{"age-key", "AGE-SECRET-KEY-1", token(upper|digit, 58)},
	{"jwt", "eyJ", webToken},
	{"bearer-token", "Bearer ", following(keyText, 20)},
	{"password", "://", urlPassword},
	{privateKeyKind, "PRIVATE KEY-----|PRIVATE KEY BLOCK-----", privateKey},
}

// anchorIndex gives, for each of an anchor's first three bytes, a bit for each format that has it there.
type anchorIndex struct {
	first, second, third [256]uint64
	anchors              [64][]string
}

var index = sync.OnceValue(func() *anchorIndex {
	x := new(anchorIndex)
	for i, f := range formats {
		x.anchors[i] = strings.Split(f.anchors, "|")
		for _, anchor := range x.anchors[i] {
			x.first[anchor[0]] |= 1 << i
			x.second[anchor[1]] |= 1 << i
			x.third[anchor[2]] |= 1 << i
		}
	}
	return x
})

// next returns the first offset from at where an anchor may begin, and the formats in question.
func (x *anchorIndex) next(text string, at int) (int, uint64) {
	var one, two uint64
	for i := at; i < len(text); i++ {
		c := text[i]
		if three := two & x.third[c]; three != 0 {
			return i - 2, three
		}
		one, two = x.first[c], one&x.second[c]
	}
	return len(text), 0
}

// findFormats passes over text once.
func findFormats(text string) (found []Match) {
	x := index()
	var resume [64]int // keeps a long run of one anchor from being read again and again
	for at, candidates := x.next(text, 0); candidates != 0; at, candidates = x.next(text, at+1) {
		for ; candidates != 0; candidates &= candidates - 1 {
			i := bits.TrailingZeros64(candidates)
			for _, anchor := range x.anchors[i] {
				if at < resume[i] || !strings.HasPrefix(text[at:], anchor) {
					continue
				}
				var matches []Match
				matches, resume[i] = formats[i].find(text, at, at+len(anchor))
				for _, match := range matches {
					match.Kind = formats[i].kind
					found = append(found, match)
				}
			}
		}
	}
	return found
}
