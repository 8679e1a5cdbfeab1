package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/internal/dev/lab/proctree"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/stage"
)

const (
	liveSessions = 100
	// thinking is how long the last session has waited for the model when the memory is measured.
	thinking = 3 * time.Second
)

// A starter starts the live sessions in the background, and returns their ids.
type starter func(*stage.Stage) (ids []string, err error)

// measureLive reports the memory of all processes of sessions that have changed a file and wait for the model.
func measureLive(s *stage.Stage, r report) error {
	const target = 12.0
	release, err := proctree.Adopt()
	if err != nil {
		return r.skip("the memory of live sessions", err)
	}
	defer release()
	apart, err := memoryOfLive(s, startApart)
	if err != nil {
		return err
	}
	together, err := memoryOfLive(s, startTogether)
	if err != nil {
		return err
	}
	r.row(fmt.Sprintf("\n%d live sessions", liveSessions), "memory for each", "processes for each", "", "target")
	r.row("run --bg for each", apart.memory(), apart.processes(), "", verdict(apart.mebibytes() <= target, "12 MiB"))
	r.row("one run --each", together.memory(), together.processes(), "", "")
	return nil
}

// A footprint is what all of the live sessions take together.
type footprint struct {
	kiB   int64
	count int
}

func (f footprint) mebibytes() float64 { return float64(f.kiB) / 1024 / liveSessions }
func (f footprint) memory() string     { return fmt.Sprintf("%.2f MiB", f.mebibytes()) }
func (f footprint) processes() string  { return fmt.Sprintf("%.1f", float64(f.count)/liveSessions) }

// footprintOfDescendants counts every process below this one.
func footprintOfDescendants() (f footprint) {
	for _, child := range proctree.Children(os.Getpid()) {
		f.kiB += proctree.MemoryOf(child)
		for _, pid := range proctree.Pids(child) {
			if proctree.HasMemory(pid) {
				f.count++
			}
		}
	}
	return f
}

func memoryOfLive(like *stage.Stage, start starter) (footprint, error) {
	s, err := like.Another(map[string]string{"README.md": "A small repository.\n"})
	if err != nil {
		return footprint{}, err
	}
	defer s.Close()
	s.Set("BERTH_TERMINAL_CONFINE=require")
	results := make(chan string, liveSessions)
	measured := make(chan struct{})
	s.Serve(changeAndThink(results, measured))

	var found footprint
	ids, err := start(s)
	if err == nil {
		err = awaitResults(results)
	}
	if err == nil {
		time.Sleep(thinking)
		found = footprintOfDescendants()
	}
	close(measured)
	// wait fails for a session that had not lived until now.
	err = errors.Join(err, s.Run("berth", append([]string{"wait"}, ids...)...))
	awaitNoDescendants()
	return found, err
}

// changeAndThink is a model that has a command change a file, passes on the result, and answers once measured is closed.
func changeAndThink(results chan<- string, measured <-chan struct{}) *scripted.Server {
	model := scripted.New(func(request scripted.Request) scripted.Reply {
		if request.Step() == 0 {
			return scripted.Use("terminal", map[string]any{"command": "echo line >> README.md"})
		}
		select {
		case results <- request.Messages[len(request.Messages)-1].Text:
			<-measured
		case <-measured:
		}
		return scripted.Say("Done.")
	})
	model.Forget = true
	return model
}

func awaitResults(results <-chan string) error {
	for count := range liveSessions {
		select {
		case result := <-results:
			if !strings.Contains(result, "[exit code 0]") {
				return fmt.Errorf("a session's command failed: %s", result)
			}
		case <-time.After(2 * time.Minute):
			return fmt.Errorf("only %d of %d sessions have run their command", count, liveSessions)
		}
	}
	return nil
}

// awaitNoDescendants gives the processes of sessions that have ended a moment to exit.
func awaitNoDescendants() {
	for range 100 {
		if footprintOfDescendants().count == 0 {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func startApart(s *stage.Stage) (ids []string, err error) {
	for range liveSessions {
		started, err := startInBackground(s, "--bg", "add a line")
		if err != nil {
			return ids, err
		}
		ids = append(ids, started...)
	}
	return ids, nil
}

func startTogether(s *stage.Stage) (ids []string, err error) {
	tasks := filepath.Join(s.Dir, "tasks")
	if err := os.WriteFile(tasks, []byte(strings.Repeat("add a line\n", liveSessions)), 0o600); err != nil {
		return nil, err
	}
	return startInBackground(s, "--each", tasks, "--jobs", strconv.Itoa(liveSessions))
}

// startInBackground runs `berth run`, and returns the ids that it prints.
func startInBackground(s *stage.Stage, args ...string) (ids []string, err error) {
	var messages strings.Builder
	cmd := s.Command("berth", append([]string{"run"}, args...)...)
	cmd.Stderr = &messages
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("berth run: %w\n%s", err, &messages)
	}
	return strings.Fields(string(output)), nil
}
