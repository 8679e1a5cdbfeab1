//go:build guests

package backends

import "embed"

// built holds the guests that `make build` has compiled, named by system.
//
//go:embed built
var built embed.FS
