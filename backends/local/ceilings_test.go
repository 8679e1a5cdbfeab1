package local_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/backendtest"
	"github.com/berth/berth/backends/local"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/testenv"
)

func TestAnOldBubblewrapHasItsTemporaryFoldersWatched(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	old := testenv.WrapBubblewrap(t, t.TempDir(), `case " $* " in *" --size "*) echo "bwrap: Unknown option --size" >&2; exit 1; esac`)
	k := kind{confined: true, environ: []string{"HOME=" + t.TempDir(), "PATH=" + old + ":/usr/bin:/bin"}}
	subject := k.subject()
	subject.Site = func(t testing.TB, lifetime time.Duration) backendtest.Site {
		site := k.site(t, lifetime)
		options := site.Options.(local.Options)
		options.Ceilings = backends.Ceilings{Memory: 256}
		site.Options = options
		return site
	}
	b := backendtest.Open(t, subject)
	result := b.Try("head -c 242M /dev/zero >/tmp/large; sleep 600")
	expect.Contains(t, result.Note, "temporary files went over their limit of 240 MiB")
	expect.Equal(t, "what is left in /tmp", b.Sh("ls /tmp | grep -c large || true"), "0")
}

// cgroupsOf returns the folders of the cgroups that Berth has made for a sandbox without a cgroup namespace.
func cgroupsOf(b *backendtest.Box) (dirs []string) {
	for line := range strings.Lines(b.Sh("grep /berth- /proc/self/cgroup || true")) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		dirs = append(dirs, filepath.Join("/sys/fs/cgroup", fields[1], strings.TrimSuffix(fields[2], "/sandbox")))
	}
	return dirs
}

func TestCgroupsEndWithTheGuest(t *testing.T) {
	t.Parallel()
	b := backendtest.Open(t, kind{}.subject())
	dirs := cgroupsOf(b)
	if len(dirs) == 0 {
		testenv.Skip(t, "this user cannot make cgroups")
	}
	for _, dir := range dirs {
		_, err := os.Stat(dir)
		expect.NoError(t, err)
	}
	b.Sh("setsid sleep 600 >/dev/null 2>&1 &")
	expect.NoError(t, b.Close())
	for _, dir := range dirs {
		expect.Equal(t, "what is left of "+dir, len(backendtest.Existing(dir)()), 0)
	}
}
