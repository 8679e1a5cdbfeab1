package wire

import (
	"io/fs"
	"os"
)

// Trust says whom a sandbox's programs must trust, beside those whom they trust already.
type Trust struct {
	Authorities []Authorities `json:",omitempty"`
	// Variables are to name the file with all authorities, as the usual ones do.
	Variables []string `json:",omitempty"`
}

// Authorities are certificates.
type Authorities struct {
	PEM []byte
	// ForNode has Node trust them too. Node reads such certificates at each start, so it gets no more than it needs.
	ForNode bool
}

// Started is the result of [Start].
type Started struct {
	// LacksRoots asks for the host's [SystemRoots]. Programs that are led to a file with the authorities
	// of [Trust] alone would no longer trust the roots that they bring along, or that are installed later.
	LacksRoots bool `json:",omitempty"`
}

// systemBundles are where Debian, Fedora, SUSE, Alpine and macOS keep their roots.
var systemBundles = []string{
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
	"/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem",
}

func systemBundle() (name string, info fs.FileInfo) {
	for _, name := range systemBundles {
		if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			return name, info
		}
	}
	return "", nil
}

// LacksSystemRoots reports whether this system has no bundle of authorities.
func LacksSystemRoots() bool {
	name, _ := systemBundle()
	return name == ""
}

// SystemRoots returns, in PEM, the authorities that this system trusts, or nothing.
func SystemRoots() []byte {
	name, _ := systemBundle()
	roots, _ := os.ReadFile(name) // what cannot be read is trusted by no program
	return roots
}

// HasSystemRoots reports whether a file is the one that [SystemRoots] reads. Many settings name that file, and each copy slows the start.
func HasSystemRoots(file string) bool {
	info, err := os.Stat(file)
	if err != nil {
		return false
	}
	_, bundle := systemBundle()
	return os.SameFile(info, bundle)
}
