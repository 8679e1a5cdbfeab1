//go:build guests

package modal

import "embed"

//go:embed built/darwin-arm64
var built embed.FS
