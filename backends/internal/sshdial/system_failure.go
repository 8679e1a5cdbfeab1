package sshdial

import (
	"strings"

	"github.com/berth/berth/internal/hint"
)

// wordsLimit is how many bytes of ssh's messages an error quotes.
const wordsLimit = 2 << 10

// refusals are the messages of ssh after which another try is of no use, with their cures.
var refusals = []struct{ message, cure string }{
	{"HOST IDENTIFICATION HAS CHANGED", "if you know that the key was replaced, remove the old key with ssh-keygen -R"},
	{"REVOKED HOST KEY", "ask whoever runs the host for a new key"},
	{"Host key verification failed", "log in once with ssh and check the fingerprint, or set StrictHostKeyChecking accept-new for the host"},
	{"Too many authentication failures", "name the right key in terminal.ssh_key, and set IdentitiesOnly yes"},
	{"Permission denied (", "check the user's name and the key; a run that nobody attends needs an agent, a key without a passphrase or a running ControlMaster"},
	{"administratively prohibited", "see AllowTcpForwarding and PermitOpen in the jump host's sshd_config"},
	{"Unable to negotiate", "allow one of the host's algorithms in the SSH configuration"},
	{"not found", "install the program, or correct the command in the SSH configuration"},
}

// outages are the messages of ssh after which another try may succeed.
var outages = []string{
	"connect to host", "Connection closed", "Connection reset", "timed out", "Broken pipe", "_exchange_identification", "banner exchange",
	"Network is", "No route to host", "Temporary failure in name resolution", "did not pass back a connection",
}

func containsAny(text string, parts []string) bool {
	for _, part := range parts {
		if strings.Contains(text, part) {
			return true
		}
	}
	return false
}

// failure returns the error for an ssh that has ended without logging in. log
// is what ssh itself has said. words adds what its jump hosts and commands have.
func (s *system) failure(name, log, words string, reachedBefore bool) error {
	cause := hint.Errorf("cannot log in to %s with %s: %s", name, s.program, words)
	for _, r := range refusals {
		if strings.Contains(words, r.message) {
			return cause.Hint("%s", r.cure)
		}
	}
	// A name that has worked is no typing mistake.
	if containsAny(log, outages) || reachedBefore && strings.Contains(log, "Could not resolve") {
		return unreachable{cause.Hint("check that the host is up, and its name and port")}
	}
	return cause.Hint("see whether `ssh %s true` works", s.target.alias)
}

// tidy returns a program's messages in a form to end an error with.
func tidy(text string) string { return strings.TrimSpace(printable(text)) }
