// Package program keeps the helper programs that Berth starts. A build from
// `make` carries them. Any other compiles the one it needs from embedded source, once.
package program

import (
	"compress/gzip"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/berth/berth/internal/hint"
)

var cpus = map[string]string{
	"x86_64": "amd64", "aarch64": "arm64", "arm64": "arm64", "armv7l": "arm", "i686": "386",
	"ppc64le": "ppc64le", "riscv64": "riscv64", "s390x": "s390x",
}

// CPU returns Go's name for what `uname -m` prints, or nothing if there is no guest for that.
func CPU(machine string) string { return cpus[machine] }

// Program is one of them, for one system.
type Program struct {
	// What says what it is, for an error.
	What         string
	GOOS, GOARCH string
	// Carried returns the program, unless this build has none.
	Carried func() ([]byte, error)
	// Source writes a module into a folder. Main is the program's package in that, and Tags are its build tags.
	Source     func(dir string) error
	Main, Tags string
	// Compiling, if set, is called before it is compiled, which takes seconds.
	Compiling func()
}

// CarriedForHost returns [Program.Carried] for a program that only ever runs on this machine. It is carried compressed, since not every user needs it.
func CarriedForHost(name string) func() ([]byte, error) {
	return func() ([]byte, error) {
		packed, err := built.Open("built/" + name + "-" + runtime.GOOS + "-" + runtime.GOARCH + ".gz")
		if err != nil {
			return nil, err
		}
		defer packed.Close()
		program, err := gzip.NewReader(packed)
		if err != nil {
			return nil, err
		}
		return io.ReadAll(program)
	}
}

// Put makes the program at path, unless it is there.
func (p Program) Put(ctx context.Context, path string) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	temp, err := os.MkdirTemp(filepath.Dir(path), "build-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)

	made := filepath.Join(temp, "program")
	if carried, notCarried := p.Carried(); notCarried == nil {
		err = write(made, carried)
	} else {
		err = p.compile(ctx, temp)
	}
	if err == nil {
		err = os.Chmod(made, 0o755) // whatever the umask: the sandbox's user may be another
	}
	if err != nil {
		return err
	}
	return os.Rename(made, path)
}

// write holds off forks: a child that shared the open file, however
// briefly, would make starting the program fail as "text file busy".
func write(path string, content []byte) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, content, 0o755)
}

// compile leaves the file "program" in dir.
func (p Program) compile(ctx context.Context, dir string) error {
	if p.Compiling != nil {
		p.Compiling()
	}
	if err := p.Source(dir); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-tags="+p.Tags, "-o", "program", p.Main)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+p.GOOS, "GOARCH="+p.GOARCH, "GOFLAGS=-mod=readonly", "GOWORK=off")
	if output, err := cmd.CombinedOutput(); err != nil {
		return hint.Errorf("cannot compile %s: %w %s", p.What, err, strings.TrimSpace(string(output))).
			Hint("put Go on PATH, or build Berth with `make build`, which includes it")
	}
	return nil
}

// Version names a program's source. Every session asks for it, so the files pass through one small buffer.
func Version(sources ...fs.FS) string {
	digest := sha256.New()
	buffer := make([]byte, 8<<10)
	for _, source := range sources {
		_ = fs.WalkDir(source, ".", func(path string, entry fs.DirEntry, err error) error { // the source is embedded
			if err != nil || entry.IsDir() || strings.HasSuffix(path, "_test.go") {
				return err
			}
			file, err := source.Open(path)
			if err != nil {
				return err
			}
			defer file.Close()
			size, err := io.CopyBuffer(digest, file, buffer)
			_, _ = fmt.Fprintf(digest, "\n%s %d\n", path, size) // a hash takes it all
			return err
		})
	}
	return fmt.Sprintf("%.8x", digest.Sum(nil))
}
