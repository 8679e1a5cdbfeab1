//go:build guests

package modal

import "embed"

//go:embed built/linux-arm64.gz
var built embed.FS
