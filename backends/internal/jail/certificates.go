package jail

import (
	"os"
	"path/filepath"
	"strings"
)

// certificateFolders are where systems keep their trusted certificates, or links to them.
var certificateFolders = []string{"/etc/ssl", "/etc/ssl/certs", "/etc/pki/tls", "/etc/pki/tls/certs"}

// generatedCertificates is where openSUSE keeps them. Java's own folder links there too.
const generatedCertificates = "/var/lib/ca-certificates"

// showCertificates shows the trusted certificates that lie outside the system's folders.
func (v view) showCertificates() {
	for _, name := range certificateVariables {
		v.showTool(filepath.Clean(v.host.env[name])) // which passes over a path that is not absolute
	}
	v.showPublic(generatedCertificates)
	for _, dir := range certificateFolders {
		realDir := resolve(dir)
		for _, name := range linksIn(dir) {
			target, _ := os.Readlink(filepath.Join(dir, name)) // a link that has gone leads nowhere
			if !filepath.IsAbs(target) {
				target = filepath.Join(realDir, target)
			}
			if within(filepath.Clean(target), "/var/lib") {
				v.showPublic(filepath.Join(dir, name), target)
			}
		}
	}
}

// showPublic shows the last of some names for one file or folder, if every user may read it and no name is that of a private key.
func (v view) showPublic(names ...string) {
	path := filepath.Clean(names[len(names)-1])
	if info, err := os.Stat(path); err != nil || !openToAll(info.Mode()) {
		return
	}
	for _, name := range names {
		if containsAny(strings.ToLower(filepath.Base(name)), []string{"private", "privkey", ".key", "key.pem"}) {
			return
		}
	}
	v.showTool(path)
}
