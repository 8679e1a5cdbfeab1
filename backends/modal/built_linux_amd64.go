//go:build guests

package modal

import "embed"

//go:embed built/linux-amd64.gz
var built embed.FS
