package broker

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/berth/berth/policy/network"
)

const (
	// clockSkew is how far a sandbox's clock may be behind the host's.
	clockSkew = 48 * time.Hour
	// lifetime outlasts any turn, and is below what strict clients accept of a server's certificate.
	lifetime = 360 * 24 * time.Hour
	// maxCertificates bounds the memory that a sandbox can fill with the names below one wildcard.
	maxCertificates = 1000
)

// An authority signs the certificates with which the broker answers. Its key is only ever in this process's memory.
type authority struct {
	key         *ecdsa.PrivateKey
	certificate *x509.Certificate

	mu     sync.Mutex
	issued map[string]*tls.Certificate
}

func newAuthority() (*authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, fmt.Errorf("cannot make the broker's key: %w", err)
	}
	now := time.Now()
	template := &x509.Certificate{
		// The name is unique, since a Berth in a sandbox trusts two authorities, and OpenSSL finds them by name.
		Subject:   pkix.Name{CommonName: "Berth broker " + rand.Text()[:8]},
		NotBefore: now.Add(-clockSkew), NotAfter: now.Add(lifetime),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, fmt.Errorf("cannot make the broker's authority: %w", err)
	}
	certificate, err := x509.ParseCertificate(der)
	return &authority{key: key, certificate: certificate, issued: map[string]*tls.Certificate{}}, err
}

func (a *authority) pem() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.certificate.Raw})
}

// issue returns a server's certificate for a target's host.
func (a *authority) issue(target network.Target) (*tls.Certificate, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if certificate := a.issued[target.Host]; certificate != nil {
		return certificate, nil
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{Organization: []string{"Berth broker"}},
		NotBefore: a.certificate.NotBefore, NotAfter: a.certificate.NotAfter,
		BasicConstraintsValid: true, KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, name := range names(target) {
		if address := net.ParseIP(name); address != nil {
			template.IPAddresses = append(template.IPAddresses, address)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, a.certificate, key.Public(), a.key)
	if err != nil {
		return nil, err
	}
	if len(a.issued) == maxCertificates {
		clear(a.issued)
	}
	a.issued[target.Host] = &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
	return a.issued[target.Host], nil
}
