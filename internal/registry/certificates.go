package registry

import (
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"path"

	"github.com/berth/berth/internal/userfile"
)

// certificateVariables each name a file of the authorities that some tools trust.
var certificateVariables = []string{
	"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO",
}

// Certificates returns the authorities that the user's variables name, as files
// to put into dir in a sandbox, with the variables that lead there. A mirror or
// a proxy of the user's may need them. A key in the same file stays behind.
func (u User) Certificates(dir string) (files map[string][]byte, env []string) {
	files, copies := map[string][]byte{}, map[string]string{}
	for _, name := range certificateVariables {
		original := u.env[name]
		if _, seen := copies[original]; !seen {
			copies[original] = ""
			if content := certificatesIn(original); len(content) > 0 {
				copies[original] = path.Join(dir, fmt.Sprintf("authorities-%.6x.pem", sha256.Sum256(content)))
				files[copies[original]] = content
			}
		}
		if copies[original] != "" {
			env = append(env, name+"="+copies[original])
		}
	}
	return files, env
}

func certificatesIn(file string) (content []byte) {
	const largest = 4 << 20
	text, _ := userfile.ReadFile(file, largest) // the tools on this machine cannot use it either
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			content = append(content, pem.EncodeToMemory(block)...)
		}
	}
	return content
}
