package change

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
	"strconv"
)

// Hash is the function that names content. The names are those that the
// repository gives its objects, so a folder can be compared with a commit
// without moving any file.
type Hash string

// The hash functions.
const (
	SHA1   Hash = "sha1"
	SHA256 Hash = "sha256"
)

// New returns a hash that is ready for size bytes of an object of that kind.
func (h Hash) New(kind string, size int64) hash.Hash {
	digest := sha1.New()
	if h == SHA256 {
		digest = sha256.New()
	}
	digest.Write([]byte(kind + " " + strconv.FormatInt(size, 10) + "\x00"))
	return digest
}

// Sum returns the name of a file's content.
func (h Hash) Sum(content io.Reader, size int64) (string, error) {
	digest := h.New("blob", size)
	err := Copy(digest, io.LimitReader(content, size))
	return hex.EncodeToString(digest.Sum(nil)), err
}
