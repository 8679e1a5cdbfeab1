// Package extras remembers how a session's sandbox differs from its checkpoints.
package extras

import (
	"bytes"
	"encoding/gob"
	"path/filepath"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/worktree/internal/state"
)

// File is the name of the file, in a session's folder, that has the extras.
const File = "extras"

// Extras is what a sandbox holds beyond its checkpoint's blobs. It is stored with gob.
type Extras struct {
	// Included are the ignored files that .worktreeinclude names. No checkpoint or commit has them.
	Included map[string]bool
	// StandIns are the base's filtered files. While one is unchanged, checkpoints
	// hold its blob, so that LFS content and decrypted text stay out of the repository.
	StandIns map[string]StandIn
	// Adopted are the files that children have added. They count as tracked, even where they are ignored.
	Adopted map[string]bool
	// Unfiltered are the blobs that were stored although their filter failed, or was turned off.
	Unfiltered map[string]bool
	// BeforeSetup has what each file was before a setup changed it.
	BeforeSetup map[setupFile]git.Entry
	// WasLent says that a sandbox has worked in the worktree itself, and MadeByCommands has the strays that it has left there.
	WasLent        bool
	MadeByCommands map[string]bool
	// Restores says that the session's agent writes files with placeholders in place of their secrets.
	Restores bool

	file string
}

// A StandIn is a filtered file's blob, with the id of the content that a checkout has for it.
type StandIn struct{ Blob, Content string }

// Load reads the extras from a session's folder. A new session has none.
func Load(stateDir string) (*Extras, error) {
	e := &Extras{
		file: filepath.Join(stateDir, File), Included: map[string]bool{}, StandIns: map[string]StandIn{},
		Adopted: map[string]bool{}, Unfiltered: map[string]bool{}, BeforeSetup: map[setupFile]git.Entry{},
	}
	return e, state.Load(e.file, e)
}

// Save stores the extras, if there are any.
func (e *Extras) Save() error {
	if len(e.Included)+len(e.StandIns)+len(e.Adopted)+len(e.Unfiltered)+len(e.BeforeSetup) == 0 && !e.WasLent && !e.Restores {
		return nil
	}
	return state.Save(e.file, e)
}

// EntryOf returns a file as a checkpoint holds it.
func (e *Extras) EntryOf(f change.File) git.Entry {
	i := git.EntryOf(f)
	if s, ok := e.StandIns[f.Path]; ok && s.Content == i.ID && i.IsFile() {
		i.ID = s.Blob
	}
	return i
}

// Portable returns the content of [File] for another machine, which has neither this machine's filters nor its worktree.
func (e *Extras) Portable() ([]byte, error) {
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(Extras{Included: e.Included, Adopted: e.Adopted, BeforeSetup: e.BeforeSetup, Restores: e.Restores})
	return data.Bytes(), err
}
