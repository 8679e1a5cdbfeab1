package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/userfile"
	"github.com/berth/berth/session/internal/detach/protocol"
	"github.com/berth/berth/session/internal/home"
	"github.com/berth/berth/session/internal/ledger"
)

// A repository is the host's copy of one of the user's, which all its sessions share. It has no files of its own.
type repository struct{ dir string }

func repositoryIn(dir home.Dir, key string) repository {
	return repository{dir.Path("repos", filepath.Base(key))}
}

func (r repository) gitDir() string { return filepath.Join(r.dir, ".git") }

func (r repository) git() git.Runner { return git.Runner{Dir: r.dir} }

// change has the repository to itself, apart from the sessions that run.
func (r repository) change(do func() error) error {
	lock, err := ledger.LockFolder(r.dir, time.Minute)
	if err != nil {
		return fmt.Errorf("cannot change %s: %w", r.dir, err)
	}
	return errors.Join(do(), lock.Close())
}

// openRepository makes the copy if need be, and says what it has.
func (s *Server) openRepository(ctx context.Context, wanted protocol.Repository) (history protocol.History, err error) {
	r := repositoryIn(s.book().Home, wanted.Key)
	err = r.change(func() error {
		if err := r.git().Run(ctx, "init", "--quiet", "--template=", "--object-format="+wanted.Hash); err != nil {
			return err
		}
		// The earlier commits stay, since what was sent with them still lacks its parents.
		history.Shallow = slices.Compact(slices.Sorted(slices.Values(append(r.shallow(), wanted.Shallow...))))
		return r.setShallow(history.Shallow)
	})
	if err != nil {
		return history, err
	}
	objects, err := r.git().Output(ctx, "for-each-ref", "--format=%(objectname)")
	history.Tips = strings.Fields(objects)
	return history, err
}

// shallow returns the commits whose parents are missing.
func (r repository) shallow() []string {
	lines, _ := os.ReadFile(filepath.Join(r.gitDir(), "shallow")) // there may be none
	return strings.Fields(string(lines))
}

func (r repository) setShallow(commits []string) error {
	name := filepath.Join(r.gitDir(), "shallow")
	if len(commits) == 0 {
		return os.RemoveAll(name)
	}
	return userfile.Replace(name, []byte(strings.Join(commits, "\n")+"\n"), 0o600)
}

func (s *Server) takePack(ctx context.Context, key string, pack io.Reader) error {
	g := repositoryIn(s.book().Home, key).git()
	g.Stdin = pack
	return g.Run(ctx, "index-pack", "--stdin", "--fix-thin")
}

// update gives the repository the refs and the settings of the user's checkout.
func (r repository) update(ctx context.Context, checkout protocol.Checkout) error {
	isDeepened := func(commit string) bool { return slices.Contains(checkout.Deepened, commit) }
	if err := r.setShallow(slices.DeleteFunc(r.shallow(), isDeepened)); err != nil {
		return err
	}
	if err := r.configure(ctx, checkout); err != nil {
		return err
	}
	return r.updateRefs(ctx, checkout.Refs)
}

// configure names a file for the ignore rules and one for the attributes, or git would read those in the account's ~/.config/git.
func (r repository) configure(ctx context.Context, checkout protocol.Checkout) error {
	info := filepath.Join(r.gitDir(), "info")
	for name, content := range map[string][]byte{"exclude": checkout.Ignore, "attributes": checkout.InfoAttributes, "user-attributes": checkout.Attributes} {
		if err := userfile.Replace(filepath.Join(info, name), content, 0o600); err != nil {
			return err
		}
	}
	settings := map[string]string{"core.excludesFile": os.DevNull, "core.attributesFile": filepath.Join(info, "user-attributes"), "extensions.worktreeConfig": "true"}
	maps.Copy(settings, checkout.Config)
	for key, value := range settings {
		if err := r.git().Run(ctx, "config", "--", key, value); err != nil {
			return err
		}
	}
	return nil
}

func (r repository) updateRefs(ctx context.Context, wanted map[string]string) error {
	g := r.git()
	refs, err := g.Output(ctx, "for-each-ref", "--format=%(refname) %(objectname)")
	if err != nil {
		return err
	}
	// The deletions are a transaction of their own, since a new ref may have the name of an old one's folder.
	var deletions, updates strings.Builder
	have := map[string]string{}
	for line := range strings.Lines(refs) {
		name, object, _ := strings.Cut(strings.TrimSpace(line), " ")
		have[name] = object
		if isSessions := strings.HasPrefix(name, "refs/berth/") || strings.HasPrefix(name, "refs/heads/berth/"); !isSessions && wanted[name] == "" {
			fmt.Fprintf(&deletions, "delete %s\n", name)
		}
	}
	for name, object := range wanted {
		if have[name] != object {
			fmt.Fprintf(&updates, "update %s %s\n", name, object)
		}
	}
	for _, orders := range []string{deletions.String(), updates.String()} {
		if err := g.WithInput(orders).Run(ctx, "update-ref", "--stdin"); err != nil {
			return err
		}
	}
	return nil
}

// CheckoutOf returns the folder that stands for the user's checkout in a job. It has only the files that Berth reads there.
func CheckoutOf(dir home.Dir, job *protocol.Job) string {
	return dir.Path("checkouts", filepath.Base(job.Turn))
}

// WriteCheckout makes that folder, and brings the repository up to date.
func WriteCheckout(ctx context.Context, dir home.Dir, job *protocol.Job) error {
	r := repositoryIn(dir, job.Checkout.Key)
	if err := r.change(func() error { return r.update(ctx, job.Checkout) }); err != nil {
		return err
	}
	if err := os.MkdirAll(CheckoutOf(dir, job), 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(CheckoutOf(dir, job))
	if err != nil {
		return err
	}
	defer root.Close()
	for _, file := range slices.Concat(job.Checkout.Files, r.gitFiles(job.Checkout)) {
		if err := writeFile(root, file); err != nil {
			return err
		}
	}
	return nil
}

// gitFiles returns a git directory like a linked worktree's, so that each job has its own head and its own cone.
func (r repository) gitFiles(checkout protocol.Checkout) (files []protocol.File) {
	add := func(name, content string) {
		files = append(files, protocol.File{Path: []byte(path.Join(".git", name)), Content: []byte(content)})
	}
	add("commondir", r.gitDir()+"\n")
	if git.IsID(checkout.Head) {
		add("HEAD", checkout.Head+"\n")
	} else {
		add("HEAD", "ref: "+checkout.Head+"\n")
	}
	if cone := checkout.Cone; cone != nil {
		add(git.SparseFile, cone.Patterns)
		add("config.worktree", fmt.Sprintf("[core]\nsparseCheckout = true\nsparseCheckoutCone = %t\n", cone.ConeMode))
	}
	return files
}

func writeFile(root *os.Root, file protocol.File) error {
	name, mode := string(file.Path), fs.FileMode(0o644)
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	if file.IsLink {
		return root.Symlink(string(file.Content), name)
	}
	if file.IsExecutable {
		mode = 0o755
	}
	return root.WriteFile(name, file.Content, mode)
}

// sweepCheckouts removes the checkouts that no session has, since they may hold the user's ignored files.
func (s *Server) sweepCheckouts() error {
	top, err := s.book().Store.Newest("", -1)
	if err != nil {
		return err
	}
	records, err := s.book().WithDescendants(top...)
	if err != nil {
		return err
	}
	folders, _ := os.ReadDir(s.book().Home.Path("checkouts")) // there may be none
	for _, folder := range folders {
		dir := s.book().Home.Path("checkouts", folder.Name())
		inUse := ledger.FolderLocked(WorkerDir(s.book().Home, folder.Name()))
		if !inUse && !slices.ContainsFunc(records, func(r store.Session) bool { return r.Checkout == dir }) {
			err = errors.Join(err, os.RemoveAll(dir), os.RemoveAll(WorkerDir(s.book().Home, folder.Name())))
		}
	}
	return err
}

// WorkerDir returns the folder whose lock the process of a job has, from before it writes its checkout.
func WorkerDir(dir home.Dir, turn string) string { return dir.Path("workers", filepath.Base(turn)) }
