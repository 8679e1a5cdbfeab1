package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/backends/local"
	"github.com/berth/berth/internal/dev/stage"
)

// measureCommands compares `true` in a sandbox with a bare shell, whose median it returns.
func measureCommands(s *stage.Stage, r report) (time.Duration, error) {
	backend := local.New(local.Options{
		Dir:     filepath.Join(s.Dir, "sandbox"),
		Confine: "require", Network: "allowlist", Checkout: s.Repo, Environ: os.Environ(),
	}, guests(s))
	bare, inside, err := compareTrue(backend, 100, 100, func() error { return exec.Command("/bin/sh", "-c", "true").Run() })
	if err != nil {
		return 0, err
	}
	median := percentile(bare, 50)
	r.times("bare sh -c true", bare, median, 0)
	r.times("true in the sandbox", inside, median, 3*median+time.Millisecond)
	return median, nil
}

func guests(s *stage.Stage) backends.Guests {
	return backends.Guests{Dir: filepath.Join(s.Dir, "berth", "guests")}
}

// compareTrue times another way to do nothing, and `true` in a backend's sandbox. They take
// turns in runs of the given lengths, so that within one the sandbox gets no pause to prepare in.
func compareTrue(backend backends.Backend, otherRun, insideRun int, other func() error) (others, insides []time.Duration, err error) {
	const rounds = 10
	ctx := context.Background()
	defer backend.Close()
	layout, err := backend.Plan(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer backend.Destroy(ctx) //nolint:errcheck // the stage and its servers are removed in any case
	box, err := backends.Open(ctx, backend, layout, backends.Options{Hash: change.SHA1})
	if err != nil {
		return nil, nil, err
	}
	defer box.Close()
	inside := func() error {
		result, err := box.Run(ctx, backends.Command{Line: []byte("true"), Timeout: time.Minute}, nil, nil)
		if err == nil && result.Code != 0 {
			err = fmt.Errorf("true exited with %d: %s", result.Code, result.Head)
		}
		return err
	}
	for i := 0; i < rounds && err == nil; i++ {
		if others, err = sample(others, otherRun, other); err == nil {
			insides, err = sample(insides, insideRun, inside)
		}
	}
	return others, insides, err
}

func sample(samples []time.Duration, count int, do func() error) ([]time.Duration, error) {
	for range count {
		begin := time.Now()
		if err := do(); err != nil {
			return nil, err
		}
		samples = append(samples, time.Since(begin))
	}
	return samples, nil
}
