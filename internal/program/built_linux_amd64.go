//go:build guests

package program

import "embed"

//go:embed built/*-linux-amd64.gz
var built embed.FS
