package guest

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"

	"github.com/berth/berth/backends/internal/envvar"
	"github.com/berth/berth/backends/internal/wire"
)

// cargoHeading marks the settings that the guest has written, and may replace.
const cargoHeading = "# Berth writes this file at each start, from the user's own cargo settings. To keep a change, remove this line.\n"

// configureCargo leads a confined sandbox's cargo to the user's mirror, unless it has settings of its own.
// If that fails, cargo goes to crates.io, which is allowed too.
func configureCargo(options wire.Start) {
	home := cmp.Or(envvar.Get(options.Env, "CARGO_HOME"), filepath.Join(envvar.Get(options.Env, "HOME"), ".cargo"))
	if !options.Confined || !filepath.IsAbs(home) {
		return
	}
	file := filepath.Join(home, "config.toml")
	wanted := []byte(cargoHeading + options.Ports.CargoConfig)
	if _, err := os.Lstat(file); err == nil {
		if present := readRegular(file); bytes.Equal(present, wanted) || !bytes.HasPrefix(present, []byte(cargoHeading)) {
			return
		}
		_ = os.Remove(file)
	}
	if options.Ports.CargoConfig != "" && os.MkdirAll(home, 0o755) == nil {
		_ = os.WriteFile(file, wanted, 0o644)
	}
}
