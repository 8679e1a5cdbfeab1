package jail

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/berth/berth/backends/internal/ceiling"
	"github.com/berth/berth/backends/internal/envvar"
)

// A GuestFinder returns the path of the guest program on this machine.
type GuestFinder func() (string, error)

// bubblewrap is a program that has been seen to work.
type bubblewrap struct {
	path string
	// sizes says that it can give a tmpfs a size, which takes version 0.7 and no setuid bit.
	sizes bool
}

// A probe is a trial of the bubblewrap at a path.
type probe struct {
	path       string
	ownNetwork bool
}

// passed has the bubblewrap of each probe that has passed in this process. A failure is not kept, so that a cure counts at once.
var passed sync.Map

// probeGreeting is what the guest prints once it has given up root.
const probeGreeting = "berth-probe-passed"

// findBubblewrap returns a bubblewrap that works, or else what stands in the way.
func findBubblewrap(ctx context.Context, h host, network string, findGuest GuestFinder) (bubblewrap, *noBubblewrap) {
	bwrap := bubblewrap{path: envvar.LookPath(h.path, "bwrap"), sizes: true}
	if bwrap.path == "" {
		return bubblewrap{}, thisMachine().explainMissing()
	}
	key := probe{bwrap.path, network != "open"}
	if known, ok := passed.Load(key); ok {
		return known.(bubblewrap), nil
	}
	command := probeCommand(findGuest)
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	output, err := bwrap.probe(ctx, network, command)
	if err != nil && bytes.Contains(output, []byte("--size")) {
		bwrap.sizes = false
		output, err = bwrap.probe(ctx, network, command)
	}
	if err != nil && !bytes.Contains(output, []byte(probeGreeting)) {
		return bubblewrap{}, thisMachine().explainFailure(cmp.Or(strings.Join(strings.Fields(string(output)), " "), err.Error()))
	}
	passed.Store(key, bwrap)
	return bwrap, nil
}

// probeCommand returns the end of a probe's command line. For root it runs the guest,
// since AppArmor may let bubblewrap work and still keep the guest from giving up root.
func probeCommand(findGuest GuestFinder) []string {
	const inside = "/tmp/guest"
	if os.Geteuid() == 0 {
		if guest, err := findGuest(); err == nil { // the start reports a guest that cannot be had
			return slices.Concat([]string{"--ro-bind", guest, inside}, guestArgs(inside), []string{"-greet", probeGreeting})
		}
	}
	return []string{"/bin/sh", "-c", ":"}
}

func (b bubblewrap) probe(ctx context.Context, network string, command []string) ([]byte, error) {
	temp := scratchArgs("/tmp", ceiling.Limits{Temp: 32 << 20, Sized: b.sizes})
	args := slices.Concat(isolation(network), []string{"--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev"}, temp, command)
	output, err := try(ctx, b.path, args)
	if err != nil && len(output) == 0 && ctx.Err() == nil { // it was killed, which is no reason for a weaker sandbox
		return try(ctx, b.path, args)
	}
	return output, err
}

// try runs bubblewrap to its end, and returns its output.
func try(ctx context.Context, bwrap string, args []string) ([]byte, error) {
	ours, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer ours.Close()
	cmd := exec.CommandContext(ctx, bwrap, args...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = theirs, theirs, &syscall.SysProcAttr{Setpgid: true}
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // for good, so that no other program gets the profile
		useOwnProfile()
		started <- cmd.Start()
	}()
	if err = errors.Join(<-started, theirs.Close()); err == nil {
		err = wait(cmd)
	}
	output, _ := io.ReadAll(ours) // the error says enough without it
	return output, err
}
