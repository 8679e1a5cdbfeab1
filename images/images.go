// Package images holds the definition of the default sandbox image, and builds it.
package images

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
)

// DefaultBase is what the image is built on unless Options.Base says otherwise.
const DefaultBase = "debian:trixie-slim"

// Public is the image for backends that can only pull one. It is Docker's
// official one for Node, with bash, git, curl, a C toolchain and Python.
const Public = "docker.io/library/node:22-bookworm"

//go:embed Dockerfile
var dockerfile []byte

// Name returns the image's name and tag. The tag changes with the definition
// and not with the base, so that sessions use an image built on any base.
func Name() string {
	sum := sha256.Sum256(dockerfile)
	return fmt.Sprintf("berth-sandbox:%x", sum[:6])
}
