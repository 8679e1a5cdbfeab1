package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime/pprof"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/berth/berth/internal/dev/lab/proctree"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/stage"
	"github.com/berth/berth/session"
)

const children, atATime = 100, 50

// fanOut is a model that has each of its children write a file. It calls alone before
// it delegates, and full while as many as may work at a time have a sandbox and a checkpoint.
func fanOut(alone, full func()) http.Handler {
	tasks := make([]map[string]any, children)
	for i := range tasks {
		tasks[i] = map[string]any{"goal": fmt.Sprint("file-", i)}
	}
	parent := scripted.Steps(scripted.Use("terminal", map[string]any{"command": "true"}), scripted.Use("delegate_task", map[string]any{"tasks": tasks}), scripted.Say("Done."))
	var waiting atomic.Int32
	measured := make(chan struct{})
	model := scripted.New(func(r scripted.Request) scripted.Reply {
		switch goal, step := r.Messages[0].Text, r.Step(); {
		case goal == "fan out" && step == 1:
			alone()
			fallthrough
		case goal == "fan out":
			return parent(r)
		case step == 0:
			return scripted.Use("terminal", map[string]any{"command": "echo done > " + goal})
		case step == 1: // which waits for the checkpoint of the one before
			return scripted.Use("terminal", map[string]any{"command": "true"})
		}
		if waiting.Add(1) == atATime {
			full()
			close(measured)
		}
		select {
		case <-measured:
		case <-time.After(2 * time.Minute): // a child has failed, which the count of merged ones shows
		}
		return scripted.Say("Done.")
	})
	model.Forget = true
	return model
}

func measureChildren(s *stage.Stage, r report) error {
	s, err := s.Another(map[string]string{"README.md": "A small repository.\n"})
	if err != nil {
		return err
	}
	defer s.Close()
	s.Set("BERTH_TERMINAL_CONFINE=require", fmt.Sprint("BERTH_DELEGATION_MAX_CONCURRENT_CHILDREN=", atATime),
		fmt.Sprint("BERTH_TOOL_LOOP_GUARDRAILS_LOOP_CAPS_MAX_SUBAGENTS=", children))
	r.row(fmt.Sprintf("\n%d children, %d at a time", children, atATime), "", "", "", "target")
	return errors.Join(measureChildMemory(s, r), countLeftovers(s, r))
}

func measureChildMemory(s *stage.Stage, r report) error {
	const target = 3.0
	var pid, before, during atomic.Int64
	resident := func() int64 { return proctree.Of(int(pid.Load())).OwnKiB }
	s.Serve(fanOut(func() { before.Store(resident()) }, func() { during.Store(resident()) }))
	cmd, begin := s.Command("berth", "run", "fan out"), time.Now()
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := cmd.Start(); err != nil {
		return err
	}
	pid.Store(int64(cmd.Process.Pid))
	if err := cmd.Wait(); err != nil || during.Load() == 0 {
		return fmt.Errorf("%d children were never at work together: %w\n%s", atATime, err, &output)
	}
	each := float64(during.Load()-before.Load()) / 1024 / atATime
	r.row("the whole run", fmt.Sprintf("%.1f s", time.Since(begin).Seconds()), "", "", "")
	r.row("memory for each live child", fmt.Sprintf("%.2f MiB", each), "", "", verdict(each < target, "3 MiB"))
	return s.Run("berth", "discard", "last")
}

// countLeftovers runs the session in this process, where its goroutines can be counted.
func countLeftovers(s *stage.Stage, r report) error {
	s.Serve(fanOut(func() {}, func() {}))
	defer s.Enter()()
	client, err := session.Open(session.Options{Dir: s.Repo})
	if err != nil {
		return err
	}
	info, err := client.Run(context.Background(), "fan out", session.Start{})
	if err := errors.Join(err, client.Close()); err != nil {
		return err
	}
	merged := 0
	for _, child := range info.Children {
		if child.State == session.Merged {
			merged++
		}
	}
	r.row("children, and files, merged", fmt.Sprintf("%d, %d", merged, len(info.ChangedFiles)), "", "", met(merged == children && len(info.ChangedFiles) == children, "all"))
	others := func(pattern string) int {
		found, _ := filepath.Glob(filepath.Join(s.Dir, pattern)) // the pattern is a valid one
		return len(found) - strings.Count(strings.Join(found, "\n")+"\n", "/"+info.Session+"\n")
	}
	for _, left := range []struct {
		name  string
		count int
	}{
		{"goroutines", goroutinesOfBerth()}, {"processes", processesIn(s.Dir)},
		{"sandboxes", others("berth/sessions/*")}, {"worktrees", others("berth/worktrees/*") + others("repo/.git/worktrees/*")},
	} {
		r.row(left.name+" left", strconv.Itoa(left.count), "", "", met(left.count == 0, "none"))
	}
	return nil
}

// goroutinesOfBerth gives those that have been told to end a moment to do so.
func goroutinesOfBerth() (count int) {
	for range 20 {
		var stacks strings.Builder
		_ = pprof.Lookup("goroutine").WriteTo(&stacks, 2) // a builder takes it all
		count = 0
		for stack := range strings.SplitSeq(stacks.String(), "\n\n") {
			if strings.Contains(stack, "berth/berth/") && !strings.Contains(stack, "main.goroutinesOfBerth") {
				count++
			}
		}
		if count == 0 {
			break
		}
		time.Sleep(50 * time.Millisecond)
	}
	return count
}

// processesIn counts those that name a folder in their arguments, or work in it.
func processesIn(dir string) (count int) {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		arguments, _ := os.ReadFile(process + "/cmdline") // it may have ended
		cwd, _ := os.Readlink(process + "/cwd")
		if strings.Contains(string(arguments)+cwd, dir) {
			count++
		}
	}
	return count
}
