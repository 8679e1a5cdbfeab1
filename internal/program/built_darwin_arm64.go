//go:build guests

package program

import "embed"

//go:embed built/*-darwin-arm64.gz
var built embed.FS
