package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

const manySteps = 500

// race holds the programs' homes and the repositories that they work in.
type race struct {
	dir string
	// peers is the folder with the peers' programs.
	peers string
	// small is a repository of one file.
	small string
	// field has Berth, Codex and pi.
	field []program
	table table
}

func newRace(berth, peers string) (*race, error) {
	berth, err := filepath.Abs(berth)
	if err != nil {
		return nil, err
	}
	// Not in /tmp, where Codex does without a helper of its own.
	dir, err := os.MkdirTemp(filepath.Dir(filepath.Dir(peers)), "race-")
	if err != nil {
		return nil, err
	}
	r := &race{dir: dir, peers: peers, field: programs(berth, peers), table: newTable()}
	if r.small, err = r.repository("small", ""); err == nil {
		_, err = r.turns(1, r.field, course{dir: r.small, steps: 2}) // in which each sets its home up
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *race) Close() error { return os.RemoveAll(r.dir) }

func (r *race) home(p program) string { return filepath.Join(r.dir, "home-of-"+p.name) }

// repository returns a new one with a README, and what a script adds.
func (r *race) repository(name, script string) (string, error) {
	dir := filepath.Join(r.dir, name)
	_, err := r.timed(r.dir, r.dir, "sh", "-ec", `git init -q -b main "$0"; cd "$0"; git config user.name Demo; git config user.email demo@example.com
		git config gc.auto 0; echo A repository. >README.md; git add -A
		`+script+`
		git commit -qm Start; git repack -adq`, dir)
	return dir, err
}

// timed returns the milliseconds that a command takes.
func (r *race) timed(home, dir string, line ...string) (float64, error) {
	begin := time.Now()
	if output, err := command(home, dir, line...).CombinedOutput(); err != nil {
		return 0, fmt.Errorf("%s: %w\n%s", line[0], err, output)
	}
	return milliseconds(time.Since(begin)), nil
}

// turns has the programs run a course in turns, and returns the laps of each.
func (r *race) turns(rounds int, field []program, c course) ([][]*lap, error) {
	laps := make([][]*lap, len(field))
	for range rounds {
		for i, p := range field {
			l, err := r.lap(p, c)
			if err != nil {
				return nil, err
			}
			laps[i] = append(laps[i], l)
		}
	}
	return laps, nil
}

// lap leaves the repository as it was, and nothing for the disk to do in the next one's time.
func (r *race) lap(p program, c course) (*lap, error) {
	l, err := p.run(r.home(p), c)
	if err == nil && p.tidy != nil {
		_, err = r.timed(r.home(p), c.dir, p.tidy...)
	}
	if err == nil {
		_, err = r.timed(r.dir, c.dir, "sh", "-ec", "git checkout -q README.md; sync -f .")
	}
	return l, err
}

// compare adds a figure of all three, with the targets against Codex and pi.
func (r *race) compare(name string, laps [][]*lap, figure func(*lap) float64, targets ...float64) {
	berth := each(laps[0], figure)
	r.table.own(name, berth)
	for i, target := range append(targets, 0, 0)[:len(laps)-1] {
		r.table.against(r.field[i+1].name, each(laps[i+1], figure), berth, target)
	}
}

func (r *race) steps() error {
	for _, kind := range []struct {
		name    string
		change  bool
		targets []float64
	}{{"runs a command", false, []float64{1. / 20, 1. / 3}}, {"also changes a file", true, []float64{1. / 8}}} {
		laps, err := r.turns(*rounds, r.field, course{dir: r.small, steps: manySteps, change: kind.change})
		if err != nil {
			return err
		}
		r.table.heading(fmt.Sprintf("%d steps, of which each %s, in ms", manySteps, kind.name))
		r.compare("the median step", laps, (*lap).medianStep, kind.targets...)
		r.compare("the mean, with the sending", laps, (*lap).meanStep)
		r.compare("CPU time, in all processes", laps, (*lap).cpuOfStep)
	}
	return nil
}

func (r *race) start() error {
	laps, err := r.turns(3**rounds, r.field, course{dir: r.small, steps: 1})
	if err != nil {
		return err
	}
	r.table.heading("from the start, in ms")
	r.compare("to the first request", laps, (*lap).firstRequest, 1./4)
	r.compare("to the first command's result", laps, (*lap).firstCommand)
	return nil
}

func (r *race) memory() error {
	laps, err := r.turns(min(*rounds, 3), r.field, course{dir: r.small, steps: manySteps, change: true, weigh: true})
	if err != nil {
		return err
	}
	r.table.heading(fmt.Sprintf("memory over %d steps, in MiB", manySteps))
	r.compare("the peak of all processes together", laps, (*lap).peakMemory, 1./3)
	return nil
}
