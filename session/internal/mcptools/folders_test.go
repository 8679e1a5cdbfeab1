package mcptools

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func TestAServerStartsInTheCheckoutOnlyIfItsCwdSaysSo(t *testing.T) {
	t.Parallel()
	checkout, berthHome, other := t.TempDir(), t.TempDir(), t.TempDir()
	for _, c := range []struct {
		berthHome, cwd string
		want           serverFolders
	}{
		{berthHome, "", serverFolders{start: filepath.Join(berthHome, "mcp"), untrusted: checkout}},
		{filepath.Join(checkout, ".berth"), "", serverFolders{start: "/", untrusted: checkout}},
		{berthHome, other, serverFolders{start: other, untrusted: checkout}},
		{berthHome, ".", serverFolders{start: checkout}},
	} {
		got, err := chooseFolders(t.Context(), checkout, c.berthHome, c.cwd)
		expect.NoError(t, err)
		expect.Equal(t, "the folders for the cwd "+c.cwd, got, c.want)
	}
	_, err := chooseFolders(t.Context(), checkout, berthHome, "missing")
	expect.Equal(t, "a missing cwd is refused", errors.Is(err, os.ErrNotExist), true)
}
