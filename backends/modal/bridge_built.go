//go:build guests

package modal

import "embed"

// built holds the bridge that `make build` has compiled, named by its system.
//
//go:embed built
var built embed.FS
