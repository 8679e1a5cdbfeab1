package broker

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// A Registry is a place that packages are downloaded from. All of its server is closed to uploads.
type Registry struct {
	Address
	Kind Kind
}

// A Kind says which requests beside GET and HEAD a registry's clients make without uploading anything.
type Kind int

// The kinds.
const (
	// Files needs only GET and HEAD.
	Files Kind = iota
	// NPM also answers audits.
	NPM
	// GitIndex is a git repository, as an index of cargo's may be.
	GitIndex
)

// queries has the paths, below a registry's own, to which its clients POST a question.
var queries = map[Kind][]string{
	NPM:      {"-/npm/v1/security/advisories/bulk", "-/npm/v1/security/audits", "-/npm/v1/security/audits/quick"},
	GitIndex: {"git-upload-pack"},
}

// isDownload reports whether the request only reads, and no server could take it for anything else.
func (r request) isDownload() bool {
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	return reads && r.ContentLength == 0 && !r.overridesMethod()
}

// overridesMethod finds X-HTTP-Method-Override, ?_method=PUT and their like.
func (r request) overridesMethod() bool {
	for name := range r.Header {
		if strings.Contains(strings.ToLower(name), "method") {
			return true
		}
	}
	for pair := range strings.FieldsFuncSeq(r.URL.RawQuery, func(c rune) bool { return c == '&' || c == ';' }) {
		escaped, _, _ := strings.Cut(pair, "=")
		name, err := url.QueryUnescape(escaped)
		if err != nil || strings.Contains(strings.ToLower(name), "method") {
			return true
		}
	}
	return false
}

// isQuery reports whether the request is an audit or a fetch of git's, which are POSTs that store nothing.
func (b *Broker) isQuery(req request, registries []Registry) bool {
	if req.Method != http.MethodPost || !req.plain || req.URL.RawQuery != "" || req.overridesMethod() {
		return false
	}
	for _, registry := range registries {
		if registry.answersAt(req.address) {
			return true
		}
	}
	// A code host may be a registry too.
	return covers(b.options.Listed, req.route.Target) && strings.HasSuffix(req.URL.EscapedPath(), "/git-upload-pack") &&
		req.Header.Get("Content-Type") == "application/x-git-upload-pack-request"
}

// answersAt reports whether an address is one of the registry's queries. A registry
// that is a whole server may have more registries in its folders, which a repository can name.
func (r Registry) answersAt(address Address) bool {
	if r.Scheme != address.Scheme || !sameServer(r.Target, address.Target) {
		return false
	}
	return slices.ContainsFunc(queries[r.Kind], func(query string) bool {
		endpoint := r.Join(strings.Split(query, "/")...).Path
		path := address.Path
		if len(r.Path) == 0 {
			path = path[max(len(path)-len(endpoint), 0):]
		}
		return slices.Equal(endpoint, path)
	})
}
