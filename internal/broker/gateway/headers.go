package gateway

import (
	"net/http"
	"slices"
	"strings"

	"github.com/berth/berth/internal/broker"
)

var (
	// ownHeaders describe one connection or one encoding of a body, and not the message.
	ownHeaders = strings.Fields(`connection keep-alive te trailer transfer-encoding upgrade http2-settings expect alt-svc
		content-length content-encoding content-md5 content-digest accept-encoding range if-range location`)
	// steeringWords are words in the names of the headers that carry a credential, or choose an account, a project or a route.
	steeringWords = strings.Fields(`authorization authenticate auth key apikey token secret cookie
		account organization org project workspace tenant team customer profile
		proxy forwarded host url uri endpoint method provider deployment region mcp websocket`)
	// proxyPrefixes begin the headers by which proxies in front of models take orders.
	proxyPrefixes = strings.Fields(`x-litellm- x-pass- x-portkey- helicone- cf-aig- x-bf- x-amz- x-amzn- x-goog- x-envoy- ai-gateway-`)
)

// passedHeader returns the part of a request's or a reply's header that passes the gateway.
func passedHeader(header http.Header) http.Header {
	passed := http.Header{}
	for name, values := range header {
		if !isDropped(name) {
			passed[name] = values
		}
	}
	for _, list := range header.Values("Connection") {
		for name := range strings.SplitSeq(list, ",") {
			passed.Del(strings.TrimSpace(name))
		}
	}
	return passed
}

func isDropped(name string) bool {
	name = strings.ReplaceAll(strings.ToLower(name), "_", "-")
	return slices.Contains(ownHeaders, name) || broker.Reroutes(name) || hasWord(name, steeringWords) ||
		slices.ContainsFunc(proxyPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// hasWord reports whether one of the words is a whole run of letters in a name, in either case.
func hasWord(name string, words []string) bool {
	parts := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r < 'a' || r > 'z' })
	return slices.ContainsFunc(parts, func(part string) bool { return slices.Contains(words, part) })
}
