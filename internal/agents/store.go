package agents

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/hint"
)

// A Store is the folder of installed agents, `agents` in Berth's home. It has one folder for each bundle, named by its key.
type Store struct{ Dir string }

// State says whether a bundle can be used.
type State string

// The states of a bundle.
const (
	Ready State = "ready"
	// Outdated is a bundle that another version of Berth has installed, from other packages.
	Outdated State = "outdated"
	Damaged  State = "damaged"
)

// Installed describes one bundle.
type Installed struct {
	System  string `json:"system"`
	Version string `json:"version"`
	// Size is in bytes.
	Size  int64  `json:"size"`
	Path  string `json:"path"`
	State State  `json:"state"`

	manifest manifest
	damage   error
}

// Listed is an agent with the version that Berth installs, and its bundles.
type Listed struct {
	Name      string      `json:"name"`
	Version   string      `json:"version"`
	Installed []Installed `json:"installed"`
}

// Find returns the agent as installed for a system, which is a [backends.Layout.System] such as "linux/amd64".
// It is quick. If the agent is missing, outdated or damaged, the error's hint is the command that installs it.
func (s Store) Find(name, system string) (backends.Bundle, error) {
	a, err := lookUp(name, system)
	if err != nil {
		return backends.Bundle{}, err
	}
	bundles, err := s.bundles(a, system)
	if err != nil {
		return backends.Bundle{}, err
	}
	problem := fmt.Errorf("%s is not installed for %s", name, system)
	for _, bundle := range bundles {
		switch bundle.State {
		case Ready:
			return backends.Bundle{Key: filepath.Base(bundle.Path), Dir: bundle.Path}, nil
		case Outdated:
			problem = fmt.Errorf("the installed %s %s is not the build of %s that this Berth uses", name, bundle.Version, a.version)
		case Damaged:
			problem = fmt.Errorf("%s is damaged: %w", bundle.Path, bundle.damage)
		}
	}
	return backends.Bundle{}, hint.For(problem).Hint("%s", installLine(name, system))
}

// List returns every agent that Berth can install, installed or not.
func (s Store) List() (list []Listed, err error) {
	for _, a := range catalogue {
		listed := Listed{Name: a.name, Version: a.version, Installed: []Installed{}}
		for _, system := range systems {
			bundles, err := s.bundles(a, system)
			if err != nil {
				return nil, err
			}
			listed.Installed = append(listed.Installed, bundles...)
		}
		list = append(list, listed)
	}
	return list, nil
}

// folders returns the folders of an agent's bundles for a system.
func (s Store) folders(name, system string) (dirs []string, err error) {
	entries, err := os.ReadDir(s.Dir)
	if err != nil && !os.IsNotExist(err) {
		return nil, fmt.Errorf("cannot read the installed agents: %w", err)
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), keyPrefix(name, system)) {
			dirs = append(dirs, filepath.Join(s.Dir, entry.Name()))
		}
	}
	return dirs, nil
}

func (s Store) bundles(a agent, system string) (bundles []Installed, err error) {
	dirs, err := s.folders(a.name, system)
	for _, dir := range dirs {
		m, damage := readManifest(dir)
		if damage == nil {
			damage = m.checkFiles(dir)
		}
		bundle := Installed{System: system, Version: m.Version, Size: m.size(), Path: dir, State: Ready, manifest: m, damage: damage}
		if damage != nil {
			bundle.State = Damaged
		} else if m.Recipe != a.recipe(system) {
			bundle.State = Outdated
		}
		bundles = append(bundles, bundle)
	}
	return bundles, err
}

// Remove deletes an agent's bundles for the given systems. It deletes none if a session uses one.
func (s Store) Remove(ctx context.Context, name string, systems []string) (removed []Result, err error) {
	for _, system := range systems {
		a, err := lookUp(name, system)
		if err != nil {
			return nil, err
		}
		bundles, err := s.bundles(a, system)
		if err != nil {
			return nil, err
		}
		for _, bundle := range bundles {
			removed = append(removed, Result{Name: name, Version: bundle.Version, System: system, Path: bundle.Path, Changed: true})
		}
	}
	if len(removed) == 0 {
		return nil, nil
	}
	work, err := s.begin(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer work.close()
	for _, bundle := range removed {
		if err := work.reserve(bundle.Path); err != nil {
			return nil, err
		}
	}
	for _, bundle := range removed {
		if err := work.discard(bundle.Path); err != nil {
			return nil, err
		}
	}
	return removed, nil
}
