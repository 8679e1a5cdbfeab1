//go:build guests

package modal

import "embed"

//go:embed built/linux-arm64
var built embed.FS
