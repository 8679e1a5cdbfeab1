// Package attach gives a chat's message the files, folders and pictures that the user has named in it.
//
// The session's files are read in its sandbox, by the tool read_file and through the gate, and never by a link that
// leads out of the workspace. Of this machine's own files it reads only pictures, and only those whose paths a person at the terminal has seen.
package attach

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/agent/picture"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/policy"
	"github.com/berth/berth/session/internal/drive"
)

const (
	// maxText bounds the bytes of text that go with one message. A file that would get less than minText is left out.
	maxText = 100_000
	minText = 500
)

// Preface begins each addition of Berth's to a message of the user's.
const Preface = "\n\n[Berth] "

// Files returns a message with the files that it names, and tells the user of each. The window is the most tokens that the model takes.
// A word that names no file stays as it is. The journal must not be at work on a step.
func Files(ctx context.Context, env *drive.Env, message model.Message, window int, seen *Seen) model.Message {
	mentions := findMentions(message.Text)
	if len(mentions) == 0 {
		return message
	}
	a := &attacher{env: env, record: env.Record(), userDir: env.Cleaner.Opener.Dir, seen: seen, message: message, room: maxText, done: map[reading]bool{}}
	if window > 0 { // as many bytes as tokens are about a quarter of the window
		a.room = min(a.room, window)
	}
	err := a.look(ctx, mentions)
	a.lookFailed = err != nil
	if err != nil && ctx.Err() == nil && env.Box.Failure() == nil {
		env.Ledger().Notify("cannot attach the session's files: " + err.Error())
	}
	for _, m := range mentions {
		if ctx.Err() == nil && !a.fromWorkspace(ctx, m) {
			a.fromHost(ctx, m)
		}
	}
	return a.message
}

// An attacher adds to one message.
type attacher struct {
	env     *drive.Env
	record  store.Session
	userDir string
	seen    *Seen
	// found has what the workspace holds at the paths that the message may name, and reader reads there.
	found  map[string]backends.Found
	reader tools.Set
	// lookFailed says that it is not known what the workspace holds.
	lookFailed bool

	message model.Message
	// room is the number of bytes that may still be added. done has all that has been dealt with.
	room int
	done map[reading]bool
}

// look asks the sandbox about all paths that the mentions may mean. A message that names none does not wait for the sandbox.
func (a *attacher) look(ctx context.Context, mentions []mention) error {
	var paths []string
	for _, m := range mentions {
		for _, r := range a.inWorkspace(m) {
			paths = append(paths, r.path)
		}
	}
	if len(paths) == 0 {
		return nil
	}
	if err := a.env.Journal.Settle(); err != nil {
		return err
	}
	sandbox, err := a.env.Box.Ready(ctx)
	if err != nil {
		return err
	}
	a.reader = tools.New(tools.Options{Sandbox: workspace{sandbox: sandbox}, Toolsets: []string{"file"}, Secrets: a.env.Book.Mask.Secrets()})
	a.found, err = sandbox.Look(ctx, paths)
	return err
}

// inWorkspace returns what a mention may mean in the workspace. Without an @, that is only a picture's relative name.
func (a *attacher) inWorkspace(m mention) (readings []reading) {
	for _, r := range m.readings {
		if !m.marked && (isAnchored(r.path) || !a.env.Attended || !a.seen.has(m)) {
			continue
		}
		for _, place := range a.placesOf(r.path) {
			if filepath.IsLocal(place) && !strings.Contains(place, "\x00") {
				readings = append(readings, reading{path: place, first: r.first, count: r.count})
			}
		}
	}
	return readings
}

// placesOf returns the paths that a name may have from the top of the workspace. A name starts where commands start, or else at the top.
func (a *attacher) placesOf(name string) []string {
	if isAnchored(name) {
		inCheckout, _ := filepath.Rel(a.record.Checkout, onHost(name, a.userDir)) // both are absolute
		return []string{inCheckout}
	}
	return slices.Compact([]string{path.Join(a.record.Dir, name), path.Clean(name)})
}

// isAnchored reports whether a name means the same in every folder.
func isAnchored(name string) bool {
	return path.IsAbs(name) || strings.HasPrefix(name, "~/") || strings.HasPrefix(name, "file://")
}

// fromWorkspace attaches what a mention names in the workspace, and reports whether anything is there.
func (a *attacher) fromWorkspace(ctx context.Context, m mention) bool {
	readings := a.inWorkspace(m)
	at := slices.IndexFunc(readings, func(r reading) bool { return a.found[r.path] != backends.Found{} })
	if at < 0 {
		return false
	}
	if r := readings[at]; !a.done[r] {
		a.done[r] = true
		content, err := a.attach(ctx, r, a.found[r.path])
		a.report(r.path, content, err)
	}
	return true
}

// attach adds a file or a folder to the message, and returns a few words on what it has added.
func (a *attacher) attach(ctx context.Context, r reading, found backends.Found) (content string, err error) {
	if found.Problem != "" {
		return "", fmt.Errorf("%.200s", found.Problem)
	}
	if a.room < minText {
		return "", errors.New("the message has no more room")
	}
	arguments := map[string]any{"path": r.path}
	if r.first > 0 {
		arguments["offset"] = r.first
	}
	if r.count > 0 {
		arguments["limit"] = r.count
	}
	encoded, _ := json.Marshal(arguments) // texts and numbers always encode
	read, err := a.reader.Prepare(model.Call{Name: "read_file", Arguments: string(encoded)})
	if err != nil {
		return "", err
	}
	if decision := a.env.Gate.Admit(ctx, read.Request, a.env.Journal.Settle); decision.Verdict != policy.Allow {
		return "", errors.New(decision.Reason)
	}
	if found.Folder {
		return a.addListing(r.path, found), nil
	}
	switch result := read.Run(ctx); {
	case result.Failed:
		return "", errors.New(strings.TrimPrefix(result.Cause, "Error: "))
	case len(result.Images) > 0:
		return a.addPicture(result.Images[0])
	default:
		return a.addFile(r, result.Text), nil
	}
}

func (a *attacher) addListing(folder string, found backends.Found) (content string) {
	names, cut := a.fit(a.env.Mask(strings.ToValidUTF8(found.Names, "\ufffd")))
	content = count(strings.Count(names, "\n"), "name")
	if cut || found.More > 0 {
		names += "[and more]"
		content = "its first " + content
	}
	a.add(fmt.Sprintf("The user has attached the list of the folder %q:\n%s", folder, cmp.Or(names, "[the folder is empty]")))
	return "a folder, " + content
}

// addFile takes a file's text as read_file gives it, with a number on each line and any notes in brackets.
func (a *attacher) addFile(r reading, numbered string) (content string) {
	text, cut := a.fit(numbered)
	lines := 0
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "[") {
			lines++
		}
	}
	if cut {
		text += fmt.Sprintf("[cut here; go on with offset %d]", max(r.first, 1)+lines)
	}
	a.add(fmt.Sprintf("The user has attached %q. This is what read_file gives:\n%s", r.path, text))
	switch {
	case r.first > 0:
		return fmt.Sprintf("%s from line %d", count(lines, "line"), r.first)
	case strings.Contains(text, "\n[cut here"):
		return "its first " + count(lines, "line")
	}
	return count(lines, "line")
}

// fit returns as many whole lines of a text as there is room for.
func (a *attacher) fit(text string) (_ string, cut bool) {
	if len(text) <= a.room {
		return text, false
	}
	return text[:strings.LastIndexByte(text[:a.room], '\n')+1], true
}

func (a *attacher) add(text string) {
	a.message.Text += Preface + a.env.Mask(strings.TrimRight(text, "\n"))
	a.room -= len(text)
}

func (a *attacher) addPicture(image model.Image) (content string, err error) {
	switch isSame := func(other model.Image) bool { return other.ID == image.ID }; {
	case slices.ContainsFunc(a.message.Images, isSame):
	case len(a.message.Images) >= picture.MaxPerMessage:
		return "", fmt.Errorf("a message takes at most %d pictures", picture.MaxPerMessage)
	default:
		image.Name = a.env.Mask(image.Name)
		a.message.Images = append(slices.Clip(a.message.Images), image)
	}
	return fmt.Sprintf("a picture, %dx%d", image.Width, image.Height), nil
}

// fromHost attaches the picture that a mention names on this machine. Of any other file here, it tells the user why it stays behind.
func (a *attacher) fromHost(ctx context.Context, m mention) {
	mayBeSessions := a.lookFailed && len(a.inWorkspace(m)) > 0
	if !a.env.Attended || mayBeSessions {
		return
	}
	for _, r := range m.readings {
		file := reading{path: onHost(r.path, a.userDir)}
		if _, err := os.Lstat(file.path); err != nil {
			continue
		}
		switch {
		case a.done[file]:
		case a.seen.has(m):
			a.done[file] = true
			content, err := a.attachFromHost(ctx, file.path)
			a.report(withoutScheme(r.path), content, err)
		case looksLikePicture(file.path):
			a.report(withoutScheme(r.path), "", errors.New("its path was out of your sight, as in a folded paste"))
		}
		return
	}
	if last := m.readings[len(m.readings)-1].path; a.seen.has(m) && looksLikePicture(last) && isAnchored(last) {
		a.report(withoutScheme(last), "", fs.ErrNotExist)
	}
}

func (a *attacher) attachFromHost(ctx context.Context, file string) (content string, err error) {
	if looksLikePicture(file) {
		home, _ := os.UserHomeDir() // without a home, no rule can name one
		folders := policy.Paths{Workspace: a.record.Checkout, Home: home}
		if decision := a.env.Gate.AdmitHostFile(ctx, namesOf(file, folders), folders); decision.Verdict != policy.Allow {
			return "", errors.New(decision.Reason)
		}
		image, err := readHostPicture(ctx, file, a.record.Checkout, a.env.Settings.Home)
		if err != nil {
			return "", err
		}
		return a.addPicture(image)
	}
	if strings.HasPrefix(file, a.record.Checkout+"/") && !a.record.Private {
		return "", errors.New("the session does not have it; /sync brings in what git does not ignore")
	}
	return "", errors.New("it is none of the session's files, and no picture")
}

func (a *attacher) report(name, content string, err error) {
	event := agent.Attached{Path: name, Content: content}
	if err != nil {
		event.Problem = err.Error()
	}
	a.env.Journal.Emit(event)
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// A workspace is a sandbox as read_file uses it, which only reads. It reads nothing outside the workspace.
type workspace struct {
	tools.Sandbox
	sandbox *backends.Sandbox
}

func (w workspace) Read(ctx context.Context, name string, line, lines, size int) (tools.Excerpt, error) {
	excerpt, err := w.sandbox.Read(ctx, backends.Read{Path: name, Line: line, Lines: lines, Bytes: size, Beneath: true})
	return tools.Excerpt(excerpt), err
}
