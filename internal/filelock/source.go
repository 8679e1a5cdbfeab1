package filelock

import "embed"

// Source is this package's own, for builds that compile the sandbox's guest on first use.
//
//go:embed *.go
var Source embed.FS
