package lab

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"path/filepath"
	"time"
)

// dockerTLSAddress is in the engine's own network.
const dockerTLSAddress = "127.0.0.1:2376"

// writeCertificates makes an authority, and from it the folders server and client.
func (d *Docker) writeCertificates() error {
	authority := &x509.Certificate{Subject: pkix.Name{CommonName: filepath.Base(d.Folder)}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	authorityKey, authorityPEM, err := certify(authority, authority, nil)
	if err != nil {
		return err
	}
	for name, use := range map[string]x509.ExtKeyUsage{"server": x509.ExtKeyUsageServerAuth, "client": x509.ExtKeyUsageClientAuth} {
		leaf := &x509.Certificate{Subject: pkix.Name{CommonName: name}, ExtKeyUsage: []x509.ExtKeyUsage{use}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
		key, cert, err := certify(leaf, authority, authorityKey)
		if err != nil {
			return err
		}
		der, err := x509.MarshalECPrivateKey(key)
		keyPEM := pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der})
		if err := errors.Join(err, d.write(name+"/ca.pem", authorityPEM), d.write(name+"/cert.pem", cert), d.write(name+"/key.pem", keyPEM)); err != nil {
			return err
		}
	}
	d.Certs = filepath.Join(d.Folder, "client")
	return nil
}

// certify returns a new key and its certificate, self-signed if signer is nil.
func certify(subject, issuer *x509.Certificate, signer *ecdsa.PrivateKey) (*ecdsa.PrivateKey, []byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	if signer == nil {
		signer = key
	}
	subject.NotBefore, subject.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(0, 0, 7)
	der, err := x509.CreateCertificate(rand.Reader, subject, issuer, key.Public(), signer)
	return key, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), err
}

// exposeTLS passes the bytes of a port on this machine's loopback to the daemon's listener.
func (d *Docker) exposeTLS() error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	d.TLSHost, d.closers = "tcp://"+listener.Addr().String(), append(d.closers, listener)
	go func() {
		for {
			outer, err := listener.Accept()
			if err != nil {
				return
			}
			go d.passTLS(outer)
		}
	}()
	return nil
}

func (d *Docker) passTLS(outer net.Conn) {
	defer outer.Close()
	inner, err := d.Dial(dockerTLSAddress)
	if err != nil {
		return
	}
	defer inner.Close()
	go func() {
		_, _ = io.Copy(inner, outer) // a failure is an end of input like another
		_ = inner.(*net.TCPConn).CloseWrite()
	}()
	_, _ = io.Copy(outer, inner)
}
