// Package guest is the program inside a sandbox. It runs commands, reads,
// writes and searches files, and reports what changed, for a host at the other
// end of one stream. It imports the standard library alone and needs only /bin/sh.
package guest

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/backends/internal/wire"
)

const closeLimit = 2 * killLimit

// Main runs the guest until its stream ends, kills its commands, and returns
// the exit code. The host passes on what it prints.
func Main(args []string) int {
	if err := run(args); err != nil {
		fmt.Fprintln(os.Stderr, "berth-guest:", err)
		return 1
	}
	return 0
}

func run(args []string) error {
	flags := flag.NewFlagSet("berth-guest", flag.ContinueOnError)
	reaper := flags.Bool("reaper", false, "run commands for the guest that started this process")
	portable := flags.Bool("portable", false, "with -reaper, make do with process groups")
	confine := flags.Bool("confine", false, "close what the sandbox's namespaces leave open")
	user := flags.Int("user", 0, "with -confine, give up root for this user and group")
	if err := flags.Parse(args); err != nil {
		return err
	}
	// Only SIGKILL from a command ends the processes that watch over it. The
	// runtime would die of the others, even as process 1.
	signal.Notify(make(chan os.Signal, 1),
		syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGPIPE, syscall.SIGQUIT, syscall.SIGABRT,
		syscall.SIGILL, syscall.SIGTRAP, syscall.SIGBUS, syscall.SIGFPE, syscall.SIGSEGV, syscall.SIGSYS)
	if *reaper {
		reap(flags.Args(), *portable)
		return nil
	}
	closeInherited()
	if *confine {
		if err := dropRights(*user); err != nil {
			return err
		}
	}
	return serve(stdio{os.Stdin, os.Stdout})
}

// closeInherited closes what the program that started Berth had left open. One
// descriptor of a folder would lead to all of the host's files.
func closeInherited() {
	entries, _ := os.ReadDir("/dev/fd") // every sandbox that confines has it
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		flags, _, errno := syscall.Syscall(syscall.SYS_FCNTL, uintptr(fd), syscall.F_GETFD, 0)
		if fd > 2 && errno == 0 && flags&syscall.FD_CLOEXEC == 0 { // the runtime's own have that flag
			_ = syscall.Close(fd)
		}
	}
}

type stdio struct {
	io.Reader
	io.WriteCloser
}

type guest struct {
	options   wire.Start
	workspace *change.Folder
	shell     *shell
	reapers   *reapers
	jobs      jobs
}

func serve(stream io.ReadWriteCloser) error {
	var started atomic.Pointer[guest]
	conn := wire.NewConn(stream, func(call *wire.Call) {
		var req wire.Request
		switch err := call.Get(&req, nil, nil); {
		case err != nil:
			call.Finish(nil, err)
		case started.Load() != nil:
			call.Finish(started.Load().handle(call, req))
		case req.Start != nil:
			g, err := start(*req.Start)
			started.Store(g)
			call.Finish(nil, err)
		default:
			call.Finish(nil, errors.New("the guest has not been started"))
		}
	})
	<-conn.Done()
	if g := started.Load(); g != nil {
		return g.close()
	}
	return nil
}

// close gives up after closeLimit, since the host cannot always kill a guest of another user.
func (g *guest) close() error {
	done := make(chan error, 1)
	go func() {
		g.reapers.close()
		done <- errors.Join(g.workspace.Close(), os.RemoveAll(g.shell.scratch))
	}()
	select {
	case err := <-done:
		return err
	case <-time.After(closeLimit):
		return errors.New("closing took too long")
	}
}

func start(options wire.Start) (*guest, error) {
	shell, err := newShell(options)
	if err != nil {
		return nil, err
	}
	reapers, err := newReapers(shell, options.Portable)
	if err != nil {
		return nil, err
	}
	workspace := change.Open(options.Workspace, change.Options{
		Hash:     options.Hash,
		Ignore:   options.Ignore,
		Cache:    filepath.Join(options.State, "files"),
		Watch:    !options.Portable,
		Borrowed: options.Borrowed,
	})
	return &guest{options: options, workspace: workspace, shell: shell, reapers: reapers}, nil
}

func (g *guest) handle(call *wire.Call, req wire.Request) (any, error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		select {
		case <-call.HungUp():
			cancel()
		case <-ctx.Done():
		}
	}()
	switch {
	case req.Run != nil:
		return g.run(call, *req.Run)
	case req.Job != nil:
		return g.jobs.act(ctx, *req.Job)
	case req.Read != nil:
		return g.read(ctx, call, *req.Read)
	case req.Write != nil:
		return nil, call.GetFiles(func(_ change.File, content io.Reader) error {
			return g.write(req.Write.Path, content)
		})
	case req.Search != nil:
		return g.search(ctx, *req.Search)
	case req.Sync != nil:
		return nil, g.sync(ctx, call, *req.Sync)
	case req.Quiet:
		g.reapers.killAll()
		return nil, nil
	}
	return nil, errors.New("the guest does not know this request")
}

// locate resolves a path of the host's, which is relative to the workspace or
// begins with ~ as a command's may.
func (g *guest) locate(path string) string {
	if rest, ok := strings.CutPrefix(path+"/", "~/"); ok {
		return filepath.Join(lookup(g.options.Env, "HOME"), rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(g.options.Workspace, path)
}
