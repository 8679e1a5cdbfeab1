package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/docker/docker/api/types/container"

	"github.com/berth/berth/images"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/stage"
)

// nodeProject has a usual set of tools, which come from the user's own npm registry.
var nodeProject = map[string]string{
	".gitignore": "node_modules\n",
	"package.json": `{"dependencies": {"express": "4.21.2"},
		"devDependencies": {"eslint": "8.57.1", "mocha": "10.8.2", "nyc": "15.1.0", "supertest": "6.3.4", "typescript": "5.6.3"}}`,
}

// isReady succeeds in a sandbox that could run the project's first test.
const isReady = "test -x node_modules/.bin/mocha"

// largeProject has 100 MiB of dependencies, in 1,600 files, and needs no registry.
var largeProject = map[string]string{
	".gitignore":  "deps\n",
	".berth.yaml": "prepare: mkdir deps && cd deps && head -c 100M /dev/urandom | split -b 64K -a 3\n",
}

func measurePrepared(s *stage.Stage, r report) error {
	r.heading("prepared environments", "of the first session")
	if _, err := exec.LookPath("npm"); err != nil {
		return r.skip("a prepared environment", err)
	}
	local := []string{"BERTH_TERMINAL_CONFINE=require"}
	err := errors.Join(measureReadiness(s, r, "local", local), measureDisk(s, r, "local", local, 0, nil))
	if os.Geteuid() == 0 {
		err = errors.Join(err, measureDisk(s, r, "local, not root", local, 23456, nil))
	}
	if os.Getenv(lab.DockerVariable) == "" {
		return errors.Join(err, r.skip("Docker", errors.New("`go run ./internal/dev/lab/withdocker make bench` builds its image")))
	}
	engine, dockerErr := lab.SharedDocker()
	if dockerErr != nil {
		return errors.Join(err, dockerErr)
	}
	defer engine.Close()
	docker := []string{"BERTH_TERMINAL_BACKEND=docker", "BERTH_TERMINAL_DOCKER_IMAGE=" + images.Name(), "DOCKER_HOST=" + engine.Host}
	return errors.Join(err, measureReadiness(s, r, "docker", docker), measureDisk(s, r, "docker", docker, 0, engine))
}

// readiness is a model that runs isReady, has a subagent do so too, and then answers. It notes when each of those happens.
type readiness struct {
	mu                                  sync.Mutex
	sessionReady, childReady, answering time.Time
}

func (m *readiness) reply(request scripted.Request) scripted.Reply {
	m.mu.Lock()
	defer m.mu.Unlock()
	last := request.Messages[len(request.Messages)-1].Text
	switch isChild := request.Messages[0].Text == "help"; {
	case request.Step() == 0:
		return scripted.Use("terminal", map[string]any{"command": isReady})
	case request.Step() == 1 && !strings.Contains(last, "[exit code 0]"):
		return scripted.Reply{Status: http.StatusBadRequest, Text: "the sandbox is not ready: " + last}
	case isChild:
		m.childReady = time.Now()
	case request.Step() == 1:
		m.sessionReady = time.Now()
		return scripted.Use("delegate_task", map[string]any{"tasks": []map[string]any{{"goal": "help"}}})
	default:
		m.answering = time.Now()
	}
	return scripted.Say("Done.")
}

// measureReadiness times a session from the program's start, a subagent from the call for it, and a check from the answer to the program's end.
func measureReadiness(s *stage.Stage, r report, name string, settings []string) error {
	const later = 5
	s, err := s.Another(nodeProject)
	if err != nil {
		return err
	}
	defer s.Close()
	s.Set(settings...)
	if err := s.Run("berth", "exec", "--prepare", "none", "true"); err != nil { // puts the guest in place
		return err
	}
	var sessions, subagents, checks []time.Duration
	for range 1 + later {
		model := &readiness{}
		s.Serve(scripted.New(model.reply))
		begin := time.Now()
		if err := s.Run("berth", "run", "--verify", isReady, "work"); err != nil || model.childReady.IsZero() {
			return fmt.Errorf("a session or its subagent has failed: %w", err)
		}
		sessions = append(sessions, model.sessionReady.Sub(begin))
		subagents = append(subagents, model.childReady.Sub(model.sessionReady))
		checks = append(checks, time.Since(model.answering))
	}
	first := sessions[0]
	r.times(name+": the first session", sessions[:1], first, 0)
	r.times(name+": a later session", sessions[1:], first, first/10)
	r.times(name+": a subagent", subagents[1:], first, first/10)
	r.times(name+": a check", checks[1:], first, first/10)
	if name == "local" {
		err = compareSteps(s, r)
	}
	return errors.Join(err, s.Run("berth", "prune"))
}

// compareSteps times a step in a prepared sandbox, against one in a sandbox that has no environment.
func compareSteps(s *stage.Stage, r report) error {
	const rounds, steps = 5, 50
	samples := map[string][]time.Duration{}
	for range rounds {
		for _, flag := range []string{"--prepare=none", "--worktree"} {
			watch, err := timeRun(s, "echo line >> notes.txt", steps, flag)
			if err != nil {
				return err
			}
			samples[flag] = append(samples[flag], watch.steps()...)
		}
	}
	r.times("local: a step, against one that is not prepared", samples["--worktree"], percentile(samples["--prepare=none"], 50), 0)
	return nil
}

// measureDisk compares the disk that the dependencies of twenty idle sessions take with that of one.
// A user of 0 stays who it is, and the engine may be nil.
func measureDisk(s *stage.Stage, r report, name string, settings []string, user uint32, engine *lab.Docker) error {
	const sessions = 20
	s, err := s.Another(largeProject)
	if err != nil {
		return err
	}
	defer s.Close()
	s.Set(settings...)
	if user != 0 {
		if err := s.GiveTo(user); err != nil {
			return err
		}
	}
	// growth returns the MiB that one session takes, and that all do.
	growth := func(args ...string) (one, all float64, err error) {
		for i := range sessions {
			if err := s.Run("berth", append([]string{"exec"}, args...)...); err != nil {
				return 0, 0, err
			}
			if i == 0 {
				if one, err = diskOf(s, engine); err != nil {
					return 0, 0, err
				}
			}
		}
		all, err = diskOf(s, engine)
		return one, all, errors.Join(err, s.Run("berth", "prune"))
	}
	oneBare, allBare, err := growth("--prepare=none", "true")
	if err != nil {
		return err
	}
	one, all, err := growth("cat deps/* | cksum")
	if err != nil {
		return err
	}
	mebibytes := func(size float64) string { return fmt.Sprintf("%.0f MiB", size) }
	r.row(name+": all the disk of 20 idle sessions, and of one", mebibytes(all), mebibytes(one), fmt.Sprintf("%.3g", all/one), "")
	one -= oneBare
	all -= allBare
	r.row(name+": less that of sessions without dependencies", mebibytes(all), mebibytes(one), fmt.Sprintf("%.3g", all/one), verdict(all <= 2*one, "2 times"))
	return nil
}

// diskOf returns the MiB of a stage's sessions and environments. On Docker, those are its containers' own layers, and what their image adds to Berth's.
func diskOf(s *stage.Stage, engine *lab.Docker) (float64, error) {
	output, err := s.Command("sh", "-c", `du -skc "$BERTH_HOME/sessions" "$BERTH_HOME/environments" 2>/dev/null | tail -n 1 | cut -f 1`).Output()
	if err != nil {
		return 0, err
	}
	size, err := strconv.ParseInt(strings.TrimSpace(string(output)), 10, 64)
	if size <<= 10; err != nil || engine == nil {
		return float64(size) / (1 << 20), err
	}
	ctx := context.Background()
	base, baseErr := engine.Client.ImageInspect(ctx, images.Name())
	containers, err := engine.Client.ContainerList(ctx, container.ListOptions{Size: true})
	layers := map[string]int64{}
	for _, c := range containers {
		if c.Labels["berth.checkout"] == s.Repo {
			layers[c.ID] = c.SizeRw
			layers[c.ImageID] = c.SizeRootFs - c.SizeRw - base.Size
		}
	}
	for _, layer := range layers {
		size += layer
	}
	return float64(size) / (1 << 20), errors.Join(baseErr, err)
}
