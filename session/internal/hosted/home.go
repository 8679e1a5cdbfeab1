package hosted

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/drive"
)

const (
	// markFile holds [store.Hosted.Mark] below the home, and so lasts as long as the agent's state.
	markFile = ".berth-agent"
	// maxStateBytes and maxStateFiles bound the host's copy of one folder of an agent's state.
	maxStateBytes = 512 << 20
	maxStateFiles = 20_000
)

// fillHome gives the sandbox's home the agent's state, the user's instructions and skills, and the profile's files.
// It reports whether the sandbox had the latest state already.
func (a *Agent) fillHome(ctx context.Context, env *drive.Env, sandbox *backends.Sandbox, expander *strings.Replacer) (ownState bool, err error) {
	found, _ := sandbox.Read(ctx, backends.Read{Path: "~/" + markFile, Bytes: 1 << 10}) // a new sandbox has no mark
	last := env.Record().Hosted.Mark
	ownState = last != "" && string(found.Data) == last
	if last != "" && !ownState {
		for _, folder := range a.Profile.State {
			if err := mirror(ctx, a.savedState(env, folder), sandbox.Home(folder)); err != nil {
				return false, err
			}
		}
	}
	files := a.Profile.readPersonal(env)
	for name, content := range a.Profile.Files {
		files[name] = homeFile{content: []byte(expander.Replace(content))}
	}
	mark := rand.Text()
	files[markFile] = homeFile{content: []byte(mark)}
	if err := sandbox.Home(".").Apply(ctx, sourceOf(files)); err != nil {
		return false, err
	}
	return ownState, env.Ledger().Update(func(r *store.Session) { r.Hosted.Mark = mark })
}

// A homeFile is a file for the sandbox's home.
type homeFile struct {
	content    []byte
	executable bool
}

func sourceOf(files map[string]homeFile) change.Source {
	return func(visit change.Visit) error {
		for name, file := range files {
			mode := change.Regular
			if file.executable {
				mode = change.Executable
			}
			if err := visit(change.File{Path: name, Mode: mode}, bytes.NewReader(file.content)); err != nil {
				return err
			}
		}
		return nil
	}
}

// savedState returns the host's copy of one folder of the agent's state.
func (a *Agent) savedState(env *drive.Env, folder string) change.Files {
	return change.Open(filepath.Join(env.Ledger().Dir(), "agent", url.PathEscape(folder)), change.Options{Hash: change.SHA256})
}

// saveState copies the agent's state to the host, for a sandbox that takes this one's place. The state knows so many of the session's messages.
func (a *Agent) saveState(ctx context.Context, env *drive.Env, sandbox *backends.Sandbox, messages int) error {
	if len(a.Profile.State) == 0 {
		return nil
	}
	for _, folder := range a.Profile.State {
		if err := mirror(ctx, sandbox.Home(folder), a.savedState(env, folder)); err != nil {
			return fmt.Errorf("cannot copy ~/%s: %w", folder, err)
		}
	}
	return env.Ledger().Update(func(r *store.Session) { r.Hosted.Saved = messages })
}

// mirror makes one folder have the plain files of another. It moves only the files that differ.
func mirror(ctx context.Context, from, to change.Files) error {
	wanted, err := from.List(ctx, nil)
	if err != nil {
		return err
	}
	if len(wanted) > maxStateFiles {
		return fmt.Errorf("it has over %d files", maxStateFiles)
	}
	present, err := to.List(ctx, nil)
	if err != nil {
		return err
	}
	stale := map[string]change.File{}
	for _, file := range present {
		stale[file.Path] = file
	}
	missing := map[string]bool{}
	for _, file := range wanted {
		if isPlain(file) && stale[file.Path] != file {
			missing[file.Path] = true
		}
		delete(stale, file.Path)
	}
	return to.Apply(ctx, func(visit change.Visit) error {
		for name := range stale {
			if err := visit(change.File{Path: name, Mode: change.Gone}, nil); err != nil {
				return err
			}
		}
		room := &io.LimitedReader{N: maxStateBytes}
		return from.Fetch(ctx, slices.Sorted(maps.Keys(missing)), func(file change.File, content io.Reader) error {
			if !isPlain(file) || !missing[file.Path] {
				return nil
			}
			delete(missing, file.Path)
			room.R = content
			if err := visit(file, room); err != nil || room.N > 0 {
				return err
			}
			return fmt.Errorf("it has over %d MiB", maxStateBytes>>20)
		})
	})
}

func isPlain(file change.File) bool {
	return file.Mode == change.Regular || file.Mode == change.Executable
}
