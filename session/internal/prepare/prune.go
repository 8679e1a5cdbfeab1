package prepare

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/filelock"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/home"
	"github.com/berth/berth/session/internal/site"
)

// idleLimit is how long the environment that a new session would get is kept without being used.
const idleLimit = 30 * 24 * time.Hour

// Prune removes the environments that no sandbox uses and no new session would get: those of a repository and
// of repositories that are gone, or for the empty name, those of all. It returns how many it has removed.
func Prune(ctx context.Context, planner *site.Planner, repo string, show func(agent.Event)) (removed int, failures error) {
	all := notesDir(home.Dir(planner.Settings.Home), "")
	dirs, _ := os.ReadDir(all) // there may be none
	for _, dir := range dirs {
		notes := readNotes(filepath.Join(all, dir.Name()))
		if len(notes) == 0 {
			continue
		}
		if _, err := os.Stat(notes[0].Repo); err == nil && repo != "" && notes[0].Repo != repo {
			continue
		}
		for len(notes) > 0 {
			place := notes[0].Sandbox
			here := slices.DeleteFunc(slices.Clone(notes), func(n *note) bool { return !n.Sandbox.Is(place) })
			notes = slices.DeleteFunc(notes, func(n *note) bool { return n.Sandbox.Is(place) })
			count, err := prunePlace(ctx, planner, here, show)
			removed += count
			if err != nil {
				failures = errors.Join(failures, fmt.Errorf("cannot prune the %s environments of %s: %s", place.Backend, here[0].Checkout, hint.Cause(err)))
			}
		}
		_ = os.Remove(filepath.Join(all, dir.Name())) // fails, rightly, unless it is empty
	}
	return removed, failures
}

// readNotes returns a repository's notes, the last used first.
func readNotes(dir string) (notes []*note) {
	entries, _ := os.ReadDir(dir) // it may be no folder
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		if n := readNote(filepath.Join(dir, entry.Name())); n != nil {
			notes = append(notes, n)
		}
	}
	slices.SortFunc(notes, func(a, b *note) int { return b.used.Compare(a.used) })
	return notes
}

// prunePlace takes the notes of one repository's environments on one backend's machine.
func prunePlace(ctx context.Context, planner *site.Planner, notes []*note, show func(agent.Event)) (removed int, err error) {
	wanted, newest := beingBuilt(notes[0].dir), map[string]bool{}
	for _, n := range notes {
		// A newer environment for the same use has other commands, variables or toolchains.
		use := digest(n.Checkout, n.Settings.Dir, n.Settings.Script.Typed, n.Settings.HasSetup)
		if !newest[use] && time.Since(n.used) < idleLimit && n.isCurrent(ctx) {
			newest[use] = true
			wanted = append(wanted, n.key)
		}
	}
	first := notes[0]
	request := site.Request{Record: store.Session{ID: "prune", Repo: first.Repo, Checkout: first.Checkout}, Show: show}
	left, err := planner.PruneEnvironments(ctx, request, first.Sandbox, wanted)
	if err != nil {
		return 0, err
	}
	for _, n := range notes {
		if slices.Contains(left, n.key) || slices.Contains(wanted, n.key) {
			continue
		}
		n.forget()
		_ = os.Remove(n.path(".lock")) // there may be none
		if n.Failures == nil {
			removed++
		}
	}
	return removed, nil
}

// beingBuilt returns the keys of the environments that a session is preparing now.
func beingBuilt(dir string) (keys []string) {
	entries, _ := os.ReadDir(dir) // it has just been read
	for _, entry := range entries {
		if key, isLock := strings.CutSuffix(entry.Name(), ".lock"); isLock && filelock.Held(filepath.Join(dir, entry.Name())) {
			keys = append(keys, key)
		}
	}
	return keys
}

// isCurrent reports whether the environment has the inputs of its checkout's commit, or of the main checkout's if that is gone.
func (n *note) isCurrent(ctx context.Context) bool {
	repo := git.FindAmong(ctx, []string{n.Checkout, filepath.Dir(n.Repo)}, func(repo *git.Repo) bool { return repo.Common == n.Repo })
	if repo == nil {
		return false
	}
	defer repo.Close()
	inputs, err := n.Settings.Plan(repo, repo.Resolve("HEAD")).Digest()
	return err == nil && inputs == n.Inputs
}
