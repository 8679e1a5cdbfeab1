package sshdial

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/berth/berth/internal/hint"
)

// trust decides whether a host is the one that was meant.
type trust struct {
	*attempt
	// listed is the host's name in known_hosts.
	listed string
	// entries are for that name. portless are for the name without its port:
	// as in OpenSSH, they can vouch for a key, but not count against one.
	entries, portless []entry
	// settled is the key of the first exchange, which later ones must repeat.
	settled ssh.PublicKey
}

func newTrust(a *attempt) (*trust, error) {
	t := &trust{attempt: a, listed: cmp.Or(a.keyAlias, a.name)}
	files := slices.Concat(a.userFiles, a.globalFiles)
	var portlessErr error
	if a.keyAlias == "" && a.port != 22 {
		t.listed = fmt.Sprintf("[%s]:%d", a.name, a.port)
		t.portless, portlessErr = readKnownHosts(files, a.name)
	}
	entries, err := readKnownHosts(files, t.listed)
	revoked, revokedErr := readRevoked(a.revokedFiles)
	t.entries = slices.Concat(entries, revoked)
	if key := cmp.Or(a.published, a.hostKeys[t.listed]); key != nil {
		t.entries = append(t.entries, entry{key: key})
	}
	return t, cmp.Or(err, portlessErr, revokedErr)
}

func marked(marker string, entries ...[]entry) []entry {
	return slices.DeleteFunc(slices.Concat(entries...), func(e entry) bool { return e.marker != marker })
}

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }

func holds(entries []entry, key ssh.PublicKey) bool {
	return slices.ContainsFunc(entries, func(e entry) bool { return sameKey(e.key, key) })
}

// bare returns the key that a certificate is for, or any other key as it is.
func bare(key ssh.PublicKey) ssh.PublicKey {
	if cert, ok := key.(*ssh.Certificate); ok {
		return cert.Key
	}
	return key
}

// algorithms asks first for what can be checked, since a host with several
// keys shows only one.
func (t *trust) algorithms() []string {
	var plain []string
	for _, e := range marked("", t.entries, t.portless) {
		plain = append(plain, e.key.Type())
	}
	plain = append(plain, ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoRSA)
	var keys, certs []string
	for _, kind := range plain {
		names := []string{kind}
		if kind == ssh.KeyAlgoRSA {
			names = []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256}
		}
		for _, name := range names {
			if !slices.Contains(keys, name) {
				keys, certs = append(keys, name), append(certs, name+"-cert-v01@openssh.com")
			}
		}
	}
	if len(marked("cert-authority", t.entries, t.portless)) == 0 {
		certs = nil
	}
	supported := ssh.SupportedAlgorithms().HostKeys
	return slices.DeleteFunc(slices.Concat(certs, keys), func(name string) bool { return !slices.Contains(supported, name) })
}

// check is the [ssh.HostKeyCallback].
func (t *trust) check(_ string, _ net.Addr, key ssh.PublicKey) error {
	if t.settled != nil {
		if !sameKey(t.settled, bare(key)) {
			return errors.New("the host key changed during the connection")
		}
		return nil
	}
	if err := t.judge(key); err != nil {
		return refusal{err}
	}
	t.settled = bare(key)
	return nil
}

func (t *trust) judge(shown ssh.PublicKey) error {
	key := bare(shown)
	cert, isCert := shown.(*ssh.Certificate)
	for _, e := range marked("revoked", t.entries, t.portless) {
		if sameKey(bare(e.key), key) || isCert && sameKey(e.key, cert.SignatureKey) {
			return hint.Errorf("the key of %s, %s, is revoked by %s", t.title(), describe(key), e.place()).
				Hint("ask whoever runs the host for a new key")
		}
	}
	known := marked("", t.entries)
	// A certificate that fails leaves the key in it to be judged like any other.
	var remark string
	if isCert {
		err := t.checkCertificate(cert, len(known) == 0)
		if err == nil {
			return nil
		}
		remark = fmt.Sprintf(" (its certificate does not hold: %s)", strings.TrimPrefix(err.Error(), "ssh: "))
	}
	switch {
	case holds(known, key), len(known) == 0 && holds(marked("", t.portless), key):
		return nil
	case t.published != nil:
		return t.notPublished(key)
	case t.sets("nohostauthenticationforlocalhost") && t.isLoopback():
		return t.lacks("nohostauthenticationforlocalhost")
	case len(known) == 0 && t.handsOver && t.sets("verifyhostkeydns"):
		return t.lacks("verifyhostkeydns")
	case len(known) > 0:
		return t.changed(known, key)
	}
	return t.meet(key, remark)
}

// isLoopback reports whether the connection goes straight to this machine.
func (t *trust) isLoopback() bool {
	address, ok := t.wire.RemoteAddr().(*net.TCPAddr)
	return ok && address.IP.IsLoopback()
}

func (t *trust) checkCertificate(cert *ssh.Certificate, anyPort bool) error {
	authorities := marked("cert-authority", t.entries)
	if anyPort {
		authorities = marked("cert-authority", t.entries, t.portless)
	}
	switch {
	case cert.CertType != ssh.HostCert:
		return errors.New("it is a user's")
	case !holds(authorities, cert.SignatureKey):
		return errors.New("its authority is unknown")
	}
	return new(ssh.CertChecker).CheckCert(cmp.Or(t.keyAlias, t.name), cert)
}

func (t *trust) changed(known []entry, key ssh.PublicKey) error {
	old := known[max(0, slices.IndexFunc(known, func(e entry) bool { return e.key.Type() == key.Type() }))]
	problem := fmt.Sprintf("the key of %s has changed, so another machine may be posing as it: it shows %s", t.title(), describe(key))
	if old.file == "" {
		return hint.Errorf("%s, and earlier showed %s", problem, describe(old.key)).
			Hint("ask whoever runs the host whether its key was replaced")
	}
	return hint.Errorf("%s, but %s has %s", problem, old.place(), describe(old.key)).
		Hint("if you know that the key was replaced, run ssh-keygen -R '%s' -f '%s'", t.listed, old.file)
}

// meet decides about a host that is not known.
func (t *trust) meet(key ssh.PublicKey, remark string) error {
	problem := fmt.Sprintf("%s is not a known host; its key is %s%s", t.listed, describe(key), remark)
	switch {
	case t.strict == "yes":
		return hint.Errorf("%s", problem).
			Hint("StrictHostKeyChecking is yes, so check that fingerprint and add the key to known_hosts yourself")
	case t.strict == "ask" && t.asker == nil:
		return hint.Errorf("%s", problem).
			Hint("log in once with ssh and check that fingerprint, or set StrictHostKeyChecking accept-new for the host")
	case t.strict == "ask":
		answer, err := t.ask(problem+"\nTrust it from now on? (yes/no) ", false)
		if err != nil {
			return err
		}
		if answer = strings.TrimSpace(answer); answer != ssh.FingerprintSHA256(key) && !slices.Contains([]string{"yes", "y"}, strings.ToLower(answer)) {
			return fmt.Errorf("the key of %s, %s, was not accepted", t.title(), describe(key))
		}
	}
	t.hostKeys[t.listed] = key
	if len(t.userFiles) > 0 {
		_ = addKnownHost(t.userFiles[0], t.listed, t.hashNames, key) // a read-only home does not stop OpenSSH either
	}
	return nil
}

func describe(key ssh.PublicKey) string { return key.Type() + " " + ssh.FingerprintSHA256(key) }
