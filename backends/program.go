package backends

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/berth/berth"
	"github.com/berth/berth/internal/program"
)

// source and [berth.Shared] are all that the guest is made of, for builds that carry no guests.
//
//go:embed change/*.go guest/*.go internal/ceiling/*.go internal/claim/*.go internal/depot/*.go internal/envvar/*.go internal/jail/*.go internal/keeper/*.go internal/pack/*.go internal/prepared/*.go internal/shelf/*.go internal/wire/*.go
var source embed.FS

// The files that make source a program.
const (
	guestModule = "module github.com/berth/berth\n\ngo 1.26.0\n"
	guestMain   = `package main

import (
	"os"

	"github.com/berth/berth/backends/guest"
)

func main() { os.Exit(guest.Main(os.Args[1:])) }
`
)

// Guests keeps the guest programs on this machine.
type Guests struct {
	// Dir is the folder that caches them.
	Dir string
	// Compiling, if set, is called before one is compiled, which takes seconds.
	Compiling func()
}

// Program returns the path of the guest for a system. A build from `make`
// carries its guests. Any other compiles the one it needs, once.
func (g Guests) Program(ctx context.Context, goos, goarch string) (string, error) {
	path := g.Path(goos, goarch)
	return path, program.Program{
		What: "the sandbox's guest", GOOS: goos, GOARCH: goarch, Source: writeSource, Main: ".", Compiling: g.Compiling,
		Carried: func() ([]byte, error) { return built.ReadFile("built/" + goos + "-" + goarch) },
	}.Put(ctx, path)
}

// Path returns where the guest for a system is kept.
func (g Guests) Path(goos, goarch string) string {
	return filepath.Join(g.Dir, fmt.Sprintf("%s-%s-%s", goos, goarch, g.Version()))
}

// Version names the source of the guests.
func (Guests) Version() string { return version() }

var version = sync.OnceValue(func() string { return program.Version(source, berth.Shared) })

func writeSource(dir string) error {
	return errors.Join(
		os.CopyFS(filepath.Join(dir, "backends"), source),
		os.CopyFS(dir, berth.Shared),
		os.WriteFile(filepath.Join(dir, "go.mod"), []byte(guestModule), 0o600),
		os.WriteFile(filepath.Join(dir, "main.go"), []byte(guestMain), 0o600),
	)
}
