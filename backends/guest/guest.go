package guest

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/backends/internal/envvar"
	"github.com/berth/berth/backends/internal/jail"
	"github.com/berth/berth/backends/internal/wire"
)

const closeLimit = 2 * killLimit

type guest struct {
	options   wire.Start
	workspace *change.Folder
	shell     *shell
	reapers   *reapers
	jobs      jobs
	heard     heard
	kept      keptOutputs
	ports     ports
	trust     trust
	ceilings  *ceilings
	awaited   awaited
}

// serve answers the host until the stream ends, or leave is closed.
func serve(stream io.ReadWriteCloser, leave <-chan struct{}, bounds bounds) error {
	var started atomic.Pointer[guest]
	conn := wire.NewConn(stream, func(call *wire.Call) {
		var req wire.Request
		switch err := call.Get(&req, nil, nil); {
		case err != nil:
			call.Finish(nil, err)
		case started.Load() != nil:
			started.Load().answer(call, req)
		case req.Start != nil:
			call.Conn().SetFar(req.Start.Far)
			g, err := start(*req.Start, bounds)
			started.Store(g)
			call.Finish(wire.Started{LacksRoots: err == nil && g.trust.lacksRoots}, err)
		default:
			call.Finish(nil, errors.New("the guest has not been started"))
		}
	})
	select {
	case <-conn.Done():
	case <-leave:
		go conn.Break(errors.New("another guest has come")) // closing may wait for a write that is stuck
	}
	if g := started.Load(); g != nil {
		return g.close()
	}
	return nil
}

// close gives up after closeLimit, since the host cannot always kill a guest of another user.
func (g *guest) close() error {
	done := make(chan error, 1)
	go func() {
		g.ports.close()
		g.trust.writing.Wait()
		g.ceilings.watchdog.Close()
		g.reapers.close()
		done <- errors.Join(g.workspace.Close(), os.RemoveAll(g.shell.scratch), g.kept.removeAll())
	}()
	select {
	case err := <-done:
		return err
	case <-time.After(closeLimit):
		return errors.New("closing took too long")
	}
}

func start(options wire.Start, bounds bounds) (_ *guest, err error) {
	g := &guest{}
	if options.Container {
		options.Env = jail.InImage(os.Environ(), options.Env)
		bounds.kills = containerKills()
		if err := completeEnvironment(options.Layout); err != nil {
			return nil, err
		}
	}
	if options.Env, err = g.ports.offer(options); err != nil {
		return nil, err
	}
	options.Env = g.trust.install(options)
	configureCargo(options)
	options.Env = trustWorkspace(options)
	g.options = options
	g.kept.tempDir = cmp.Or(envvar.Get(options.Env, "TMPDIR"), "/tmp")
	if g.shell, err = newShell(options); err != nil {
		return nil, err
	}
	if g.reapers, err = newReapers(g.shell, bounds.starter, options.Portable); err != nil {
		return nil, err
	}
	g.ceilings = newCeilings(bounds, options, g.reapers, g.shell.scratch)
	// The reaper must inherit the kernel's limit on processes, which the ceilings have just set.
	if err := g.reapers.startIdle(); err != nil {
		return nil, err
	}
	g.workspace = change.Open(options.Workspace, change.Options{
		Hash:       options.Hash,
		Ignore:     options.Ignore,
		IgnoreCase: options.IgnoreCase,
		Cache:      filepath.Join(options.State, "files"),
		Watch:      !options.Portable,
		Borrowed:   options.Borrowed,
		Foreign:    options.Foreign,
	})
	return g, nil
}

func (g *guest) answer(call *wire.Call, req wire.Request) {
	ctx, cancel := call.Context()
	defer cancel()
	if req.Accept != "" || req.Dial != "" {
		g.ports.carry(ctx, call, req)
		return
	}
	result, err := g.handle(ctx, call, req)
	if err == nil && req.Report {
		result, err = nil, g.report(ctx, call, result)
	}
	call.Finish(result, err)
}

func (g *guest) handle(ctx context.Context, call *wire.Call, req wire.Request) (any, error) {
	if req.Run != nil || req.Shell != nil || len(req.Roots) > 0 {
		if err := g.trust.await(); err != nil {
			return nil, err
		}
	}
	switch {
	case req.Run != nil:
		result, err := g.run(call, *req.Run)
		g.ceilings.explain(&result)
		return result, err
	case req.Shell != nil:
		result, err := g.interact(ctx, call, *req.Shell)
		g.ceilings.explain(&result)
		return result, err
	case req.Job != nil:
		results, err := g.jobs.act(ctx, *req.Job, &g.awaited)
		if len(results) > 0 && req.Job.Action != "list" {
			g.ceilings.explain(&results[0])
		}
		return results, err
	case req.Read != nil:
		return g.read(ctx, call, *req.Read)
	case req.Write != nil:
		return nil, call.GetFiles(func(_ change.File, content io.Reader) error {
			return g.write(*req.Write, content)
		})
	case req.Search != nil:
		return g.search(ctx, *req.Search)
	case req.Sync != nil:
		return g.sync(ctx, call, *req.Sync)
	case req.Unpack != "":
		return g.unpack(ctx, req.Unpack)
	case req.Strip != nil:
		return g.strip(*req.Strip)
	case len(req.Export) > 0:
		g.shell.export(g.options.Env, req.Export)
		return nil, nil
	case len(req.Roots) > 0 && g.trust.lacksRoots:
		return nil, g.trust.write(req.Roots)
	case req.Gateway:
		return g.ports.offerGateway()
	case req.Silence:
		return g.heard.silence(), nil
	case req.Latest:
		return g.awaited.latest(), nil
	case len(req.Look) > 0:
		return g.look(req.Look)
	case req.Ceilings:
		return strings.Join(g.ceilings.watchdog.Describe(), "\n"), nil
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
		return filepath.Join(envvar.Get(g.options.Env, "HOME"), rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(g.options.Workspace, path)
}
