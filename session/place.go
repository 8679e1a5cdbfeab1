package session

import (
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/userfile"
)

const maxInstructions = 64 << 10

func (t *turn) place() agent.Place {
	r, mode := t.snapshot(), t.client.config.Approvals.Mode
	place := agent.Place{
		Workspace: t.layout.Workspace, Dir: path.Join(t.layout.Workspace, r.Dir), System: t.layout.System,
		Container: t.layout.Container, Remote: t.layout.Remote,
		Date: r.Created.Format(time.DateOnly), Confined: r.Confined, Network: r.Network, InPlace: r.InPlace, Empty: ownsRepo(r),
		Chat: t.start.chat, Subagent: r.Role == store.Subagent, Check: r.Check.Lines,
		Asks: mode == "manual" || mode != "off" && !r.Confined,
	}
	if ownsRepo(r) && !r.InPlace || r.Project != "" {
		return place
	}
	for _, dir := range slices.Compact([]string{"", r.Dir}) {
		if file, ok := t.instructions(r, dir); ok {
			place.Instructions = append(place.Instructions, file)
		}
	}
	return place
}

// instructions returns a folder's AGENTS.md, else its CLAUDE.md: from the
// session's base or, since many users keep them uncommitted, from the checkout.
func (t *turn) instructions(r store.Session, dir string) (agent.Instructions, bool) {
	sources := []func(name string) (string, bool){
		func(name string) (string, bool) { return t.repo.ReadFile(r.Base, name, maxInstructions+1) },
		func(name string) (string, bool) { return readRegular(r.Checkout, name, maxInstructions+1) },
	}
	if r.InPlace {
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
				} else if err := userfile.CheckUTF8(name, text); err != nil && t.start.order == nil {
					t.notify(inOneLine(err))
				}
				return agent.Instructions{Path: name, Text: strings.ToValidUTF8(text, "\ufffd")}, true
			}
		}
	}
	return agent.Instructions{}, false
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
