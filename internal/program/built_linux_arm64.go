//go:build guests

package program

import "embed"

//go:embed built/*-linux-arm64.gz
var built embed.FS
