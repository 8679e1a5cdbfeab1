package detach

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"path"
	"path/filepath"

	"github.com/berth/berth/agent/picture"
	"github.com/berth/berth/agent/pipeline"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/userfile"
	"github.com/berth/berth/session/internal/box"
	"github.com/berth/berth/session/internal/detach/protocol"
	"github.com/berth/berth/session/internal/home"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/usage"
	"github.com/berth/berth/session/internal/work"
)

const (
	// maxIncluded bounds the ignored files of one job, which is held in memory.
	maxIncluded = 256 << 20
	// maxSettingsFile bounds each of the other files in the checkout.
	maxSettingsFile = 1 << 20
	// pipelineFolder has the pipeline's file, in the host's checkout.
	pipelineFolder = ".berth-pipeline"
)

// packSessions gives the job each session, with the user's edits and whatever an earlier sandbox still has.
func (s *sender) packSessions(ctx context.Context) error {
	if s.Resumed {
		if err := box.Salvage(ctx, s.hosts.planner, s.first); err != nil {
			return err
		}
		if err := s.first.CatchUp(ctx); err != nil {
			return err
		}
	}
	for _, session := range s.Sessions {
		packed, err := s.packSession(session)
		if err != nil {
			return err
		}
		s.job.Sessions = append(s.job.Sessions, packed)
	}
	return nil
}

func (s *sender) packSession(session *work.Session) (packed protocol.Session, err error) {
	book, record := s.hosts.book(), session.Record()
	packed.Record = protocol.Record{Session: record, ParentID: record.Parent}
	if packed.Files, err = session.Files.PortableNotes(); err != nil || !s.Resumed {
		return packed, err
	}
	if packed.Events, _, err = book.Store.Rows(&record, 0, new(math.MaxInt)); err != nil {
		return packed, err
	}
	if packed.Heard, err = book.HeardCount(record); err != nil {
		return packed, err
	}
	pictures, _ := os.ReadDir(filepath.Join(session.Ledger.Dir(), ledger.ImagesFolder)) // there may be none
	for _, entry := range pictures {
		name := path.Join(ledger.ImagesFolder, entry.Name())
		if data, err := userfile.ReadFile(filepath.Join(session.Ledger.Dir(), name), picture.MaxFile); err == nil { // the host reports one that is missing
			packed.Files[name] = data
		}
	}
	below, err := book.Descendants(record.ID)
	for _, child := range below {
		packed.Below = append(packed.Below, protocol.Record{Session: child, ParentID: child.Parent})
	}
	return packed, err
}

// packCheckout gives the job the refs, and the files that Berth reads in the user's checkout.
func (s *sender) packCheckout(ctx context.Context) error {
	repo, record := s.first.Repo, s.first.Record()
	checkout, err := describeCheckout(ctx, repo)
	if err != nil {
		return err
	}
	checkout.Key = home.RepoKey(cmp.Or(record.FirstRepo, record.Repo))
	if checkout.Refs, err = s.first.Files.Refs(ctx); err != nil {
		return err
	}
	included, err := s.first.Files.Included(ctx)
	if err != nil {
		return err
	}
	files := map[string]protocol.File{}
	if repo.Top != "" {
		if files, err = readCheckout(repo.Top, record.Dir, included); err != nil {
			return err
		}
	}
	if rules := []byte(git.LiteralRules(included)); len(included) > 0 {
		files[".worktreeinclude"] = protocol.File{Content: rules}
		files[".gitignore"] = protocol.File{Content: rules}
	}
	if given := s.Work.Pipeline; given != nil {
		text, err := userfile.ReadFile(given.File, pipeline.MaxSize)
		if err != nil {
			return err
		}
		name := path.Join(pipelineFolder, filepath.Base(given.File))
		files[name] = protocol.File{Content: text}
		s.job.Work.Pipeline = &store.Pipeline{File: name, Inputs: given.Inputs}
	}
	for name, file := range files {
		file.Path = []byte(name)
		checkout.Files = append(checkout.Files, file)
	}
	s.job.Checkout = checkout
	return nil
}

// describeCheckout returns the checkout's head, and those of git's settings that decide which files a session has, and in what form.
func describeCheckout(ctx context.Context, repo *git.Repo) (checkout protocol.Checkout, err error) {
	user, settings := repo.User("author"), repo.Config()
	checkout = protocol.Checkout{Head: repo.HeadRef(ctx), Ignore: repo.IgnoreRules(), Cone: repo.Cone()}
	checkout.Config = map[string]string{
		"user.name": user.Name, "user.email": user.Email,
		"core.autocrlf": cmp.Or(settings["core.autocrlf"], "false"), "core.eol": cmp.Or(settings["core.eol"], "native"),
	}
	checkout.Attributes, _ = os.ReadFile(repo.UserFile("core.attributesfile", "attributes")) // either may be missing
	checkout.InfoAttributes, _ = os.ReadFile(filepath.Join(repo.Common, "info", "attributes"))
	if checkout.Head == "HEAD" {
		checkout.Head, err = repo.Git.Output(ctx, "rev-parse", "--verify", "HEAD")
	}
	return checkout, err
}

// readCheckout returns the repository's settings, the instructions from the top down to dir, and the included files.
func readCheckout(top, dir string, included []string) (map[string]protocol.File, error) {
	root, err := os.OpenRoot(top)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	names := []string{config.RepoFile}
	for dir = path.Clean(dir); ; dir = path.Dir(dir) {
		names = append(names, path.Join(dir, "AGENTS.md"), path.Join(dir, "CLAUDE.md"))
		if dir == "." {
			break
		}
	}
	files := map[string]protocol.File{}
	for _, name := range names {
		if content, err := readIn(root, name, maxSettingsFile); err == nil { // a session passes over any other too
			files[name] = protocol.File{Content: content}
		}
	}
	room := int64(maxIncluded)
	for _, name := range included {
		file, err := readIncluded(root, name, room)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, usage.Errorf("cannot send %s, which .worktreeinclude names: %w", name, err).Hint("all such files together may have %d MiB", maxIncluded>>20)
		}
		room -= int64(len(file.Content))
		files[name] = file
	}
	return files, nil
}

func readIncluded(root *os.Root, name string, limit int64) (protocol.File, error) {
	info, err := root.Lstat(name)
	if err != nil {
		return protocol.File{}, err
	}
	if info.Mode().Type() == fs.ModeSymlink {
		target, err := root.Readlink(name)
		return protocol.File{Content: []byte(target), IsLink: true}, err
	}
	content, err := readIn(root, name, limit)
	return protocol.File{Content: content, IsExecutable: info.Mode()&0o100 != 0}, err
}

func readIn(root *os.Root, name string, limit int64) ([]byte, error) {
	file, err := root.OpenFile(name, userfile.ReadOnly, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return userfile.Content(file, limit)
}
