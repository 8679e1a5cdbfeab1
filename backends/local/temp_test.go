package local_test

import (
	"os"
	"testing"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/backendtest"
	"github.com/berth/berth/backends/local"
	"github.com/berth/berth/internal/dev/expect"
)

func TestTemporaryFolderIsPrivateAndEndsWithTheGuest(t *testing.T) {
	t.Parallel()
	b, other := backendtest.Open(t, kind{}.subject()), backendtest.Open(t, kind{}.subject())
	temp := b.Sh(`mkdir "$TMPDIR/locked"; touch "$TMPDIR/locked/file"; chmod 0 "$TMPDIR/locked"; echo "$TMPDIR"`)
	info, err := os.Stat(temp)
	expect.NoError(t, err)
	expect.Equal(t, "the mode", info.Mode().Perm(), 0o700)
	expect.Equal(t, "another sandbox's files", other.Sh(`ls -A "$TMPDIR"`), "")
	expect.NoError(t, b.Close())
	expect.Equal(t, "what Close has left", len(backendtest.Existing(temp)()), 0)
}

func TestDestroyRemovesTheTemporaryFolderOfAKilledBerth(t *testing.T) {
	t.Parallel()
	site := kind{}.site(t, 0)
	subject := kind{}.subject()
	subject.Site = func(testing.TB, time.Duration) backendtest.Site { return site }
	b := backendtest.Open(t, subject)
	temp := b.Sh(`echo "$TMPDIR"`)
	expect.NoError(t, b.Close())
	expect.NoError(t, os.MkdirAll(temp+"/left", 0o700))
	expect.NoError(t, local.New(site.Options.(local.Options), backends.Guests{}).Destroy(t.Context()))
	expect.Equal(t, "what Destroy has left", len(backendtest.Existing(temp)()), 0)
}
