package engine

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/berth/berth/internal/hint"
)

func tlsConfig(address Address) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: address.SkipVerify}
	if address.Certs == "" {
		return config, nil
	}
	if err := errors.Join(addAuthority(config, address.Certs), addIdentity(config, address.Certs)); err != nil {
		return nil, hint.Errorf("cannot use the TLS files in %s: %w", address.Certs, err).
			Hint("ca.pem, cert.pem and key.pem must be readable PEM files, the key without a passphrase")
	}
	return config, nil
}

// addAuthority makes ca.pem, where there is one, the only authority.
func addAuthority(config *tls.Config, folder string) error {
	pem, err := os.ReadFile(filepath.Join(folder, "ca.pem"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	config.RootCAs = x509.NewCertPool()
	if !config.RootCAs.AppendCertsFromPEM(pem) {
		return errors.New("ca.pem holds no certificate")
	}
	return nil
}

func addIdentity(config *tls.Config, folder string) error {
	cert, key := filepath.Join(folder, "cert.pem"), filepath.Join(folder, "key.pem")
	if !exists(cert) || !exists(key) {
		return nil
	}
	pair, err := tls.LoadX509KeyPair(cert, key)
	config.Certificates = []tls.Certificate{pair}
	return err
}
