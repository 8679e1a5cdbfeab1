package secret_test

import (
	"math/rand/v2"
	"strings"

	"github.com/berth/berth/policy/secret"
)

// Keys are made up at run time, so that no scanner takes this source for a leak.
const (
	digits  = "0123456789"
	capital = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	hex     = digits + "abcdef"
	letters = digits + capital + "abcdefghijklmnopqrstuvwxyz"
	urlSafe = letters + "-_"
	base64s = letters + "+/"
)

type faker struct{ *rand.Rand }

func newFaker(seed uint64) faker { return faker{rand.New(rand.NewPCG(seed, 1))} }

func (f faker) text(alphabet string, n int) string {
	text := make([]byte, n)
	for i := range text {
		text[i] = alphabet[f.IntN(len(alphabet))]
	}
	return string(text)
}

type fake struct{ kind, before, key string }

func (f faker) keys() []fake {
	return []fake{
		{"anthropic-key", "", "sk-ant-api03-" + f.text(urlSafe, 93) + "AA"},
		{"openrouter-key", "", "sk-or-v1-" + f.text(hex, 64)},
		{"openai-key", "", "sk-proj-" + f.text(urlSafe, 156)},
		{"api-key", "", "sk-" + f.text(letters, 48)},
		{"api-key", "", "sk-" + f.text(hex, 32)},
		{"xai-key", "", "xai-" + f.text(letters, 80)},
		{"groq-key", "", "gsk_" + f.text(letters, 52)},
		{"perplexity-key", "", "pplx-" + f.text(letters, 48)},
		{"tavily-key", "", "tvly-dev-" + f.text(letters, 32)},
		{"huggingface-token", "", "hf_" + f.text(letters[10:], 34)},
		{"github-token", "", "ghp_" + f.text(letters, 36)},
		{"github-token", "", "github_pat_" + f.text(letters, 22) + "_" + f.text(letters, 59)},
		{"gitlab-token", "", "glpat-" + f.text(urlSafe, 20)},
		{"gitlab-token", "", "glrt-" + f.text(urlSafe, 30) + ".01." + f.text(hex, 9)},
		{"aws-key-id", "", "AKIA" + f.text(capital+"234567", 16)},
		{"aws-secret-key", "aws_secret_access_key = ", f.text(base64s, 38) + "a1"},
		{"aws-secret-key", `"SecretAccessKey": "`, f.text(base64s, 38) + "a1"},
		{"azure-key", "AccountKey=", f.text(base64s, 86) + "=="},
		{"google-key", "", "AIza" + f.text(urlSafe, 35)},
		{"google-token", "", "ya29." + f.text(urlSafe, 120)},
		{"slack-token", "", "xoxb-" + f.text(digits, 12) + "-" + f.text(digits, 13) + "-" + f.text(letters, 24)},
		{"slack-webhook", "https://hooks.slack.com/", "services/T" + f.text(digits, 8) + "/B" + f.text(digits, 10) + "/" + f.text(letters, 24)},
		{"stripe-key", "", "sk_live_" + f.text(letters, 24)},
		{"npm-token", "", "npm_" + f.text(letters, 36)},
		{"npm-token", ":_authToken=", f.text(hex, 34) + "a1"},
		{"pypi-token", "", "pypi-Ag" + f.text(urlSafe, 150)},
		{"rubygems-key", "", "rubygems_" + f.text(hex, 48)},
		{"docker-token", "", "dckr_pat_" + f.text(urlSafe, 27)},
		{"digitalocean-token", "", "dop_v1_" + f.text(hex, 64)},
		{"shopify-token", "", "shpat_" + f.text(hex, 32)},
		{"sendgrid-key", "", "SG." + f.text(urlSafe, 22) + "." + f.text(urlSafe, 43)},
		{"vault-token", "", "hvs." + f.text(letters, 90)},
		{"age-key", "", "AGE-SECRET-KEY-1" + f.text(capital+digits, 58)},
		{"jwt", "", "eyJ" + f.text(urlSafe, 33) + ".eyJ" + f.text(urlSafe, 70) + "." + f.text(urlSafe, 43)},
		{"bearer-token", "Authorization: Bearer ", f.text(letters, 38) + "a1"},
	}
}

// pem returns the lines of a block with that label.
func (f faker) pem(label string) []string {
	lines := []string{"-----BEGIN " + label + "-----"}
	for range 6 {
		lines = append(lines, f.text(base64s, 64))
	}
	return append(lines, f.text(letters, 10)+"==", "-----END "+label+"-----")
}

var private = strings.ToUpper("private key")

func newMasker(values ...string) *secret.Masker {
	var known []secret.Value
	for _, value := range values {
		known = append(known, secret.Value{Name: "MY_TOKEN", Text: value})
	}
	return secret.New(known, func() []byte { return []byte("salt") })
}
