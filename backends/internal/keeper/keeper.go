// Package keeper is the guest's part on an SSH host, outside any sandbox. It
// does there what the local backend does on this machine, and passes the
// stream through. It alone writes the packs that a repository's sessions share.
package keeper

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/backends/internal/ceiling"
	"github.com/berth/berth/backends/internal/claim"
	"github.com/berth/berth/backends/internal/jail"
	"github.com/berth/berth/backends/internal/prepared"
	"github.com/berth/berth/backends/internal/shelf"
	"github.com/berth/berth/backends/internal/wire"
	"github.com/berth/berth/internal/hint"
)

// Request begins a call to a keeper.
type Request struct {
	Action Action
	Place  Place
	Sync   wire.Sync
	Names  []string
	// Environment is the key for Enter, which may do without, and for Keep.
	Environment string
	// Bundle is the key for the action of that name, and Loader is a file that the bundle's programs need.
	Bundle, Loader string
}

// Action is what a keeper can do.
type Action string

// The actions.
const (
	// Plan's result is a [Planned].
	Plan Action = "plan"
	// Bundle follows Plan. It makes the call a stream to [depot.Receive], and adds the bundle to the sandbox.
	Bundle Action = "bundle"
	// Enter makes the call a stream to a guest in the sandbox that was planned.
	Enter Action = "enter"
	// Packs serves Sync on the sandbox's packs.
	Packs Action = "packs"
	// ShelfNotes waits for the sandbox's turn at the repository's shelf, and serves
	// Sync there. ShelfTake and ShelfGive are the shelf's methods, for Names.
	ShelfNotes Action = "shelf-notes"
	ShelfTake  Action = "shelf-take"
	ShelfGive  Action = "shelf-give"
	// Survey and Keep follow Plan. They and Prune, whose Names are the wanted keys, act on the repository's environments.
	Survey  Action = "survey"
	Keep    Action = "keep"
	Prune   Action = "prune"
	Destroy Action = "destroy"
)

// Place describes a sandbox, in the terms of [jail.Options].
type Place struct {
	// Session and Repository name folders. Sessions with the same Repository,
	// unless that is empty, share prepared environments and the history that has been sent.
	Session, Repository string
	// Project, if set, is an existing folder to work in as it is. It may be relative to the home.
	Project string
	// Confine is auto, require or off. HomeMode is auto, real or profile. Network is
	// open, allowlist or none; if empty, it is allowlist where the host can enforce that.
	Confine, Network, HomeMode string
	// Env are variables for commands, beside the harmless ones of the account.
	Env []string
	// Ceilings go by the host's own size where they are not set.
	Ceilings ceiling.Settings
}

// Planned is the result of [Plan].
type Planned struct {
	Layout wire.Layout
	// Bundles is the folder in which commands find each bundle, by its key.
	Bundles string
	// NetworkRefusal, if set, is a [wire.NetworkError] in place of the layout. Sent as an error, it would lose its type.
	NetworkRefusal *hint.Flat
}

// lookEvery is how often a keeper looks whether its host is away.
const lookEvery = 5 * time.Second

var errUnplanned = errors.New("no sandbox has been planned")

type keeper struct {
	root string
	link *wire.GuestLink

	mu    sync.Mutex
	site  *jail.Site
	shelf *shelf.Shelf
	// held are the bundles' folders, whose locks last as long as the keeper.
	held []*os.File
	// leave ends the guest, if there is one, and waits for that.
	leave func() error
}

// Serve answers a host until the link on that stream ends. All that it keeps is below root.
func Serve(stream io.ReadWriteCloser, root string) error {
	k := &keeper{root: root, link: wire.NewGuestLink(stream), leave: func() error { return nil }}
	conn := wire.NewConn(k.link, func(call *wire.Call) {
		ctx, cancel := call.Context()
		defer cancel()
		call.Finish(k.handle(ctx, call))
	})
	for ticks := time.Tick(lookEvery); conn.Err() == nil; {
		select {
		case <-conn.Done():
		case <-ticks:
			k.freeShelf()
		}
	}
	k.mu.Lock() // for good: nothing starts any more
	return k.leave()
}

// freeShelf ends the turn at the shelf of a host that is away, since other sessions wait for the shelf.
func (k *keeper) freeShelf() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.shelf != nil && !k.link.HostIsThere() {
		k.shelf.Unlock()
	}
}

func (k *keeper) handle(ctx context.Context, call *wire.Call) (any, error) {
	var req Request
	if err := call.Get(&req, nil, nil); err != nil {
		return nil, err
	}
	if name := req.Place.Session; name != filepath.Base(name) || name[0] == '.' || name[0] == '/' {
		return nil, fmt.Errorf("%q cannot name a session's folder", name)
	}
	switch req.Action {
	case Plan:
		return k.plan(ctx, req.Place)
	case Bundle:
		return nil, k.addBundle(ctx, call, req)
	case Enter:
		return nil, k.enter(call, req)
	case Packs:
		return call.ServeFolder(ctx, req.Sync, wire.Packs(k.packDir(req.Place)))
	case ShelfNotes, ShelfTake, ShelfGive:
		return k.serveShelf(ctx, call, req)
	case Survey, Keep:
		return k.serveEnvironments(req)
	case Prune:
		return k.environments(req.Place).Prune(req.Names)
	case Destroy:
		return nil, k.destroy(req.Place)
	}
	return nil, errors.New("the keeper does not know this request")
}

func (k *keeper) session(p Place, names ...string) string {
	return filepath.Join(k.root, "sessions", p.Session, filepath.Join(names...))
}

func (k *keeper) shared(p Place, name string) string {
	if p.Repository == "" {
		return k.session(p, name)
	}
	return filepath.Join(k.root, "repositories", p.Repository, name)
}

func (k *keeper) plan(ctx context.Context, p Place) (planned Planned, err error) {
	o := jail.Options{
		Dir: k.session(p, "sandbox"), Confine: p.Confine, Network: p.Network, HomeMode: p.HomeMode, Environments: k.environments(p),
		Hidden: []string{k.root}, Environ: loginEnviron(ctx), Extra: p.Env, Ceilings: p.Ceilings,
	}
	if p.Project == "" {
		o.Git = true
	} else if o.Checkout, err = findProject(p.Project); err != nil {
		return planned, err
	}
	o.InPlace, o.AsItIs = o.Checkout != "", o.Checkout != ""
	site, err := jail.Plan(ctx, o, os.Executable)
	if errors.As(err, new(*wire.NetworkError)) {
		return Planned{NetworkRefusal: new(hint.Flatten(err))}, nil
	}
	if err != nil {
		return planned, err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.site = site
	if site.Layout.Wall.OwnView {
		return Planned{Layout: site.Layout, Bundles: jail.BundlesPath}, nil
	}
	return Planned{Layout: site.Layout, Bundles: k.bundles()}, nil
}

func findProject(path string) (string, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(os.Getenv("HOME"), path)
	}
	dir, err := filepath.EvalSymlinks(path + "/.")
	if err != nil {
		return "", hint.Errorf("terminal.cwd: there is no folder %s", path).
			Hint("with worktree: false it names an existing folder on that host; --worktree sends this repository instead")
	}
	return dir, nil
}

// enter passes bytes between the call and a new guest, until either ends.
func (k *keeper) enter(call *wire.Call, req Request) error {
	guest, err := k.start(req.Place, req.Environment)
	if err != nil {
		return err
	}
	host := call.Stream()
	go func() {
		pass(guest, host)
		_ = guest.Close() // reported below
	}()
	pass(host, guest)
	return guest.Close()
}

func pass(to io.Writer, from io.Reader) {
	_, _ = io.CopyBuffer(to, from, make([]byte, 128<<10)) // how the guest ends is what counts
}

func (k *keeper) start(p Place, environment string) (io.ReadWriteCloser, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	program, err := os.Executable()
	if k.site == nil {
		return nil, errUnplanned
	}
	err = errors.Join(err, os.MkdirAll(k.session(p), 0o700))
	if err != nil {
		return nil, err
	}
	asked, release, err := claim.Take(k.session(p, "claim"), nil)
	if err != nil {
		return nil, err
	}
	stream, err := k.site.Start(program, environment)
	if err != nil {
		release()
		return nil, err
	}
	guest := wire.Releasing(stream, release)
	go func() {
		<-asked
		k.link.StopWaiting() // without its guest, the keeper has nothing to wait for
		_ = guest.Close()    // reported by enter
	}()
	k.site, k.leave = nil, guest.Close
	return guest, nil
}

// serveShelf answers the actions on the packs that the repository's sessions share.
func (k *keeper) serveShelf(ctx context.Context, call *wire.Call, req Request) (any, error) {
	k.mu.Lock()
	if k.shelf == nil {
		k.shelf = shelf.New(k.shared(req.Place, "objects"), k.packDir(req.Place))
	}
	shared := k.shelf
	k.mu.Unlock()
	switch req.Action {
	case ShelfTake:
		return shared.Take(ctx, req.Names)
	case ShelfGive:
		return nil, shared.Give(ctx, req.Names)
	}
	if err := shared.Lock(ctx); err != nil {
		return nil, err
	}
	return call.ServeFolder(ctx, req.Sync, wire.Packs(shared.Dir()))
}

func (k *keeper) environments(p Place) prepared.Store {
	return prepared.Store(k.shared(p, "environments"))
}

// serveEnvironments answers the actions on environments that need a planned sandbox.
func (k *keeper) serveEnvironments(req Request) (any, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case k.site == nil:
		return nil, errUnplanned
	case req.Action == Keep:
		return nil, k.site.Keep(req.Environment)
	}
	return k.site.Survey(), nil
}

func (k *keeper) packDir(p Place) string {
	return jail.Options{Dir: k.session(p, "sandbox")}.PackDir()
}

func (k *keeper) destroy(p Place) error {
	_, release, err := claim.Take(k.session(p, "claim"), nil)
	if err == nil {
		release() // the guest has left
	} else if !errors.Is(err, os.ErrNotExist) && !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EDQUOT) {
		return err
	}
	return errors.Join(jail.Remove(k.session(p, "sandbox")), change.RemoveAll(k.session(p)))
}
