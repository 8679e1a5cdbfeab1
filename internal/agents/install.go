package agents

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/hint"
)

// installLimit bounds one install, and the wait for another.
const installLimit = time.Hour

// A Result names the bundle that a command was about.
type Result struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	System  string `json:"system"`
	Path    string `json:"path"`
	// Changed is false for a bundle that was ready already.
	Changed bool `json:"changed"`
}

// Install makes the bundle of an agent for a system, unless it is ready. The bundle appears
// in one step. It replaces the agent's other bundles for that system, apart from those in use.
func (s Store) Install(ctx context.Context, name, system string, progress backends.Progress) (Result, error) {
	a, err := lookUp(name, system)
	if err != nil {
		return Result{}, err
	}
	result := Result{Name: name, Version: a.version, System: system}
	isReady := func() bool {
		bundle, err := s.Find(name, system)
		result.Path = bundle.Dir
		return err == nil
	}
	if isReady() { // which needs no right to write
		return result, nil
	}
	work, err := s.begin(ctx, progress)
	if err != nil {
		return Result{}, err
	}
	defer work.close()
	if isReady() {
		return result, nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, installLimit, fmt.Errorf("the install took over %v", installLimit))
	defer cancel()
	b := builder{store: s, scratch: work.scratch, dir: filepath.Join(work.scratch, "bundle"), progress: progress}
	key, err := b.build(ctx, a, system)
	if err != nil {
		return Result{}, err
	}

	result.Path = filepath.Join(s.Dir, key)
	result.Changed = true
	older, err := s.folders(name, system)
	if err != nil {
		return Result{}, err
	}
	for _, dir := range older {
		err := work.reserve(dir)
		if errors.Is(err, errInUse) && dir != result.Path {
			continue
		}
		if err == nil {
			err = work.discard(dir)
		}
		if err != nil {
			return Result{}, err
		}
	}
	return result, os.Rename(b.dir, result.Path)
}

// A builder fills dir with one bundle.
type builder struct {
	store        Store
	scratch, dir string
	progress     backends.Progress
}

func (b builder) build(ctx context.Context, a agent, system string) (key string, err error) {
	m := manifest{Name: a.name, Version: a.version, System: system, Recipe: a.recipe(system)}
	if a.adapter != "" {
		if m.Node, err = b.addNode(ctx, system); err != nil {
			return "", err
		}
		entry := fmt.Sprintf("import(%q);\n", "../"+a.adapter)
		if err := writeFile(filepath.Join(b.dir, "bin", "acp.js"), strings.NewReader(entry), false); err != nil {
			return "", err
		}
	}
	if a.ripgrep {
		if err := b.addRipgrep(ctx, system); err != nil {
			return "", err
		}
	}
	if err := b.addPackages(ctx, a.name, a.packages(system)); err != nil {
		return "", err
	}
	if m.Files, err = describeFiles(b.dir); err != nil {
		return "", err
	}
	if !m.Files["bin/"+a.name].Executable {
		return "", hint.Errorf("the packages of %s have no program bin/%[1]s for %s", a.name, system).Hint("report this as a bug in Berth")
	}
	return m.key(), writeFile(filepath.Join(b.dir, manifestName), strings.NewReader(string(m.encode())), false)
}
