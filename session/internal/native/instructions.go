package native

import (
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/userfile"
	"github.com/berth/berth/session/internal/drive"
)

const (
	// maxInstructions bounds the bytes of an AGENTS.md that the model is given, and again those of all that the file imports.
	maxInstructions = 64 << 10
	maxImports      = 20
)

// instructions finds a repository's instructions for agents.
type instructions struct {
	env    *drive.Env
	record store.Session
}

// forPrompt returns the instructions of each folder from the top to the one where commands start.
func (in instructions) forPrompt() []tools.Instructions {
	return in.of(foldersDownTo(in.record.Dir))
}

// forFile returns the instructions of a file's folders, apart from those in the prompt.
func (in instructions) forFile(file string) []tools.Instructions {
	file = strings.TrimPrefix(path.Clean(file), in.env.Site.Layout.Workspace+"/")
	if !filepath.IsLocal(file) {
		return nil
	}
	inPrompt := foldersDownTo(in.record.Dir)
	return in.of(slices.DeleteFunc(foldersDownTo(path.Dir(file)), func(dir string) bool { return slices.Contains(inPrompt, dir) }))
}

// foldersDownTo returns ".", "a" and "a/b" for a/b.
func foldersDownTo(dir string) []string {
	if dir = path.Clean(dir); dir == "." {
		return []string{dir}
	}
	return append(foldersDownTo(path.Dir(dir)), dir)
}

func (in instructions) of(folders []string) (all []tools.Instructions) {
	if r := in.record; r.OwnsRepo() && r.Location() == store.InWorktree || r.Location() == store.OnSSHHost { // the user's folder is no part of the work
		return nil
	}
	for _, dir := range folders {
		if file, ok := in.find(dir); ok {
			all = append(all, in.withImports(file)...)
		}
	}
	return all
}

// find returns a folder's AGENTS.md, else its CLAUDE.md: from the
// session's base or, since many users keep them uncommitted, from the checkout.
func (in instructions) find(dir string) (tools.Instructions, bool) {
	sources := []func(name string) (string, bool){
		in.readCommitted,
		func(name string) (string, bool) { return readRegular(in.record.Checkout, name, maxInstructions+1) },
	}
	if in.record.Location() == store.InCheckout {
		slices.Reverse(sources)
	} else if in.record.Private { // the folder is no part of it
		sources = sources[:1]
	}
	for _, name := range []string{path.Join(dir, "AGENTS.md"), path.Join(dir, "CLAUDE.md")} {
		for _, read := range sources {
			if text, ok := read(name); ok {
				return in.decode(name, text, maxInstructions), true
			}
		}
	}
	return tools.Instructions{}, false
}

func (in instructions) readCommitted(name string) (string, bool) {
	return in.env.Session.Repo.ReadFile(in.record.Base, name, maxInstructions+1)
}

// decode returns at most limit bytes of a file as valid text.
func (in instructions) decode(name, data string, limit int) tools.Instructions {
	text := userfile.Decode([]byte(data[:min(len(data), limit)]))
	if len(data) > limit {
		text += "\n[cut here; read the file for the rest]"
	} else if err := userfile.CheckUTF8(name, text); err != nil && !in.env.IsChild() {
		in.env.Ledger().Notify(hint.OneLine(err))
	}
	return tools.Instructions{Path: name, Text: strings.ToValidUTF8(text, "\ufffd")}
}

// withImports returns a file, and then those that it imports as @path, at any depth. An import is read
// from the session's base alone, so that a repository can have no other file of the user's sent to the model.
func (in instructions) withImports(file tools.Instructions) []tools.Instructions {
	all := []tools.Instructions{file}
	room := maxInstructions
	for i := 0; i < len(all); i++ {
		for _, name := range importsOf(all[i]) {
			isNew := !slices.ContainsFunc(all, func(other tools.Instructions) bool { return other.Path == name })
			if !isNew || len(all) > maxImports || room <= 0 {
				continue
			}
			if data, ok := in.readCommitted(name); ok && !strings.Contains(userfile.Decode([]byte(data)), "\x00") {
				all = append(all, in.decode(name, data, room))
				room -= len(data)
			}
		}
	}
	return all
}

// importsOf returns the paths in the repository that a file names as @path, outside code.
func importsOf(file tools.Instructions) (names []string) {
	if !strings.Contains(file.Text, "@") {
		return nil
	}
	prose := regexp.MustCompile("(?s)```.*?```|`[^`\n]*`").ReplaceAllString(file.Text, " ")
	for word := range strings.FieldsSeq(prose) {
		relative, isImport := strings.CutPrefix(strings.Trim(word, "().,;:*"), "@")
		if name := path.Join(path.Dir(file.Path), relative); isImport && !path.IsAbs(relative) && filepath.IsLocal(name) {
			names = append(names, name)
		}
	}
	return names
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
