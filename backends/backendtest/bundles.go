package backendtest

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/dev/expect"
)

// NewBundle returns a bundle with a key of its own, whose program bin/greet prints the greeting from another of its files.
// The way to its folder is closed to other users, and leads through a link.
func NewBundle(t testing.TB, greeting string) backends.Bundle {
	t.Helper()
	top := t.TempDir()
	expect.NoError(t, os.Chmod(top, 0o700))
	expect.NoError(t, os.MkdirAll(filepath.Join(top, "real", "bin"), 0o755))
	expect.NoError(t, os.Symlink("real", filepath.Join(top, "link")))
	dir := filepath.Join(top, "link")
	expect.NoError(t, os.WriteFile(filepath.Join(dir, "greeting"), []byte(greeting), 0o644))
	expect.NoError(t, os.WriteFile(filepath.Join(dir, "bin", "greet"), []byte("#!/bin/sh\ncat \"${0%/*}/../greeting\"\n"), 0o755))
	return backends.Bundle{Key: "test-" + strings.ToLower(rand.Text()), Dir: dir}
}

// AgainWith is [Box.Again] for a run that adds a bundle. It also returns the bundle's path in the sandbox.
func (b *Box) AgainWith(bundle backends.Bundle) (*Box, string) {
	b.Helper()
	next := b.plan()
	path, err := next.backend.(backends.Bundler).AddBundle(bundle)
	expect.NoError(b, err)
	return next.connect(), path
}

// OpenWith is [Open] for a sandbox with a bundle. It also returns the bundle's path in the sandbox.
func OpenWith(t testing.TB, s Subject, bundle backends.Bundle) (*Box, string) {
	t.Helper()
	return newBox(t, s, longLife).AgainWith(bundle)
}

func bundlesComeAndGoAndTheWorkStays(t *testing.T, s Subject) {
	box := Open(t, s)
	box.Sh("echo work > untracked")
	expect.NoError(t, box.Close())

	for _, greeting := range []string{"first", "second"} {
		with, path := box.AgainWith(NewBundle(t, greeting))
		expect.Equal(t, "the bundle's program", with.Sh(path+"/bin/greet"), greeting)
		expect.Equal(t, "the work, with a bundle", with.Sh("cat untracked"), "work")
		expect.NoError(t, with.Close())

		without := box.Again()
		expect.Equal(t, "the work, without a bundle", without.Sh("cat untracked"), "work")
		expect.NoError(t, without.Close())
	}
}

func bundleIsSharedAndReadOnly(t *testing.T, s Subject) {
	bundle := NewBundle(t, "hello")
	first, path := OpenWith(t, s, bundle)
	if first.layout.Wall.GuardsFiles {
		for _, line := range []string{"echo changed > greeting", "rm -f greeting", "touch bin/new"} {
			if first.Try("(cd "+path+" && "+line+")").Code == 0 {
				t.Errorf("`%s` worked in a bundle", line)
			}
		}
	}
	second, path := OpenWith(t, s, bundle)
	expect.Equal(t, "the program in a second sandbox", second.Sh(path+"/bin/greet"), "hello")
	expect.NoError(t, second.Close())
	expect.Equal(t, "the program after a new start", second.connect().Sh(path+"/bin/greet"), "hello")
}
