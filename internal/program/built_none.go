//go:build !guests || !((linux || darwin) && (amd64 || arm64))

package program

import "embed"

// built is empty, so the programs for this machine are compiled when they are needed.
// In a build from `make` it has those for that system alone, since each is large.
var built embed.FS
