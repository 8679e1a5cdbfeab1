//go:build !guests || !((linux || darwin) && (amd64 || arm64))

package modal

import "embed"

// built is empty, so the bridge is compiled when it is needed. In a build from
// `make` it has the bridge for that system alone, since each is large.
var built embed.FS
