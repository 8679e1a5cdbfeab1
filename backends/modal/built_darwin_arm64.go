//go:build guests

package modal

import "embed"

//go:embed built/darwin-arm64.gz
var built embed.FS
