package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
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

// openRepository makes the copy if need be, and returns the objects of its refs.
func (s *Server) openRepository(ctx context.Context, wanted protocol.Repository) ([]string, error) {
	r := repositoryIn(s.book().Home, wanted.Key)
	err := r.change(func() error {
		if err := r.git().Run(ctx, "init", "--quiet", "--template=", "--object-format="+wanted.Hash); err != nil {
			return err
		}
		return r.addShallow(wanted.Shallow)
	})
	if err != nil {
		return nil, err
	}
	objects, err := r.git().Output(ctx, "for-each-ref", "--format=%(objectname)")
	return strings.Fields(objects), err
}

// addShallow keeps the earlier lines, since what was sent with them still lacks its parents.
func (r repository) addShallow(lines string) error {
	if lines == "" {
		return nil
	}
	name := filepath.Join(r.gitDir(), "shallow")
	earlier, _ := os.ReadFile(name) // there may be none
	commits := slices.Compact(slices.Sorted(strings.FieldsSeq(string(earlier) + lines)))
	return userfile.Replace(name, []byte(strings.Join(commits, "\n")+"\n"), 0o600)
}

func (s *Server) takePack(ctx context.Context, key string, pack io.Reader) error {
	g := repositoryIn(s.book().Home, key).git()
	g.Stdin = pack
	return g.Run(ctx, "index-pack", "--stdin", "--fix-thin")
}

// update gives the repository the refs and the settings of the user's checkout.
func (r repository) update(ctx context.Context, checkout protocol.Checkout) error {
	g := r.git()
	for key, value := range map[string]string{"user.name": checkout.Name, "user.email": checkout.Email} {
		if err := g.Run(ctx, "config", "--", key, value); err != nil {
			return err
		}
	}
	if err := userfile.Replace(filepath.Join(r.gitDir(), "info", "exclude"), checkout.Ignore, 0o600); err != nil {
		return err
	}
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
		if isSessions := strings.HasPrefix(name, "refs/berth/") || strings.HasPrefix(name, "refs/heads/berth/"); !isSessions && checkout.Refs[name] == "" {
			fmt.Fprintf(&deletions, "delete %s\n", name)
		}
	}
	for name, object := range checkout.Refs {
		if have[name] != object {
			fmt.Fprintf(&updates, "update %s %s\n", name, object)
		}
	}
	for _, orders := range []string{deletions.String(), updates.String()} {
		if err := g.WithInput(orders).Run(ctx, "update-ref", "--stdin"); err != nil {
			return err
		}
	}
	if checkout.Head == "" {
		return nil
	}
	return g.Run(ctx, "symbolic-ref", "HEAD", checkout.Head)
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
	for _, file := range append(job.Checkout.Files, protocol.File{Path: []byte(".git"), Content: []byte("gitdir: " + r.gitDir() + "\n")}) {
		if err := writeFile(root, file); err != nil {
			return err
		}
	}
	return nil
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
