package backends

import (
	"debug/elf"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/berth/berth/backends/internal/depot"
	"github.com/berth/berth/internal/filelock"
)

// A Bundle is a folder of programs on this machine, which a sandbox gets read-only.
// Key names its content: it matches [a-z0-9.-]+, and differs whenever the content does.
type Bundle struct{ Key, Dir string }

// BundleMarker is the file that the copy of a bundle on another machine has once it is whole.
const BundleMarker = depot.Marker

// Loader returns the path of the dynamic loader that the programs in the bundle's folder bin need, or nothing if they need none.
func (b Bundle) Loader() string {
	entries, _ := os.ReadDir(filepath.Join(b.Dir, "bin")) // a bundle need not have that folder
	for _, entry := range entries {
		if loader := loaderOf(filepath.Join(b.Dir, "bin", entry.Name())); loader != "" {
			return loader
		}
	}
	return ""
}

func loaderOf(path string) string {
	program, err := elf.Open(path)
	if err != nil {
		return ""
	}
	defer program.Close()
	for _, segment := range program.Progs {
		if segment.Type == elf.PT_INTERP {
			name, _ := io.ReadAll(io.LimitReader(segment.Open(), 4096)) // a damaged program fails when it is run
			return strings.TrimRight(string(name), "\x00")
		}
	}
	return ""
}

// Bundler is optional for a [Backend].
type Bundler interface {
	// AddBundle is called after Plan and before the first Connect. It is quick:
	// anything slow, such as an upload, happens in Connect, with Progress.
	AddBundle(Bundle) (pathInSandbox string, err error)
}

// Bundles are the bundles of one sandbox. Each folder has a shared lock until Close,
// so whoever removes a folder can tell that a session uses it.
type Bundles struct {
	All   []Bundle
	locks []*os.File
}

// Add checks a bundle and locks its folder. Adding a bundle twice does nothing.
func (b *Bundles) Add(bundle Bundle) error {
	if !depot.IsKey(bundle.Key) {
		return fmt.Errorf("%q is not a bundle's key", bundle.Key)
	}
	for _, added := range b.All {
		if added.Key == bundle.Key {
			return nil
		}
	}
	folder, err := os.Open(bundle.Dir)
	if err != nil {
		return err
	}
	// An error means a file system without locks.
	if locked, err := filelock.Try(folder, filelock.Shared); !locked && err == nil {
		_ = folder.Close() // nothing was written
		return fmt.Errorf("%s is being removed", bundle.Dir)
	}
	b.All = append(b.All, bundle)
	b.locks = append(b.locks, folder)
	return nil
}

// Close releases the locks.
func (b *Bundles) Close() {
	for _, folder := range b.locks {
		_ = folder.Close() // nothing was written
	}
	b.locks = nil
}
