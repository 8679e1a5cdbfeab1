//go:build !guests

package backends

import "embed"

// built is empty, so guests are compiled when they are needed.
var built embed.FS
