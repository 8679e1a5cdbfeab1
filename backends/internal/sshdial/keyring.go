package sshdial

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// keyring is the keys of one login.
type keyring struct {
	*login
	// queue is what has not been offered yet.
	queue []offer
	// offered names the keys that were. problems says why others were of no
	// use, and locked lists those that lacked only their passphrase.
	offered, problems, locked []string
	// unsupportedKey is set once a key has turned up that only the system's ssh can use.
	unsupportedKey error
}

// offer is a key or certificate to show, and the means to sign for it.
type offer struct {
	name string
	// public is nil for an old kind of file, until it is unlocked.
	public ssh.PublicKey
	// Either signer, which is the agent's, or file is set.
	signer ssh.Signer
	file   *identity
}

// newKeyring orders the keys as OpenSSH does: certificates that were named,
// named keys that the agent has, its other keys, then files. Only the key from
// the settings goes further ahead, so that a full agent cannot use up its tries.
func newKeyring(l *login) *keyring {
	k := &keyring{login: l}
	held := k.agentKeys()
	var first, inAgent, inFiles []offer
	for _, path := range l.identities {
		file, err := readIdentity(path, l.unlocked[path])
		if err != nil {
			k.problem(err)
			continue
		}
		switch o := (offer{name: path, public: file.public, signer: signerFor(held, file.public), file: file}); {
		case path == l.key && (o.signer != nil || file.signer != nil):
			first = append(first, k.withCertificate(o)...)
		case o.signer != nil:
			inAgent = append(inAgent, k.withCertificate(o)...)
		default:
			inFiles = append(inFiles, k.withCertificate(o)...)
		}
	}
	if l.identitiesOnly {
		held = nil
	}
	keys := slices.Concat(first, inAgent, held, inFiles)
	for _, o := range slices.Concat(k.certified(l.certificates, keys), keys) {
		if o.public == nil || !slices.ContainsFunc(k.queue, func(q offer) bool { return q.public != nil && sameKey(q.public, o.public) }) {
			k.queue = append(k.queue, o)
		}
	}
	return k
}

// agentKeys lists what the agent holds. The connection to it ends with the attempt.
func (k *keyring) agentKeys() (held []offer) {
	if k.agent == "" {
		return nil
	}
	conn, err := new(net.Dialer).DialContext(k.ctx, "unix", k.agent)
	var signers []ssh.Signer
	if err == nil {
		context.AfterFunc(k.ctx, func() { _ = conn.Close() })
		signers, err = agent.NewClient(conn).Signers()
	}
	if err != nil {
		k.problem(fmt.Errorf("the agent at %s does not answer (%v)", k.agent, plainCause(err))) //nolint:errorlint // a missing socket is worth a mention, unlike a missing key
	}
	for _, signer := range signers {
		// The agent's own type for a key does not tell certificates apart.
		if public, err := ssh.ParsePublicKey(signer.PublicKey().Marshal()); err == nil {
			held = append(held, offer{name: "the agent's " + ssh.FingerprintSHA256(bare(public)), public: public, signer: signer})
		}
	}
	return held
}

func signerFor(held []offer, key ssh.PublicKey) ssh.Signer {
	for _, o := range held {
		if key != nil && sameKey(bare(o.public), bare(key)) {
			return o.signer
		}
	}
	return nil
}

// withCertificate puts the certificate that lies beside a key ahead of it.
func (k *keyring) withCertificate(o offer) []offer {
	if len(k.certificates) > 0 {
		return []offer{o}
	}
	return append(k.certified([]string{strings.TrimSuffix(o.name, ".pub") + "-cert.pub"}, []offer{o}), o)
}

// certified pairs each certificate with its key.
func (k *keyring) certified(paths []string, keys []offer) (offers []offer) {
	for _, path := range paths {
		cert, err := readPublicKey(path)
		if err != nil {
			k.problem(err)
			continue
		}
		i := slices.IndexFunc(keys, func(o offer) bool { return o.public != nil && sameKey(bare(o.public), bare(cert)) })
		if i < 0 {
			k.problem(fmt.Errorf("no key goes with %s", path))
			continue
		}
		offers = append(offers, offer{name: path, public: cert, signer: keys[i].signer, file: keys[i].file})
	}
	return offers
}

// next returns the next key to try, or nil.
func (k *keyring) next() ssh.AuthMethod {
	for len(k.queue) > 0 && k.aborted == nil {
		o := k.queue[0]
		k.queue = k.queue[1:]
		if o.public == nil {
			signer, err := k.unlock(o.file)
			if err != nil {
				k.problem(err)
				continue
			}
			o.public = signer.PublicKey()
		}
		k.offered = append(k.offered, o.name)
		return ssh.PublicKeys(lazySigner{o, k})
	}
	return nil
}

// problem notes what is wrong with a key. Most of the usual files do not exist, which is not.
func (k *keyring) problem(err error) {
	if isUnsupported(err) {
		k.unsupportedKey = err
		return
	}
	if !errors.Is(err, fs.ErrNotExist) && !slices.Contains(k.problems, err.Error()) {
		k.problems = append(k.problems, err.Error())
	}
}

func (k *keyring) report() []string {
	if len(k.offered) == 0 {
		return append([]string{"there was no key to offer"}, k.problems...)
	}
	return append([]string{"offered " + strings.Join(k.offered, ", ")}, k.problems...)
}

// lazySigner gets at a private key only once the server has said that it would do.
type lazySigner struct {
	offer
	keyring *keyring
}

func (s lazySigner) PublicKey() ssh.PublicKey { return s.public }

func (s lazySigner) Sign(random io.Reader, data []byte) (*ssh.Signature, error) {
	return s.SignWithAlgorithm(random, data, "")
}

func (s lazySigner) SignWithAlgorithm(random io.Reader, data []byte, algorithm string) (signature *ssh.Signature, err error) {
	signer := s.signer
	if signer == nil {
		if signer, err = s.keyring.unlock(s.file); err != nil {
			s.keyring.problem(err)
			return nil, err
		}
	}
	// An agent may wait for a touch or a click.
	defer s.keyring.clock.pause()()
	if choosy, ok := signer.(ssh.AlgorithmSigner); ok {
		signature, err = choosy.SignWithAlgorithm(random, data, algorithm)
	} else {
		signature, err = signer.Sign(random, data)
	}
	if err != nil {
		s.keyring.problem(fmt.Errorf("%s did not sign: %w", s.name, err))
	}
	return signature, err
}
