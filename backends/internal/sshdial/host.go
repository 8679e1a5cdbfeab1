package sshdial

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/berth/berth/internal/hint"
)

// OpenSSH waits without limit by default. A session that nobody watches must not.
const (
	defaultTimeout       = 20 * time.Second
	defaultAliveInterval = 10 * time.Second
)

// host is all that is needed to log in to one machine.
type host struct {
	*local
	name, user string
	port       int
	isJump     bool
	secretUser bool

	// The way there. At most one of jumps and proxyCommand is set.
	network      string
	jumps        []destination
	proxyCommand string
	// A zero timeout or aliveInterval is none.
	timeout, aliveInterval time.Duration
	aliveCount             int

	// How the host is recognised. New keys go to the first of userFiles.
	keyAlias, strict                     string
	userFiles, globalFiles, revokedFiles []string
	hashNames                            bool
	published                            ssh.PublicKey

	// How the user is. key, if set, is the first of identities.
	methods                  []string
	key, agent               string
	identities, certificates []string
	identitiesOnly, batch    bool
	passwordPrompts          int

	// systemLines holds the lines that turn one of the systemKeywords on.
	systemLines map[string]line
}

func (h *host) address() string { return net.JoinHostPort(h.name, strconv.Itoa(h.port)) }

func (h *host) String() string {
	if h.secretUser {
		return h.address()
	}
	return h.user + "@" + h.address()
}

// title names the host in an error.
func (h *host) title() string {
	if h.isJump {
		return "the jump host " + h.String()
	}
	return h.String()
}

// resolve works out a host. If it is routed, its own way there does not count.
func (r *resolver) resolve(d destination, routed bool) (*host, error) {
	c, err := readConfig(r, d)
	if err != nil {
		return nil, err
	}
	h := &host{
		local: r.local, name: c.hostName(), user: c.remoteUser(), port: c.remotePort(),
		network:       map[string]string{"any": "tcp", "inet": "tcp4", "inet6": "tcp6"}[c.choice("addressfamily", "any", "inet", "inet6")],
		timeout:       value(c, "connecttimeout", defaultTimeout, parseTime),
		aliveInterval: value(c, "serveraliveinterval", defaultAliveInterval, parseTime),
		aliveCount:    max(1, c.count("serveralivecountmax", 3)),
	}
	if !routed {
		c.fillProxy(h)
	}
	c.refuseSearch(h.name, routed || h.proxyCommand != "" || h.jumps != nil)
	c.fillSystemKeywords(h)
	c.fillTrust(h, r.knownHosts)
	c.fillLogin(h)
	if h.user == "" {
		return nil, hint.Errorf("no SSH user is named, and this account has no name").Hint("set terminal.ssh_user")
	}
	return h, c.err
}

func (c *config) fillProxy(h *host) {
	if len(c.lines["proxy"]) == 0 || strings.EqualFold(c.lines["proxy"][0].words[0], "none") {
		return
	}
	l := c.lines["proxy"][0]
	if l.keyword == "proxycommand" {
		var err error
		h.proxyCommand, err = c.expand(l.text, forShell)
		c.fail(l, err)
		return
	}
	for text := range strings.SplitSeq(c.word("proxy"), ",") {
		text, err := c.expand(text, forName)
		c.fail(l, err)
		jump, err := parseDestination(text)
		c.fail(l, err)
		h.jumps = append(h.jumps, jump)
	}
}

// refuseSearch fails where OpenSSH would look for the name in other domains.
// Taken as it is, the name could be that of another machine.
func (c *config) refuseSearch(name string, proxied bool) {
	mode, domains := c.canonicalizes(), c.lines["canonicaldomains"]
	if mode == "no" || mode == "yes" && proxied || len(domains) == 0 || strings.EqualFold(domains[0].words[0], "none") {
		return
	}
	if !isAddress(name) && !strings.HasSuffix(name, ".") && strings.Count(name, ".") <= c.count("canonicalizemaxdots", 1) {
		c.fail(domains[0], unsupported{"CanonicalDomains"})
	}
}

func (c *config) fillTrust(h *host, knownHosts string) {
	h.keyAlias, h.hashNames = c.keyAlias(), c.flag("hashknownhosts")
	h.strict = c.choice("stricthostkeychecking", "ask", "yes", "accept-new", "no", "off")
	h.revokedFiles = c.paths("revokedhostkeys")
	if knownHosts != "" {
		h.userFiles = []string{knownHosts}
		return
	}
	h.userFiles = c.paths("userknownhostsfile", c.inHome("known_hosts", "known_hosts2")...)
	h.globalFiles = c.paths("globalknownhostsfile", systemFolder+"/ssh_known_hosts", systemFolder+"/ssh_known_hosts2")
}

func (c *config) fillLogin(h *host) {
	if h.key = c.key; h.key != "" {
		h.identities = append([]string{h.key}, c.paths("identityfile")...)
	} else {
		h.identities = c.paths("identityfile", c.inHome("id_rsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk")...)
	}
	h.certificates = c.paths("certificatefile")
	h.identitiesOnly, h.batch = c.flag("identitiesonly"), c.flag("batchmode")
	h.agent = value(c, "identityagent", c.getenv("SSH_AUTH_SOCK"), c.agentSocket)
	h.passwordPrompts = c.count("numberofpasswordprompts", 3)

	allowed := map[string]bool{
		"publickey":            c.choice("pubkeyauthentication", "yes", "no", "unbound", "host-bound") != "no",
		"keyboard-interactive": c.choice("kbdinteractiveauthentication", "yes", "no") == "yes",
		"password":             c.choice("passwordauthentication", "yes", "no") == "yes",
	}
	preferred := cmp.Or(c.word("preferredauthentications"), "publickey,keyboard-interactive,password")
	h.methods = slices.DeleteFunc(strings.Split(preferred, ","), func(method string) bool { return !allowed[method] })
}

func (c *config) agentSocket(word string) (string, error) {
	switch {
	case word == "none":
		return "", nil
	case word == "SSH_AUTH_SOCK":
		return c.getenv(word), nil
	case strings.HasPrefix(word, "$") && !strings.HasPrefix(word, "${"):
		return c.getenv(word[1:]), nil
	}
	return c.expandPath(word)
}
