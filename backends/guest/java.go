package guest

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"encoding/pem"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/berth/berth/backends/internal/envvar"
)

const (
	trustStoreOption = "-Djavax.net.ssl.trustStore"
	// storePassword is the one that every JDK's own store has. It guards nothing.
	storePassword = "changeit"
	// jksCertificate comes before the length of each certificate in a JKS store.
	jksCertificate = "\x00\x05X.509"
	// pkcs12Certificate is the identifier x509Certificate, which does the same in a PKCS #12 store.
	pkcs12Certificate = "\x06\x0a\x2a\x86\x48\x86\xf7\x0d\x01\x09\x16\x01"
)

// withTrustStore returns Java's options with a store of authorities. Java reads no PEM.
func withTrustStore(options, store string) string {
	if strings.Contains(options, trustStoreOption) {
		options += " " + trustStoreOption + "Type=JKS " + trustStoreOption + "Password=" + storePassword
	}
	if strings.ContainsAny(store, " '") {
		store = `"` + store + `"`
	}
	return strings.TrimSpace(options + " " + trustStoreOption + "=" + store)
}

// javaStore returns a store with the authorities that Java has trusted, and with those in added.
// The system's roots stand in for a store that cannot be read, or for a Java that is installed later.
func javaStore(env map[string]string, roots, added []byte) []byte {
	certificates := storedCertificates(readRegular(javaStores(env)...))
	if len(certificates) == 0 {
		certificates = pemCertificates(roots)
	}
	return encodeJKS(append(certificates, pemCertificates(added)...))
}

// javaStores returns the files that Java would try, in order.
func javaStores(env map[string]string) (stores []string) {
	for option := range strings.FieldsSeq(env["JAVA_TOOL_OPTIONS"]) {
		if store, ok := strings.CutPrefix(option, trustStoreOption+"="); ok {
			stores = []string{strings.Trim(store, `"'`)}
		}
	}
	homes := filepath.SplitList(env["JAVA_HOME"])
	if program := envvar.LookPath(filepath.SplitList(env["PATH"]), "java"); program != "" {
		program, _ = filepath.EvalSymlinks(program) // LookPath has just followed them
		homes = append(homes, filepath.Dir(filepath.Dir(program)))
	}
	for _, home := range homes {
		for _, name := range []string{"lib/security/jssecacerts", "lib/security/cacerts", "jre/lib/security/cacerts"} {
			stores = append(stores, filepath.Join(home, name))
		}
	}
	return stores
}

// storedCertificates finds the certificates in a JKS store, or in a PKCS #12 store without a password, as JDKs have since version 18.
func storedCertificates(store []byte) (certificates [][]byte) {
	// In both, a certificate begins a fixed number of bytes after its mark, with a tag and two bytes of length.
	const header = 4
	for mark, gap := range map[string]int{jksCertificate: 4, pkcs12Certificate: 8} {
		for _, after := range bytes.Split(store, []byte(mark))[1:] {
			if len(after) < gap+header || after[gap] != 0x30 || after[gap+1] != 0x82 {
				continue
			}
			if end := gap + header + int(binary.BigEndian.Uint16(after[gap+2:])); end <= len(after) {
				certificates = append(certificates, after[gap:end])
			}
		}
	}
	return certificates
}

func pemCertificates(text []byte) (certificates [][]byte) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			certificates = append(certificates, block.Bytes)
		}
	}
	return certificates
}

// encodeJKS writes the format that every version of Java reads without a password.
func encodeJKS(certificates [][]byte) []byte {
	const magic, version, trustedEntry, usualEntrySize = 0xfeedfeed, 2, 2, 1200
	order := binary.BigEndian
	store := make([]byte, 0, len(certificates)*usualEntrySize)
	store = order.AppendUint32(store, magic)
	store = order.AppendUint32(store, version)
	store = order.AppendUint32(store, uint32(len(certificates)))
	for i, certificate := range certificates {
		alias := strconv.Itoa(i)
		store = order.AppendUint32(store, trustedEntry)
		store = order.AppendUint16(store, uint16(len(alias)))
		store = append(store, alias...)
		store = order.AppendUint64(store, 0) // the date
		store = append(store, jksCertificate...)
		store = order.AppendUint32(store, uint32(len(certificate)))
		store = append(store, certificate...)
	}
	// The checksum covers the password in UTF-16, a fixed phrase, and the store.
	sum := sha1.New()
	for _, letter := range []byte(storePassword) {
		sum.Write([]byte{0, letter})
	}
	sum.Write([]byte("Mighty Aphrodite"))
	sum.Write(store)
	return sum.Sum(store)
}
