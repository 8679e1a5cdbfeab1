package box

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"sync/atomic"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/shell"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/worktree"
)

// services keeps a repository's services running in a box's sandbox.
type services struct {
	box  *Box
	list []config.Service
	// state holds a serviceState.
	state atomic.Int32
}

// A serviceState says what is known of all the services in a sandbox.
type serviceState int

const (
	servicesUp serviceState = iota
	// servicesUnknown is for a sandbox that has been idle, in which a service may have ended.
	servicesUnknown
	servicesDown
)

// These scripts follow lines that set $berth_files, $berth_run and $berth_ready.
// They run no command of the repository's as a condition, in which `set -e` would have no effect.
const (
	// skipIfReady ends the script if the service is up. A service without a ready command is up until its own command has ended.
	skipIfReady = `(eval "${berth_ready:-[ ! -s \"\$berth_files.status\" ]}") >/dev/null 2>&1
[ $? != 0 ] || exit 0
`
	// refuseIfReady is for a sandbox that shares its loopback, where another program may have the service's port.
	refuseIfReady = `(eval "${berth_ready:-false}") >/dev/null 2>&1
[ $? != 0 ] || { echo ` + portIsTaken + `; exit 1; }
`
	portIsTaken = "berth-port-is-taken"
	// launch leaves the service running. The sandbox ends it with all else that commands have left.
	launch = `mkdir -p "${berth_files%/*}" && : >"$berth_files.status" || exit
{ (eval "$berth_run"); echo $? >"$berth_files.status"; } >>"$berth_files.log" 2>&1 &
`
	// awaitReady fails once the service has. A command that ends with 0 may have left a daemon behind.
	awaitReady = `while :; do
	(eval "$berth_ready") >"$berth_files.ready" 2>&1
	[ $? != 0 ] || exit 0
	read -r berth_status <"$berth_files.status"
	[ "${berth_status:-0}" = 0 ] || exit "$berth_status"
	sleep 0.1 2>/dev/null || sleep 1
done
`
	showOutput = `tail -n 5 "$berth_files.ready"; tail -n 14 "$berth_files.log"`
)

// ServiceLogs returns the folder that has NAME.log for each service, in a sandbox of that layout.
func ServiceLogs(layout backends.Layout) string { return path.Join(layout.State, "services") }

// Quiet ends every process that commands have left running. The services start again before the next command.
func (b *Box) Quiet(ctx context.Context, sandbox *backends.Sandbox) error {
	b.services.state.Store(int32(servicesDown))
	return sandbox.Quiet(ctx)
}

// DoubtServices has each service that is no longer ready start again before the next command, as for a chat's next message.
func (b *Box) DoubtServices() {
	b.services.state.CompareAndSwap(int32(servicesUp), int32(servicesUnknown))
}

// restart starts the services that have ended since the sandbox came up. A failure ends the turn.
func (s *services) restart(ctx context.Context) {
	if len(s.list) == 0 || serviceState(s.state.Load()) == servicesUp {
		return
	}
	defer s.box.Busy("")
	var err error
	if serviceState(s.state.Load()) == servicesUnknown { // background commands may be writing work meanwhile
		err = s.startEach(ctx, servicesUnknown)
	} else if err = s.box.Checkpoint(worktree.Work); err == nil {
		err = s.start(ctx)
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, backends.ErrLost) { // the next call replaces a lost sandbox
		s.box.fail(err)
	}
}

// start starts all services, in a sandbox in which nothing runs. What they write until they are ready is no work.
func (s *services) start(ctx context.Context) error {
	if len(s.list) == 0 {
		return nil
	}
	return s.box.asSetup(ctx, func() error { return s.startEach(ctx, servicesDown) })
}

// startEach starts each service once those before it are ready.
func (s *services) startEach(ctx context.Context, known serviceState) error {
	for _, service := range s.list {
		if err := s.startOne(ctx, service, known); err != nil {
			return err
		}
	}
	s.state.Store(int32(servicesUp))
	return nil
}

func (s *services) startOne(ctx context.Context, service config.Service, known serviceState) error {
	s.box.Busy("starting the service " + service.Name)
	script := launch + awaitReady
	if known == servicesUnknown {
		script = skipIfReady + script
	} else if err := errors.Join(s.box.admit(ctx, service.Run), s.box.admit(ctx, service.Ready)); err != nil {
		return err
	} else if s.box.options.Site.Place().SharedLoopback {
		script = refuseIfReady + script
	}
	result, err := s.run(ctx, service, script)
	switch {
	case err != nil:
		return fmt.Errorf("cannot start the service %s: %w", service.Name, err)
	case result.Code == 0 && !result.Stopped && !result.TimedOut:
		return nil
	case strings.TrimSpace(string(result.Head)) == portIsTaken:
		return hint.Errorf("the service %s is ready before it has started, so another session's or your own would answer in its place", service.Name).
			Hint("with an open network, sandboxes share this machine's ports. Use terminal.network: allowlist or --backend docker, or have the service take a free port")
	}
	output, _ := s.run(ctx, service, showOutput) // the failure stands without it
	result.Head = output.Head
	mask := s.box.options.Mask
	failure := &SetupError{Subject: "service " + service.Name, Line: mask.Text(service.Run), Output: s.box.lastLines(result), Missing: MissingProgram(result)}
	if result.TimedOut {
		return hint.For(failure).Hint("%q has not succeeded in %s; mend it in .berth.yaml, or raise terminal.timeout",
			mask.Text(service.Ready), s.box.options.Settings.Terminal.Timeout)
	}
	return hint.For(failure).Hint("mend services.%s in .berth.yaml, which each turn reads again", service.Name)
}

// run runs one of the scripts above, whose commands have passed the gate.
func (s *services) run(ctx context.Context, service config.Service, script string) (backends.Result, error) {
	variables := fmt.Sprintf("set +e; berth_files=%s berth_run=%s berth_ready=%s\n",
		shell.Quote(path.Join(ServiceLogs(s.box.layout), service.Name)), shell.Quote(failingEarly(service.Run)), shell.Quote(failingEarly(service.Ready)))
	return s.box.RunLine(ctx, Line{Script: store.Script{Typed: true, AtTop: true}, Text: variables + script, Timeout: s.box.options.Settings.Terminal.Timeout})
}
