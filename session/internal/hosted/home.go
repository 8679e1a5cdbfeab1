package hosted

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/drive"
)

// markFile holds [store.Hosted.Mark] below the home, and so lasts as long as the agent's state.
const markFile = ".berth-agent"

// fillHome gives the sandbox's home the agent's state, the user's instructions and skills, and the profile's files.
// It reports whether the sandbox had the latest state already.
func (a *Agent) fillHome(ctx context.Context, env *drive.Env, sandbox *backends.Sandbox, expander *strings.Replacer) (ownState bool, err error) {
	found, _ := sandbox.Read(ctx, backends.Read{Path: "~/" + markFile, Bytes: 1 << 10}) // a new sandbox has no mark
	last := env.Record().Hosted.Mark
	ownState = last != "" && string(found.Data) == last
	if last != "" && !ownState {
		for _, folder := range a.Profile.State {
			if err := stateMirror.copy(ctx, a.savedState(env, folder), sandbox.Home(folder)); err != nil {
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

// saveState copies the agent's state to the host, for a sandbox that takes this one's place. Messages counts the session's messages that the state has.
func (a *Agent) saveState(ctx context.Context, env *drive.Env, sandbox *backends.Sandbox, messages int) error {
	if len(a.Profile.State) == 0 {
		return nil
	}
	for _, folder := range a.Profile.State {
		if err := stateMirror.copy(ctx, sandbox.Home(folder), a.savedState(env, folder)); err != nil {
			return fmt.Errorf("cannot copy ~/%s: %w", folder, err)
		}
	}
	return env.Ledger().Update(func(r *store.Session) { r.Hosted.Saved = messages })
}
