// Package sshdial logs in to a host as OpenSSH's client would, from the same
// files: its configuration, keys, certificates and known hosts. Where those
// need more than the builtin transport has, it runs the system's ssh. It
// forwards nothing, least of all the agent.
package sshdial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/berth/berth/internal/hint"
)

// ErrUnreachable is in every error after which another try may succeed. It is
// never in one about a host key or authentication.
var ErrUnreachable = errors.New("the host cannot be reached")

// unreachable adds [ErrUnreachable] to an error, and nothing to its text.
type unreachable struct{ error }

func (u unreachable) Unwrap() []error { return []error{u.error, ErrUnreachable} }

// Options say where to log in, and with what.
type Options struct {
	// Host is a name, an alias or an address, with an optional user@ and :port.
	// User, Key and Port beat it and the configuration, as -l, -i and -p do.
	Host, User, Key string
	Port            int
	// Config stands in for the user's and the system's configuration, and
	// KnownHosts for all known_hosts files. Both hold for jump hosts too.
	Config, KnownHosts string
	// Transport is [Auto], [Builtin] or [System]. Empty means Auto.
	Transport string
	// Environ is the only source of HOME, PATH, SHELL, SSH_AUTH_SOCK and ${VAR}, and
	// the environment of ssh and of the commands that the configuration names.
	Environ []string
	// Ask puts a question to the person at the terminal, without echo if the
	// answer is secret. It must return when ctx ends. Nil means nobody is there.
	Ask func(ctx context.Context, question string, secret bool) (string, error)
	// Notice shows what the host says during a login, such as a link to follow. It may be nil.
	Notice func(text string)
}

// Dialer connects to one host, any number of times.
type Dialer struct {
	*state
	notice func(text string)
}

// state is what the dialers that [Dialer.WithNotice] returns have in common.
type state struct {
	resolver resolver
	target   destination
	// system is nil if the system's ssh may not or cannot be used. cure then says how to change that.
	system *system
	cure   string
	// builtinReason says why a login goes through the builtin transport, if it does.
	builtinReason string
	ask           askFunc
	// name is the result of String, and transport that of Transport.
	name, transport atomic.Value

	// turn lets one Dial run at a time, so that questions do not cross. It guards the rest.
	turn   chan struct{}
	memory *memory
	// route holds the jump hosts in order, then the host itself. It is empty if
	// the builtin transport has not read the configuration, or cannot follow it.
	route []*host
	// systemReason, once set, says why every login goes through the system's ssh.
	systemReason string
}

type askFunc = func(ctx context.Context, question string, secret bool) (string, error)

// New reads the configuration, and connects to nothing. An error is a mistake in the settings.
// A configuration that needs a Match exec command is read by the first Dial, which can be cancelled.
func New(options Options) (*Dialer, error) {
	r := &resolver{local: newLocal(options.Environ)}
	target, err := r.adopt(options)
	if err != nil {
		return nil, err
	}
	s := &state{ask: options.Ask, turn: make(chan struct{}, 1), memory: newMemory()}
	s.name.Store(options.Host)
	s.transport.Store("")
	switch program := findSSH(r.local); {
	case options.Transport == Builtin:
		s.builtinReason = "terminal.ssh_transport is builtin"
		s.cure = "set terminal.ssh_transport to auto, so that the system's ssh logs in"
	case program == "":
		s.builtinReason = "there is no ssh on PATH"
		s.cure = "install OpenSSH's client, so that ssh is on PATH"
	default:
		s.builtinReason = "the login needs nothing that it lacks"
		s.system = &system{local: r.local, program: program, config: r.config, knownHosts: r.knownHosts, target: target, named: r.named}
	}
	d := &Dialer{state: s, notice: options.Notice}
	if options.Transport == System {
		if s.system == nil {
			return nil, hint.Errorf("terminal.ssh_transport is system, and there is no ssh").Hint("%s", s.cure)
		}
		s.systemReason = "terminal.ssh_transport is system"
		return d, nil
	}
	s.resolver, s.target = *r, target
	if err := s.findRoute(func(string) (bool, error) { return false, errDeferred }); err != nil && !errors.Is(err, errDeferred) {
		return nil, err
	}
	return d, nil
}

// errDeferred stops New from reading a configuration that needs a command.
var errDeferred = errors.New("a command must be run")

// findRoute reads the configuration, unless that has settled the route or the transport.
func (s *state) findRoute(succeeds func(command string) (bool, error)) error {
	if s.route != nil || s.systemReason != "" {
		return nil
	}
	r := s.resolver
	r.succeeds = succeeds
	route, err := r.route(s.target, nil)
	if err != nil {
		return s.handOver(err)
	}
	s.route = route
	s.name.Store(route[len(route)-1].String())
	return nil
}

// WithNotice returns a dialer that shares all that d learns, with another [Options.Notice].
func (d *Dialer) WithNotice(notice func(text string)) *Dialer {
	return &Dialer{state: d.state, notice: notice}
}

// String returns user@host:port, as resolved. If it takes ssh or a command
// to resolve the host, it returns [Options.Host] until the first Dial.
func (d *Dialer) String() string { return d.name.Load().(string) }

// Transport says which transport the latest login has used, and why.
func (d *Dialer) Transport() string { return d.transport.Load().(string) }

// Dial logs in. The client outlives ctx. What one call has been told, a later
// one does not ask again, one-time codes aside.
func (d *Dialer) Dial(ctx context.Context) (Client, error) {
	select {
	case d.turn <- struct{}{}:
		defer func() { <-d.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if err := d.findRoute(func(command string) (bool, error) { return d.resolver.run(ctx, command) }); err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	if !d.hasMaster(ctx) {
		return d.dialAfresh(ctx)
	}
	client, masterErr := d.dialSystem(ctx, cmp.Or(d.systemReason, "a ControlMaster is running"), true)
	if !errors.Is(masterErr, errTimeout) {
		return client, masterErr
	}
	// A master outlives its link, as after sleep. If it is the only way in, it may yet come back.
	client, err := d.dialAfresh(ctx)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), masterErr)
	}
	return client, nil
}

// hasMaster reports whether a ControlMaster is running for the host or a jump host.
func (d *Dialer) hasMaster(ctx context.Context) bool {
	if d.system == nil || d.systemReason == "" && !slices.ContainsFunc(d.route, func(h *host) bool { return h.sets("controlpath") }) {
		return false
	}
	// A login that needs the system's ssh meets the same error again, and reports it.
	return d.system.resolve(ctx) == nil && slices.ContainsFunc(d.system.hops, (*hop).hasMaster)
}

// dialAfresh logs in without a ControlMaster.
func (d *Dialer) dialAfresh(ctx context.Context) (Client, error) {
	if d.systemReason == "" {
		client, err := d.dialBuiltin(ctx)
		if err == nil {
			return client, nil
		}
		if err := d.handOver(err); err != nil {
			return nil, err
		}
	}
	return d.dialSystem(ctx, d.systemReason, false)
}

func (d *Dialer) dialBuiltin(ctx context.Context) (*Conn, error) {
	d.transport.Store("builtin, since " + d.builtinReason)
	var client *Conn
	for _, h := range d.route {
		next, err := d.connect(ctx, h, client)
		if err != nil {
			if client != nil {
				_ = client.Close() // err says more
			}
			return nil, err
		}
		client = next
	}
	return client, nil
}

func (d *Dialer) dialSystem(ctx context.Context, reason string, useMaster bool) (Client, error) {
	d.transport.Store(fmt.Sprintf("system (%s), since %s", d.system.program, reason))
	if err := d.system.resolve(ctx); err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	d.name.Store(d.system.hops[0].String())
	client, err := d.runSSH(ctx, sshMode{useMaster: useMaster})
	if errors.Is(err, errHeld) {
		client, err = d.runSSH(ctx, sshMode{useMaster: useMaster, patient: true})
	}
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	return client, nil
}
