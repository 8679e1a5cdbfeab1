package main

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/stage"
)

// stopwatch notes when each request reaches a model, and how large it is.
type stopwatch struct {
	model    http.Handler
	mu       sync.Mutex
	arrivals []time.Time
	sizes    []int64
}

func (s *stopwatch) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.arrivals, s.sizes = append(s.arrivals, time.Now()), append(s.sizes, r.ContentLength)
	s.mu.Unlock()
	s.model.ServeHTTP(w, r)
}

// steps returns the times between requests, less the first, which waits for the sandbox.
func (s *stopwatch) steps() (samples []time.Duration) {
	for i := 2; i < len(s.arrivals); i++ {
		samples = append(samples, s.arrivals[i].Sub(s.arrivals[i-1]))
	}
	return samples
}

// timeRun has the model run a command so many times, in one session.
func timeRun(s *stage.Stage, command string, steps int, flags ...string) (*stopwatch, error) {
	model := scripted.New(func(request scripted.Request) scripted.Reply {
		switch last := request.Messages[len(request.Messages)-1]; {
		case last.Role == "tool" && !strings.Contains(last.Text, "[exit code 0]"):
			return scripted.Reply{Status: http.StatusBadRequest, Text: "the command failed: " + last.Text}
		case request.Step() == steps:
			return scripted.Say("Done.")
		}
		return scripted.Use("terminal", map[string]any{"command": command})
	})
	model.Forget = true
	watch := &stopwatch{model: model}
	s.Serve(watch)
	return watch, s.Run("berth", append([]string{"run", "fix the failing test"}, flags...)...)
}

// measureSteps times from one request to the next. That includes the scripted
// model's own time, so no work of Berth's can hide behind it.
func measureSteps(s *stage.Stage, r report, bare time.Duration) error {
	const sessions, steps, target = 5, 50, 10 * time.Millisecond
	for _, kind := range [][2]string{{"a step that runs true", "true"}, {"a step that changes a file", "echo line >> notes.txt"}} {
		var samples []time.Duration
		for range sessions {
			watch, err := timeRun(s, kind[1], steps)
			if err != nil {
				return err
			}
			samples = append(samples, watch.steps()...)
		}
		r.times(kind[0], samples, bare, target)
	}
	return nil
}

func measureFirstRequests(s *stage.Stage, r report, bare time.Duration) error {
	const sessions, target = 7, 10_000
	var samples []time.Duration
	var largest int64
	for _, mode := range []string{"chat_completions", "anthropic_messages", "codex_responses"} {
		s.Set("BERTH_MODEL_API_MODE=" + mode)
		for range sessions {
			begin := time.Now()
			watch, err := timeRun(s, "", 0)
			if err != nil {
				return err
			}
			samples, largest = append(samples, watch.arrivals[0].Sub(begin)), max(largest, watch.sizes[0])
		}
	}
	r.times("start to first request", samples, bare, 0)
	r.row("first request, largest format", fmt.Sprintf("%d bytes", largest), "", "", verdict(largest <= target, fmt.Sprintf("%d bytes", target)))
	return nil
}
