package main

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"strings"
	"time"
)

// mirror is where the packages of one Debian release come from.
type mirror struct {
	url   *url.URL
	suite string
}

// findMirror asks apt where this machine gets its own release from.
func findMirror(suite string) (mirror, error) {
	own, err := exec.Command("sh", "-c", `. /etc/os-release && printf %s "$VERSION_CODENAME"`).Output()
	if err != nil {
		return mirror{}, fmt.Errorf("cannot tell this machine's release: %w", err)
	}
	sources, err := exec.Command("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)",
		"Identifier: Packages", "Component: main", "Release: "+string(own)).Output()
	if err != nil {
		return mirror{}, fmt.Errorf("cannot read apt's sources: %w", err)
	}
	var found *url.URL
	for source := range strings.FieldsSeq(string(sources)) {
		// Other vendors name their suites after Debian's too, but hardly their folders.
		address, err := url.Parse(source)
		if err == nil && strings.HasPrefix(address.Scheme, "http") && (found == nil || !isDebian(found) && isDebian(address)) {
			found = address
		}
	}
	if found == nil {
		return mirror{}, fmt.Errorf("apt has no HTTP source for %s main\nhint: add a Debian mirror to its sources", own)
	}
	return mirror{found, cmp.Or(suite, string(own))}, nil
}

func isDebian(address *url.URL) bool { return strings.Trim(address.Path, "/") == "debian" }

// serve is an HTTP proxy that answers every request from the mirror, whatever
// host it names. It leads nowhere else.
func (m mirror) serve(listener net.Listener) *http.Server {
	proxy := &httputil.ReverseProxy{Rewrite: func(request *httputil.ProxyRequest) { request.SetURL(m.url) }}
	server := &http.Server{Handler: proxy, ReadHeaderTimeout: time.Minute}
	go server.Serve(listener) //nolint:errcheck // it always ends in an error, and the build shows an early one
	return server
}
