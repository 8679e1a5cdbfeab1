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
	"github.com/berth/berth/internal/stage"
)

// measureCommands compares `true` in a sandbox with a bare shell, whose median it returns.
// They take turns in runs, so that within one the sandbox gets no pause to prepare in.
func measureCommands(s *stage.Stage, r report) (time.Duration, error) {
	const rounds, run = 10, 100
	ctx := context.Background()
	backend := local.New(local.Options{
		Dir: filepath.Join(s.Dir, "sandbox"), Profile: filepath.Join(s.Dir, "profile"),
		Confine: "require", Network: "open", Checkout: s.Repo, Environ: os.Environ(),
	}, backends.Guests{Dir: filepath.Join(s.Dir, "berth", "guests")})
	layout, err := backend.Plan(ctx)
	if err != nil {
		return 0, err
	}
	box, err := backends.Open(ctx, backend, layout, backends.Options{Hash: change.SHA1})
	if err != nil {
		return 0, err
	}
	defer box.Close()

	ways := []func() error{
		func() error { return exec.Command("/bin/sh", "-c", "true").Run() },
		func() error {
			result, err := box.Run(ctx, backends.Command{Line: []byte("true"), Timeout: time.Minute}, nil, nil)
			if err == nil && result.Code != 0 {
				err = fmt.Errorf("true exited with %d: %s", result.Code, result.Head)
			}
			return err
		},
	}
	var samples [2][]time.Duration
	for i := range 2 * rounds * run {
		way, begin := i/run%2, time.Now()
		if err := ways[way](); err != nil {
			return 0, err
		}
		samples[way] = append(samples[way], time.Since(begin))
	}
	bare := percentile(samples[0], 50)
	r.times("bare sh -c true", samples[0], bare, 0)
	r.times("true in the sandbox", samples[1], bare, 3*bare+time.Millisecond)
	return bare, nil
}
