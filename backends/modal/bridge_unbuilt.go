//go:build !guests

package modal

import "embed"

// built is empty, so the bridge is compiled when it is needed.
var built embed.FS
