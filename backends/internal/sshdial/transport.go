package sshdial

import (
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/internal/hint"
)

// The values of [Options.Transport].
const (
	// Auto is Builtin, unless the host needs what only System has.
	Auto = "auto"
	// Builtin is golang.org/x/crypto/ssh, with the configuration as this package reads it.
	Builtin = "builtin"
	// System is the ssh on PATH.
	System = "system"
)

// unsupported is the error for a keyword, a token or a key that the builtin
// transport lacks. It makes Auto hand over to the system's ssh.
type unsupported struct{ what string }

func (u unsupported) Error() string { return "the builtin transport lacks " + u.what }

func isUnsupported(err error) bool { return errors.As(err, new(unsupported)) }

// systemKeywords matter for logging in, and only the system's ssh follows them. The values are their usual spellings.
var systemKeywords = map[string]string{
	"bindaddress": "BindAddress", "bindinterface": "BindInterface", "canonicalizepermittedcnames": "CanonicalizePermittedCNAMEs",
	"controlpath": "ControlPath", "gssapiauthentication": "GSSAPIAuthentication", "hostbasedauthentication": "HostbasedAuthentication",
	"knownhostscommand": "KnownHostsCommand", "nohostauthenticationforlocalhost": "NoHostAuthenticationForLocalhost",
	"pkcs11provider": "PKCS11Provider", "proxyusefdpass": "ProxyUseFdpass", "refuseconnection": "RefuseConnection",
	"usekeychain": "UseKeychain", "verifyhostkeydns": "VerifyHostKeyDNS",
}

// fillSystemKeywords fails for a keyword without which a login could reach or trust
// the wrong host or account. The others add ways in, and count only once a login needs them.
func (c *config) fillSystemKeywords(h *host) {
	h.systemLines = map[string]line{}
	for keyword := range systemKeywords {
		if lines := c.lines[keyword]; len(lines) > 0 && !slices.Contains([]string{"no", "false", "none"}, strings.ToLower(lines[0].words[0])) {
			h.systemLines[keyword] = lines[0]
		}
	}
	required := []string{"bindaddress", "bindinterface", "knownhostscommand", "refuseconnection"}
	if h.proxyCommand != "" {
		required = append(required, "proxyusefdpass")
	}
	if c.canonicalizes() != "no" {
		required = append(required, "canonicalizepermittedcnames")
	}
	for _, keyword := range required {
		if h.sets(keyword) {
			c.fail(h.systemLines[keyword], unsupported{systemKeywords[keyword]})
		}
	}
	if user := c.word("user"); c.destination.user == "" && containsAny(user, []string{"%", "${"}) {
		c.fail(c.lines["user"][0], unsupported{"User " + user})
	}
}

// sets reports whether the configuration turns one of the systemKeywords on.
func (h *host) sets(keyword string) bool { return h.systemLines[keyword].keyword != "" }

// lacks returns the [unsupported] error for a keyword that the configuration sets.
func (h *host) lacks(keyword string) error {
	l := h.systemLines[keyword]
	return l.blame(unsupported{systemKeywords[keyword]})
}

// findSSH returns the path of the system's ssh, or "".
func findSSH(l *local) string {
	for _, folder := range filepath.SplitList(l.getenv("PATH")) {
		// A relative folder would be in the repository.
		if path, err := exec.LookPath(filepath.Join(folder, "ssh")); err == nil && filepath.IsAbs(folder) {
			return path
		}
	}
	return ""
}

// handOver leaves all later logins to the system's ssh, if err says that they
// need it. Otherwise it returns err, with the cure if there is one.
func (s *state) handOver(err error) error {
	if !isUnsupported(err) {
		return err
	}
	if s.system == nil {
		return hint.For(err).Hint("%s", s.cure)
	}
	s.systemReason = hint.Cause(err)
	return nil
}
