package agents

import (
	"context"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/internal/capture"
	"github.com/berth/berth/internal/hint"
)

// addPackages has npm fetch the archives, so the user's registry, proxy and certificates apply.
// npm installs nothing and runs no script: Berth checks each archive against its pin, and unpacks it.
func (b builder) addPackages(ctx context.Context, agent string, pins []pin) error {
	npm, err := b.findNpm(ctx)
	if err != nil {
		return err
	}
	b.progress.Report("downloading "+agent, 0, 0)
	downloads := filepath.Join(b.scratch, "npm")
	// Without a package.json, npm would take its project, and more settings, from a folder further up.
	if err := writeFile(filepath.Join(downloads, "package.json"), strings.NewReader("{}"), false); err != nil {
		return err
	}
	var specs []string
	for _, p := range pins {
		specs = append(specs, p.spec)
	}
	slices.Sort(specs)
	flags := []string{"pack", "--ignore-scripts", "--loglevel=error", "--no-update-notifier", "--pack-destination=" + downloads}
	if err := run(ctx, downloads, nil, slices.Concat(npm, flags, slices.Compact(specs))...); err != nil {
		return hint.Errorf("npm cannot download %s: %w", agent, err).Hint("check the registry and the proxy in `npm config list`")
	}

	b.progress.Report("unpacking "+agent, 0, 0)
	archives, err := archivesByIntegrity(downloads)
	if err != nil {
		return err
	}
	for _, p := range pins {
		archive := archives[p.integrity]
		if archive == "" {
			return hint.Errorf("the registry's %s is not the package that Berth has pinned: its hash differs", p.spec).
				Hint("use a registry that serves the packages unchanged; `npm config get registry` shows yours")
		}
		if err := unpack(archive, filepath.Join(b.dir, p.to), p.place); err != nil {
			return fmt.Errorf("cannot unpack %s: %w", p.spec, err)
		}
	}
	return nil
}

// place leaves out source maps and TypeScript, which are most of the files and are never run.
func (p pin) place(name string) string {
	rest, inside := strings.CutPrefix(name, p.from)
	if !inside || slices.Contains([]string{".map", ".ts", ".mts", ".cts"}, path.Ext(name)) {
		return ""
	}
	return rest
}

// findNpm returns the command of the user's npm, or else of the npm that comes with Node.
func (b builder) findNpm(ctx context.Context) ([]string, error) {
	if npm, err := exec.LookPath("npm"); err == nil {
		return []string{npm}, nil
	}
	prefix, err := b.fetchNode(ctx, runtime.GOOS+"/"+runtime.GOARCH)
	return []string{filepath.Join(prefix, "bin/node"), filepath.Join(prefix, "lib/node_modules/npm/bin/npm-cli.js")}, err
}

func archivesByIntegrity(dir string) (map[string]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	archives := map[string]string{}
	for _, entry := range entries {
		if path.Ext(entry.Name()) != ".tgz" {
			continue
		}
		archive, err := os.Open(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		hash := sha512.New()
		_, err = io.Copy(hash, archive)
		_ = archive.Close() // nothing was written
		if err != nil {
			return nil, err
		}
		archives["sha512-"+base64.StdEncoding.EncodeToString(hash.Sum(nil))] = archive.Name()
	}
	return archives, nil
}

// run runs a package manager with more variables. Its error has what the program said.
func run(ctx context.Context, dir string, variables []string, args ...string) error {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), variables...)
	cmd.WaitDelay = time.Second
	complaint := &capture.Tail{Limit: 2000}
	cmd.Stderr = complaint
	err := cmd.Run()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		return fmt.Errorf("%w\n%s", err, strings.TrimSpace(complaint.String()))
	}
	return nil
}
