package backends

import (
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// source is all that the guest is made of, for builds that carry no guests.
//
//go:embed change/*.go guest/*.go internal/claim/*.go internal/jail/*.go internal/keeper/*.go internal/pack/*.go internal/wire/*.go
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

var cpus = map[string]string{
	"x86_64": "amd64", "aarch64": "arm64", "arm64": "arm64", "armv7l": "arm", "i686": "386",
	"ppc64le": "ppc64le", "riscv64": "riscv64", "s390x": "s390x",
}

// CPU returns Go's name for what `uname -m` prints, or nothing if there is no guest for that.
func CPU(machine string) string { return cpus[machine] }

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
	program := filepath.Join(g.Dir, fmt.Sprintf("%s-%s-%s", goos, goarch, g.Version()))
	if _, err := os.Stat(program); err == nil {
		return program, nil
	}
	if err := os.MkdirAll(g.Dir, 0o700); err != nil {
		return "", err
	}
	temp, err := os.MkdirTemp(g.Dir, "build-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(temp)

	made := filepath.Join(temp, "berth-guest")
	if carried, notCarried := built.ReadFile("built/" + goos + "-" + goarch); notCarried == nil {
		err = writeProgram(made, carried)
	} else {
		if g.Compiling != nil {
			g.Compiling()
		}
		err = compile(ctx, temp, made, goos, goarch)
	}
	if err == nil {
		err = os.Chmod(made, 0o755) // whatever the umask: the sandbox's user may be another
	}
	if err != nil {
		return "", err
	}
	return program, os.Rename(made, program)
}

// writeProgram holds off forks: a child that shared the open file, however
// briefly, would make starting the program fail as "text file busy".
func writeProgram(path string, content []byte) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, content, 0o755)
}

// Version names the source of the guests.
func (Guests) Version() string {
	digest := sha256.New()
	_ = fs.WalkDir(source, ".", func(path string, _ fs.DirEntry, _ error) error {
		if content, err := source.ReadFile(path); err == nil && !strings.HasSuffix(path, "_test.go") {
			digest.Write(fmt.Appendf(nil, "%s %d\n%s", path, len(content), content))
		}
		return nil
	})
	return fmt.Sprintf("%.8x", digest.Sum(nil))
}

func compile(ctx context.Context, dir, program, goos, goarch string) error {
	err := errors.Join(
		os.CopyFS(filepath.Join(dir, "backends"), source),
		os.WriteFile(filepath.Join(dir, "go.mod"), []byte(guestModule), 0o600),
		os.WriteFile(filepath.Join(dir, "main.go"), []byte(guestMain), 0o600),
	)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", program, ".")
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch, "GOFLAGS=-mod=mod", "GOWORK=off")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot compile the sandbox's guest: %w %s\nhint: put Go on PATH, or build Berth with `make build`, which includes the guest",
			err, strings.TrimSpace(string(output)))
	}
	return nil
}
