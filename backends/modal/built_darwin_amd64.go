//go:build guests

package modal

import "embed"

//go:embed built/darwin-amd64.gz
var built embed.FS
