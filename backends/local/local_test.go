package local_test

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/berth/berth/backends/backendtest"
	"github.com/berth/berth/backends/local"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
)

func TestMain(m *testing.M) { backendtest.Main(m, local.New) }

// kind is one of the ways in which a guest can run.
type kind struct {
	confined, portable, plainSh bool
	// landlock, if set, makes bubblewrap fail, and is the version of Landlock that stands in.
	landlock int
	// path is the rest of PATH then.
	path      string
	readPaths []string
	// environ stands in for that of a user with an empty home.
	environ []string
}

// newestLandlock is whatever the kernel has.
const newestLandlock = 1000

var confined = kind{confined: true}

func TestConformance(t *testing.T) {
	t.Parallel()
	for name, k := range map[string]kind{
		"confined": confined, "unconfined": {}, "portable": {portable: true}, "sh": {confined: true, plainSh: true},
		"landlock": {landlock: newestLandlock}, "oldest landlock": {landlock: 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			backendtest.Run(t, k.subject())
		})
	}
}

func (k kind) subject() backendtest.Subject {
	return backendtest.Subject{Site: k.site, NoBash: k.plainSh, NoTerminals: k.landlock > 0, Portable: k.portable, NoTakeover: true, NoExpiry: true}
}

func (k kind) site(t testing.TB, _ time.Duration) backendtest.Site {
	root, err := filepath.EvalSymlinks(t.TempDir())
	expect.NoError(t, err)
	expect.NoError(t, os.Mkdir(root+"/home", 0o700))
	options := local.Options{
		Dir: root + "/sandbox", Checkout: root + "/checkout", Git: true,
		Confine: "off", Network: "open", HomeMode: "auto", ReadPaths: k.readPaths,
		Environ: []string{"HOME=" + root + "/home", "PATH=/usr/local/bin:/usr/bin:/bin"},
	}
	if k.environ != nil {
		options.Environ = k.environ
	}
	if k.confined {
		testenv.NeedBubblewrap(t)
		options.Confine = "require"
	}
	if k.landlock > 0 {
		testenv.NeedLandlock(t, k.landlock%newestLandlock)
		options.Confine, options.LandlockLimit = "auto", k.landlock
		options.Environ = append(options.Environ, "PATH="+testenv.BreakBubblewrap(t, root+"/broken")+":"+cmp.Or(k.path, "/usr/local/bin:/usr/bin:/bin"))
	}
	if k.plainSh {
		options.Hidden = []string{"/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash"}
	}
	return backendtest.Site{Options: options, Left: backendtest.Existing(options.Dir)}
}
