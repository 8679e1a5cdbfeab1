package registry

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/userfile"
)

// certificateVariables each name a file of the authorities that some tools trust.
var certificateVariables = []string{
	"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO",
}

// An authoritySource has certificates in a file, or in a setting's text.
type authoritySource struct {
	file, text string
	forNode    bool
}

// Authorities returns the certificates that the user's variables name. A mirror or a proxy of the user's may need them.
func (u User) Authorities() []backends.Authorities {
	var sources []authoritySource
	for _, name := range certificateVariables {
		sources = append(sources, authoritySource{file: u.env[name], forNode: name == "NODE_EXTRA_CA_CERTS"})
	}
	return readAuthorities(sources)
}

// Authorities returns the certificates that the settings files of npm, pip and cargo name.
func (f Found) Authorities() []backends.Authorities { return readAuthorities(f.authorities) }

// AuthoritiesBeyondSystem leaves out the system's own bundle, which a sandbox on this system has already.
func (f Found) AuthoritiesBeyondSystem() []backends.Authorities {
	sources := slices.Clone(f.authorities)
	for i, s := range sources {
		if backends.HasSystemRoots(s.file) {
			sources[i].file = ""
		}
	}
	return readAuthorities(sources)
}

// NPMHasOwnAuthorities reports whether npm's settings name authorities. Then npm trusts no others.
func (f Found) NPMHasOwnAuthorities() bool {
	return slices.ContainsFunc(f.authorities, func(s authoritySource) bool { return s.forNode && strings.TrimSpace(s.file+s.text) != "" })
}

// readAuthorities returns each set of certificates once. A key in the same file stays behind.
func readAuthorities(sources []authoritySource) (all []backends.Authorities) {
	const largest = 4 << 20
	files := map[string][]byte{"": nil}
	for _, s := range sources {
		if _, read := files[s.file]; !read {
			text, _ := userfile.ReadFile(s.file, largest) // the tools on this machine cannot use it either
			files[s.file] = certificatesIn(string(text))
		}
		content := slices.Concat(files[s.file], certificatesIn(s.text))
		if i := slices.IndexFunc(all, func(a backends.Authorities) bool { return bytes.Equal(a.PEM, content) }); i >= 0 {
			all[i].ForNode = all[i].ForNode || s.forNode
		} else if len(content) > 0 {
			all = append(all, backends.Authorities{PEM: content, ForNode: s.forNode})
		}
	}
	return all
}

// certificatesIn copies the blocks without decoding them, which would take milliseconds for a system's bundle.
func certificatesIn(text string) []byte {
	const begin, end = "-----BEGIN CERTIFICATE-----", "-----END CERTIFICATE-----"
	content := make([]byte, 0, len(text))
	for _, rest := range strings.Split(text, begin)[1:] {
		if block, _, ends := strings.Cut(rest, end); ends && !strings.Contains(block, "-") {
			content = fmt.Append(content, begin, block, end, "\n")
		}
	}
	return content
}
