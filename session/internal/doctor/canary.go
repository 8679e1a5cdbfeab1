package doctor

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/shell"
)

// outside is the machine that a sandbox should keep commands away from.
type outside struct {
	dirs []string
	// put makes a file that is open to all, so that only the sandbox can be what protects it.
	put func(path, content string) error
	// take removes that file, and returns its content.
	take func(path string) string
}

func (d *Doctor) thisMachine() outside {
	userHome, _ := os.UserHomeDir()
	return outside{
		dirs: []string{userHome, d.Settings.Home, os.TempDir()},
		put: func(path, content string) error {
			return errors.Join(os.WriteFile(path, []byte(content), 0o600), os.Chmod(path, 0o666))
		},
		take: func(path string) string {
			defer os.Remove(path)
			content, _ := os.ReadFile(path)
			return string(content)
		},
	}
}

// remoteMachine works through a sandbox on the same host that is not confined.
func remoteMachine(ctx context.Context, t *trial) outside {
	userHome, _ := t.run(ctx, `printf %s "$HOME"`)
	return outside{
		dirs: []string{userHome, "/tmp"},
		put: func(path, content string) error {
			_, err := t.run(ctx, fmt.Sprintf("printf %s >%s && chmod 666 %[2]s", content, shell.Quote(path)))
			return err
		},
		take: func(path string) string {
			content, _ := t.run(ctx, fmt.Sprintf("cat %s; rm -f %[1]s", shell.Quote(path)))
			return content
		},
	}
}

// checkIsolation tries, from a sandbox, to read and write files of its own outside.
func checkIsolation(ctx context.Context, t *trial, o outside) Check {
	var tried, reached []string
	for _, dir := range o.dirs {
		canary, secret := filepath.Join(dir, ".berth-canary-"+rand.Text()), rand.Text()
		if dir == "" || o.put(canary, secret) != nil {
			continue
		}
		output, err := t.run(ctx, fmt.Sprintf("cat %s; echo written >> %[1]s; true", shell.Quote(canary)))
		if strings.Contains(output, secret) {
			reached = append(reached, "can read in "+dir)
		}
		if o.take(canary) != secret {
			reached = append(reached, "can write in "+dir)
		}
		if err != nil {
			return fail("isolation", err)
		}
		tried = append(tried, dir)
	}
	if t.site.Layout.Wall.GuardsOnlyFiles() && !t.site.Layout.Remote && readsBerth(ctx, t) {
		reached = append(reached, "can read Berth's environment")
	}
	return judgeIsolation(t.site.Layout, tried, reached)
}

// readsBerth is for a sandbox that sees this machine's processes.
func readsBerth(ctx context.Context, t *trial) bool {
	_, err := t.run(ctx, fmt.Sprintf("true </proc/%d/environ", os.Getpid()))
	return err == nil
}

func judgeIsolation(layout backends.Layout, tried, reached []string) Check {
	found := "commands " + strings.Join(reached, ", ")
	if len(reached) == 0 {
		found = "commands could neither read nor write canary files in " + strings.Join(tried, ", ")
	}
	switch {
	case len(tried) == 0:
		return warn("isolation", "not tried, since no canary file could be written")
	case layout.Confined && len(reached) == 0:
		return ok("isolation", "confined: %s", found)
	case layout.Wall.GuardsOnlyFiles() && len(reached) == 0:
		return warn("isolation", "held by %s: %s; %s", layout.Wall.Name, found, whyUnconfined(layout))
	case layout.Confined || layout.Wall.GuardsOnlyFiles():
		return fail("isolation", hint.Errorf("%s", found).
			Hint("take those folders out of terminal.read_paths, terminal.docker_volumes and PATH"))
	case layout.Unconfined != nil:
		return fail("isolation", hint.Errorf("%s; %s", found, layout.Unconfined.Cause).Hint("%s", layout.Unconfined.Cure))
	}
	if len(reached) == 0 { // at their own paths, which says nothing of a mount
		return warn("isolation", "not confined: %s", whyUnconfined(layout))
	}
	return warn("isolation", "not confined: %s; %s", whyUnconfined(layout), found)
}

func whyUnconfined(layout backends.Layout) string {
	return cmp.Or(strings.Join(layout.Notices, "; "), "your settings ask for that")
}
