package session

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/session/internal/detach/host"
	"github.com/berth/berth/session/internal/detach/protocol"
	"github.com/berth/berth/session/internal/home"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/work"
)

// A Host is Berth on the far side of [Start.Detach]. The hidden command `berth host` is its only use.
type Host struct {
	// Root is the folder of the ssh backend, and Name that of the home in it which belongs to the user's machine.
	Root, Name string
	// Guest is the path of the guest that the user's machine has sent, and GuestVersion is its version.
	Guest, GuestVersion string
}

func (h Host) home() home.Dir { return home.Dir(filepath.Join(h.Root, "homes", filepath.Base(h.Name))) }

// open returns a client that knows nothing of the host's own settings. As Hermes Agent's home, the whole root is hidden from sandboxes.
func (h Host) open(dir string, carried *config.Carried, set []string) (*Client, error) {
	environ := []string{"HOME=" + os.Getenv("HOME"), "BERTH_HOME=" + h.home().Path(), "HERMES_HOME=" + h.Root}
	c, err := open(Options{}, config.Options{Carried: carried, Set: set, Environ: environ, Dir: dir})
	if err == nil {
		c.book.NumbersNames = true
		c.opener.HidesWorktrees = true
	}
	return c, err
}

// Serve answers the user's machine until its input ends. The worker is a command that calls [Host.Work].
func (h Host) Serve(in io.Reader, out io.Writer, worker func() *exec.Cmd) error {
	// Git's settings come from the user's machine too, and a run must not lean on a login that ends before it does.
	err := errors.Join(os.Setenv("GIT_CONFIG_GLOBAL", os.DevNull), os.Setenv("GIT_CONFIG_NOSYSTEM", "1"), os.Unsetenv("SSH_AUTH_SOCK"))
	if err != nil {
		return err
	}
	c, err := h.open(h.Root, &config.Carried{}, nil)
	if err != nil {
		return err
	}
	defer c.Close()
	if err := h.linkPrograms(); err != nil {
		return err
	}
	server := host.Server{Opener: c.opener, Cleaner: c.cleaner, Queue: c.queue, Worker: worker}
	return server.Serve(in, out)
}

// linkPrograms gives the home the agents and the guest that the ssh backend has sent. A Berth
// from `go install` would otherwise compile the guest, and Go is seldom on the PATH of an SSH command.
func (h Host) linkPrograms() error {
	if err := ignoreExisting(os.Symlink(filepath.Join(h.Root, "bundles"), h.home().Path("agents"))); err != nil {
		return err
	}
	guests := backends.Guests{Dir: h.home().Path("guests")}
	if guests.Version() != h.GuestVersion {
		return nil
	}
	guest := guests.Path(runtime.GOOS, runtime.GOARCH)
	if err := os.MkdirAll(filepath.Dir(guest), 0o700); err != nil {
		return err
	}
	return ignoreExisting(os.Link(h.Guest, guest))
}

func ignoreExisting(err error) error {
	if errors.Is(err, os.ErrExist) {
		return nil
	}
	return err
}

// Work reads a job, and runs it to its end. It writes to verdict once: when the sessions run, or when they cannot start.
func (h Host) Work(ctx context.Context, in io.Reader, verdict io.Writer) {
	var once sync.Once
	report := func(err error) {
		once.Do(func() { _ = json.NewEncoder(verdict).Encode(protocol.FailureOf(err)) }) // the run goes on without a reader
	}
	var job protocol.Job
	err := json.NewDecoder(in).Decode(&job)
	if err == nil {
		err = h.work(ctx, &job, func() { report(nil) })
	}
	report(err)
}

// work returns nil once the sessions are stored, since their records then have any failure.
func (h Host) work(ctx context.Context, job *protocol.Job, started func()) error {
	if err := host.Probe(ctx, job.Addresses); err != nil {
		return err
	}
	lock, err := ledger.LockFolder(host.WorkerDir(h.home(), job.Turn), time.Second)
	if err != nil {
		return err
	}
	defer lock.Close()
	if self, err := os.Executable(); err == nil {
		var programs backends.Bundles // whose lock keeps the program from being swept away
		_ = programs.Add(backends.Bundle{Key: "berth", Dir: filepath.Dir(filepath.Dir(self))})
		defer programs.Close()
	}
	hasStarted := false
	err = h.run(ctx, job, func() {
		hasStarted = true
		started()
	})
	if err != nil && !hasStarted { // the checkout may hold the user's ignored files, and no session will remove it
		err = errors.Join(err, os.RemoveAll(host.CheckoutOf(h.home(), job)))
	}
	return err
}

func (h Host) run(ctx context.Context, job *protocol.Job, started func()) error {
	if err := host.WriteCheckout(ctx, h.home(), job); err != nil {
		return err
	}
	c, err := h.open(host.CheckoutOf(h.home(), job), job.Settings, job.Set)
	if err != nil {
		return err
	}
	defer c.Close()
	start, err := c.startOf(job)
	if err != nil {
		return err
	}
	return c.do(ctx, job, start, started)
}

// startOf returns the start that gives a job its sessions.
func (c *Client) startOf(job *protocol.Job) (Start, error) {
	todo := job.Work
	start := Start{Prepare: todo.Prepare, Setup: todo.Setup, Verify: todo.Verify, Attempts: todo.Attempts, clean: true}
	for _, picture := range todo.Pictures {
		picture.Image.Data = picture.Data
		start.Images = append(start.Images, picture.Image)
	}
	if job.Resumed {
		start.Resume = job.Sessions[0].Record.ID
		return start, host.Restore(c.book, job, job.Sessions[0])
	}
	undrafted := job.Sessions
	start.draft = func(ctx context.Context) (*work.Session, error) {
		sent := undrafted[0]
		undrafted = undrafted[1:]
		return c.opener.DraftCopy(ctx, host.Localize(c.book, job, sent.Record), func(dir string) error { return host.WriteFiles(dir, sent.Files) })
	}
	return start, nil
}

// do runs a job as the user's command would have on the user's machine.
func (c *Client) do(ctx context.Context, job *protocol.Job, start Start, started func()) (err error) {
	begun := func(infos []Info) {
		for _, info := range infos {
			for _, notice := range job.Notices {
				c.book.Show(info.Session, agent.Notice(notice))
			}
		}
		_ = c.book.Store.Sync() // the turn reports a store that fails
		started()
	}
	start.Started = func(info Info) { begun([]Info{info}) }
	var info Info
	switch todo := job.Work; {
	case todo.Pipeline != nil:
		info, err = c.Pipeline(ctx, todo.Pipeline.File, todo.Pipeline.Inputs, start)
	case todo.Line != "":
		var e Execution
		e, err = c.Exec(ctx, todo.Line, nil, nil, start)
		info = e.Info
	case todo.Jobs > 0:
		_, err = c.RunEach(ctx, todo.Tasks, start, Each{Jobs: todo.Jobs, Started: begun})
	default:
		info, err = c.Run(ctx, todo.Tasks[0], start)
	}
	if info.Session != "" {
		return nil
	}
	return err
}
