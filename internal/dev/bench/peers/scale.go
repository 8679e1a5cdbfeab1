package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/berth/berth/internal/store"
)

// long compares the steps around the 2,000th with those around the 10th.
func (r *race) long() error {
	const early, late, around = 10, 2000, 8
	laps, err := r.turns(*rounds, r.field[:1], course{dir: r.small, steps: late + around, change: true})
	if err != nil {
		return err
	}
	near := func(n int) sample { return each(laps[0], func(l *lap) float64 { return l.step(n-around, n+around) }) }
	r.table.heading("a long session that changes a file, in ms")
	r.table.own("step 2,000", near(late))
	r.table.against("step 10", near(early), near(late), 2)
	return nil
}

// These scripts fill a repository with Go's standard library, and with ten copies of it.
const (
	library = `cp -RH "$(go env GOROOT)/src/." .; chmod -R u+w .; git add -A`
	tenfold = library + `; tree=$(git write-tree); for n in 1 2 3 4 5 6 7 8 9; do git read-tree -u --prefix=copy-$n/ $tree; done`
)

// early compares the first steps of a session on Go's standard library with those on one file.
// The mean shows work that holds up only a few steps, which the median hides.
func (r *race) early() error {
	const steps = 200
	dir, err := r.repository("early", library)
	if err != nil {
		return err
	}
	for _, kind := range []struct {
		name   string
		weigh  bool
		figure func(*lap) float64
		target float64
	}{{"the mean step, in ms", false, (*lap).meanStep, 1.3}, {"peak memory, in MiB", true, (*lap).peakMemory, 1.5}} {
		var onLarge, onSmall []*lap
		for range *rounds {
			large, err1 := r.lap(r.field[0], course{dir: dir, steps: steps, change: true, weigh: kind.weigh})
			small, err2 := r.lap(r.field[0], course{dir: r.small, steps: steps, change: true, weigh: kind.weigh})
			if err := errors.Join(err1, err2); err != nil {
				return err
			}
			onLarge = append(onLarge, large)
			onSmall = append(onSmall, small)
		}
		r.table.heading(fmt.Sprintf("the first %d steps that change a file, on the standard library", steps))
		r.table.own(kind.name, each(onLarge, kind.figure))
		r.table.against("on one file", each(onSmall, kind.figure), each(onLarge, kind.figure), kind.target)
	}
	return nil
}

// large measures on Go's standard library, and on ten copies of it.
func (r *race) large() error {
	return errors.Join(r.measureOn("library", library, 1.5, 1.3), r.measureOn("tenfold", tenfold, 2, 0))
}

func (r *race) measureOn(name, script string, stepTarget, commandTarget float64) error {
	dir, err := r.repository(name, script)
	if err != nil {
		return err
	}
	files, err := exec.Command("git", "-C", dir, "ls-files").Output()
	if err != nil {
		return err
	}
	var onLarge, onSmall, codex []*lap
	var worktrees sample
	for range *rounds {
		large, err1 := r.lap(r.field[0], course{dir: dir, steps: manySteps, change: true})
		small, err2 := r.lap(r.field[0], course{dir: r.small, steps: manySteps, change: true})
		peer, err3 := r.lap(r.field[1], course{dir: dir})
		worktree, err4 := r.addWorktree(dir)
		if err := errors.Join(err1, err2, err3, err4); err != nil {
			return err
		}
		onLarge, onSmall, codex, worktrees = append(onLarge, large), append(onSmall, small), append(codex, peer), append(worktrees, worktree)
	}
	r.table.heading(fmt.Sprintf("on %d files, in ms", strings.Count(string(files), "\n")))
	r.table.own("a step that changes a file", each(onLarge, (*lap).medianStep))
	r.table.against("on one file", each(onSmall, (*lap).medianStep), each(onLarge, (*lap).medianStep), stepTarget)
	r.compare("to the first request", [][]*lap{onLarge, codex}, (*lap).firstRequest, 1./4)
	r.table.own("to the first command's result", each(onLarge, (*lap).firstCommand))
	r.table.against("git worktree add", worktrees, each(onLarge, (*lap).firstCommand), commandTarget)
	return nil
}

func (r *race) addWorktree(repository string) (float64, error) {
	took, err := r.timed(r.dir, repository, "git", "worktree", "add", "-q", "--detach", "../worktree")
	if err == nil {
		_, err = r.timed(r.dir, repository, "sh", "-ec", "git worktree remove ../worktree; sync -f .")
	}
	return took, err
}

func (r *race) ls() error {
	few, err1 := r.homeWithSessions(10)
	many, err2 := r.homeWithSessions(10_000)
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	var withFew, withMany sample
	for range 10 * *rounds {
		one, err1 := r.timed(few, r.small, r.field[0].line[0], "ls")
		other, err2 := r.timed(many, r.small, r.field[0].line[0], "ls")
		if err := errors.Join(err1, err2); err != nil {
			return err
		}
		withFew, withMany = append(withFew, one), append(withMany, other)
	}
	r.table.heading("berth ls, in ms")
	r.table.own("with 10,000 sessions", withMany)
	r.table.against("with 10", withFew, withMany, 2)
	return nil
}

// homeWithSessions returns one that has a real session, and copies of it with its events.
func (r *race) homeWithSessions(count int) (string, error) {
	home := filepath.Join(r.dir, fmt.Sprint("home-with-", count))
	if _, err := r.field[0].run(home, course{dir: r.small, steps: 5, change: true}); err != nil {
		return "", err
	}
	s, err := store.Open(filepath.Join(home, ".berth", "berth.db"))
	if err != nil {
		return "", err
	}
	defer s.Close()
	sessions, err := s.Newest("", 1)
	if err != nil {
		return "", err
	}
	session := sessions[0]
	texts, _, err := store.Events[json.RawMessage](s, &session, "", 0, -1)
	events := make([]store.Event, len(texts))
	for i, text := range texts {
		events[i] = store.Event{Type: "copy", JSON: text}
	}
	for n := 1; n < count && err == nil; n++ {
		session.ID = fmt.Sprint("copy-", n)
		err = errors.Join(s.Create(&session), s.Save(&session, events...))
	}
	return home, err
}
