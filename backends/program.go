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
//go:embed change/*.go guest/*.go internal/wire/*.go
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

// GuestProgram returns the path of the guest for a system, which it keeps in
// the folder cache. A build from `make` carries its guests. Any other compiles
// the one it needs, once, and calls compiling first.
func GuestProgram(ctx context.Context, cache, goos, goarch string, compiling func()) (string, error) {
	program := filepath.Join(cache, fmt.Sprintf("%s-%s-%s", goos, goarch, sourceHash()))
	if _, err := os.Stat(program); err == nil {
		return program, nil
	}
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return "", err
	}
	temp, err := os.MkdirTemp(cache, "build-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(temp)

	made := filepath.Join(temp, "berth-guest")
	if carried, notCarried := built.ReadFile("built/" + goos + "-" + goarch); notCarried == nil {
		err = writeProgram(made, carried)
	} else {
		compiling()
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

func sourceHash() string {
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
