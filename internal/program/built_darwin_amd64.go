//go:build guests

package program

import "embed"

//go:embed built/*-darwin-amd64.gz
var built embed.FS
