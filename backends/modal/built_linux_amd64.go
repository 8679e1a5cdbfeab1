//go:build guests

package modal

import "embed"

//go:embed built/linux-amd64
var built embed.FS
