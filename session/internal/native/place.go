package native

import (
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/agent/loop"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/userfile"
	"github.com/berth/berth/session/internal/box"
	"github.com/berth/berth/session/internal/drive"
)

// maxInstructions bounds the bytes of an AGENTS.md that go into the system prompt.
const maxInstructions = 64 << 10

// describePlace returns what the system prompt says of where the model works. It uses only
// what the host knows, since the first request goes out while the sandbox is still starting.
func describePlace(env *drive.Env) loop.Place {
	r, layout, mode := env.Record(), env.Site.Layout, env.Settings.Approvals.Mode
	place := loop.Place{
		Workspace: layout.Workspace, Dir: path.Join(layout.Workspace, r.Dir), System: layout.System,
		Container: layout.Container, Remote: layout.Remote,
		Date: r.Created.Format(time.DateOnly), Confined: r.Confined, Network: r.Network, InPlace: r.Location() != store.InWorktree, Empty: r.OwnsRepo(),
		Chat: env.Kind.StaysUp(), Subagent: r.Role == store.Subagent, Check: r.Check.Lines,
		Asks: mode == "manual" || mode != "off" && !r.Confined, ServiceLogs: box.ServiceLogs(layout),
	}
	if plan := env.Environment.Plan; !plan.CachesOnly {
		place.Prepared = slices.Concat(plan.Lines(), plan.DevSetup.Lines)
	}
	place.LeftBehind = r.LeftBehind
	for _, service := range env.Environment.Services {
		place.Services = append(place.Services, service.Name)
	}
	if r.OwnsRepo() && r.Location() == store.InWorktree || r.Location() == store.OnSSHHost { // the user's folder is no part of the work
		return place
	}
	for _, dir := range slices.Compact([]string{"", r.Dir}) {
		if file, ok := findInstructions(env, r, dir); ok {
			place.Instructions = append(place.Instructions, file)
		}
	}
	return place
}

// findInstructions returns a folder's AGENTS.md, else its CLAUDE.md: from the
// session's base or, since many users keep them uncommitted, from the checkout.
func findInstructions(env *drive.Env, r store.Session, dir string) (loop.Instructions, bool) {
	sources := []func(name string) (string, bool){
		func(name string) (string, bool) { return env.Session.Repo.ReadFile(r.Base, name, maxInstructions+1) },
		func(name string) (string, bool) { return readRegular(r.Checkout, name, maxInstructions+1) },
	}
	if r.Location() == store.InCheckout {
		slices.Reverse(sources)
	} else if r.Private { // the folder is no part of it
		sources = sources[:1]
	}
	for _, name := range []string{path.Join(dir, "AGENTS.md"), path.Join(dir, "CLAUDE.md")} {
		for _, read := range sources {
			if text, ok := read(name); ok {
				isCut := len(text) > maxInstructions
				text = userfile.Decode([]byte(text[:min(len(text), maxInstructions)]))
				if isCut {
					text += "\n[cut here; read the file for the rest]"
				} else if err := userfile.CheckUTF8(name, text); err != nil && !env.IsChild() {
					env.Ledger().Notify(hint.OneLine(err))
				}
				return loop.Instructions{Path: name, Text: strings.ToValidUTF8(text, "\ufffd")}, true
			}
		}
	}
	return loop.Instructions{}, false
}

// readRegular follows no link, with which a repository could have any file of the user's sent to the model.
func readRegular(dir, name string, limit int64) (string, bool) {
	file := filepath.Join(dir, name)
	target, err := filepath.EvalSymlinks(file)
	info, statErr := os.Lstat(file)
	if errors.Join(err, statErr) != nil || target != file || !info.Mode().IsRegular() {
		return "", false
	}
	content, err := os.Open(file)
	if err != nil {
		return "", false
	}
	defer content.Close()
	text, err := io.ReadAll(io.LimitReader(content, limit))
	return string(text), err == nil
}
