package session

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/shell"
	"github.com/berth/berth/internal/store"
)

// checkSandbox starts a real sandbox, as a session would, and tries to get out of it.
func (c *Client) checkSandbox(ctx context.Context) []Check {
	dir, err := os.MkdirTemp(c.config.Home, "doctor-")
	if err != nil {
		return []Check{fail("backend", err)}
	}
	defer os.RemoveAll(dir)
	s := site{record: store.Session{Repo: "doctor", Checkout: c.dir}, dir: dir}
	defer os.RemoveAll(c.profile(s.record.Repo))
	backend, layout, err := c.plan(ctx, &s)
	if err != nil {
		return []Check{fail("backend", err)}
	}
	defer backend.Destroy(ctx) //nolint:errcheck // the folder is removed in any case
	box, err := backends.Open(ctx, backend, layout, backends.Options{Hash: change.SHA1})
	if err != nil {
		return []Check{fail("backend", err)}
	}
	defer box.Close()
	run := func(line string) (string, error) {
		result, err := box.Run(ctx, backends.Command{Line: []byte(line), Timeout: time.Minute}, nil, nil)
		return string(result.Head), err
	}
	if output, err := run("echo works > file && cat file"); err != nil || output != "works\n" {
		return []Check{fail("backend", errors.Join(fmt.Errorf("%s cannot run a command: %s", s.record.Backend, output), err))}
	}
	return []Check{
		ok("backend", "%s; a command ran in it", s.record.Backend),
		c.checkIsolation(layout, run),
		ok("network", "%s", layout.Network),
	}
}

func (c *Client) checkIsolation(layout backends.Layout, run func(string) (string, error)) Check {
	home, _ := os.UserHomeDir()
	var tried, reached []string
	for _, dir := range []string{home, c.config.Home, os.TempDir()} {
		leaks, err := tryCanary(dir, run)
		if err == nil {
			tried, reached = append(tried, dir), append(reached, leaks...)
		} else if !errors.Is(err, errNoCanary) {
			return fail("isolation", err)
		}
	}
	found := "commands " + strings.Join(reached, ", ")
	switch {
	case len(reached) == 0:
		return ok("isolation", "confined: commands could neither read nor write canary files in %s", strings.Join(tried, ", "))
	case layout.Confined:
		return fail("isolation", fmt.Errorf("%s\nhint: take those folders out of terminal.read_paths and PATH", found))
	case layout.Unconfined != nil:
		return fail("isolation", fmt.Errorf("%s; %w", found, layout.Unconfined))
	}
	return warn("isolation", "not confined, as your settings ask: %s", found)
}

var errNoCanary = errors.New("cannot place a canary")

// tryCanary puts a file into dir, and returns what commands could do to it.
func tryCanary(dir string, run func(string) (string, error)) (leaks []string, err error) {
	canary, secret := filepath.Join(dir, ".berth-canary-"+rand.Text()), rand.Text()
	if dir == "" || os.WriteFile(canary, []byte(secret), 0o600) != nil {
		return nil, errNoCanary
	}
	defer os.Remove(canary)
	// Open to all, so that only the sandbox can be what protects it.
	if err := os.Chmod(canary, 0o666); err != nil {
		return nil, err
	}
	output, err := run(fmt.Sprintf("cat %s; echo written >> %[1]s", shell.Quote(canary)))
	if strings.Contains(output, secret) {
		leaks = append(leaks, "can read in "+dir)
	}
	if after, _ := os.ReadFile(canary); string(after) != secret {
		leaks = append(leaks, "can write in "+dir)
	}
	return leaks, err
}
