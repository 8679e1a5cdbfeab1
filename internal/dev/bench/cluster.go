package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/kubernetes"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/lab/proctree"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/stage"
)

const pods, stepsInAPod = 30, 50

func measureCluster(s *stage.Stage, r report) error {
	r.heading("kubernetes", "times kubectl exec")
	if err := lab.ClusterMissing(); err != nil {
		return r.skip("a pod", err)
	}
	rbac, err := os.ReadFile("deploy/kubernetes/rbac.yaml")
	if err != nil {
		return err
	}
	cluster, err := lab.StartCluster()
	if err != nil {
		return err
	}
	defer cluster.Close()
	namespace, err := cluster.Namespace(string(rbac))
	if err != nil {
		return err
	}
	if s, err = s.Another(map[string]string{"README.md": "A small repository.\n"}); err != nil {
		return err
	}
	defer s.Close()
	kubeconfig := filepath.Join(s.Dir, "kubeconfig")
	if err := os.WriteFile(kubeconfig, []byte(namespace.Kubeconfig(nil)), 0o600); err != nil {
		return err
	}
	s.Set("KUBECONFIG="+kubeconfig, "BERTH_TERMINAL_BACKEND=kubernetes", "BERTH_TERMINAL_KUBERNETES_IMAGE="+lab.PodImage,
		"BERTH_TERMINAL_KUBERNETES_CPU_REQUEST=0.01", fmt.Sprint("BERTH_DELEGATION_MAX_CONCURRENT_CHILDREN=", pods), "BERTH_DELEGATION_MAX_ITERATIONS=0")
	return errors.Join(measurePod(s, r, namespace, kubeconfig), measurePods(s, r))
}

func measurePod(s *stage.Stage, r report, namespace lab.Namespace, kubeconfig string) error {
	backend := kubernetes.New(kubernetes.Options{
		Container: backends.Container{Session: "bench", Image: lab.PodImage, Lifetime: time.Minute},
		Address:   kubernetes.Address{Files: []string{kubeconfig}, Namespace: namespace.Name},
	}, guests(s))
	var pod string
	execs, commands, err := compareTrue(backend, 3, 100, func() (err error) {
		if pod == "" { // one sample of the thirty
			pod, err = namespace.Kubectl("", "get", "pods", "--output=name")
			return err
		}
		_, err = namespace.Kubectl("", "exec", pod, "--", "sh", "-c", "true")
		return err
	})
	if err != nil {
		return err
	}
	sessions, err := sample(nil, 5, func() error { return s.Run("berth", "exec", "true") })
	if err != nil {
		return err
	}
	median := percentile(execs, 50)
	r.times("kubectl exec", execs, median, 0)
	r.times("true in a pod", commands, median, 0)
	r.times("berth exec true, with a new pod", sessions, median, 0)
	return s.Run("berth", "prune")
}

type costs struct {
	proctree.Usage
	allKiB int64
}

// meeting holds each of the children until all have come, and lets the last one look.
type meeting struct {
	come atomic.Int32
	over context.Context
	end  context.CancelFunc
	seen costs
}

func newMeeting() *meeting {
	m := new(meeting)
	m.over, m.end = context.WithTimeout(context.Background(), 10*time.Minute) // for a child that has failed
	return m
}

func (m *meeting) attend(look func() costs) {
	if m.come.Add(1) == pods {
		m.seen = look()
		m.end()
	}
	<-m.over.Done()
}

// measurePods finds what each live session costs the machine that Berth runs on.
func measurePods(s *stage.Stage, r report) error {
	var pid atomic.Int64
	look := func() costs { return costs{proctree.Of(int(pid.Load())), proctree.MemoryOf(int(pid.Load()))} }
	alone, ready, done := sync.OnceValue(look), newMeeting(), newMeeting()
	tasks := make([]map[string]any, pods)
	for i := range tasks {
		tasks[i] = map[string]any{"goal": fmt.Sprint("file-", i)}
	}
	parent := scripted.Steps(scripted.Use("terminal", map[string]any{"command": "true"}), scripted.Use("delegate_task", map[string]any{"tasks": tasks}), scripted.Say("Done."))
	model := scripted.New(func(request scripted.Request) scripted.Reply {
		switch goal, step := request.Messages[0].Text, request.Step(); {
		case goal == "fan out" && step == 1:
			alone()
			fallthrough
		case goal == "fan out":
			return parent(request)
		case step == 2+stepsInAPod:
			done.attend(look)
			return scripted.Say("Done.")
		case step == 2:
			ready.attend(look)
		}
		return scripted.Use("terminal", map[string]any{"command": "echo line >> " + request.Messages[0].Text})
	})
	model.Forget = true
	s.Serve(model)
	var output bytes.Buffer
	cmd := s.Command("berth", "run", "fan out")
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := cmd.Start(); err != nil {
		return err
	}
	pid.Store(int64(cmd.Process.Pid))
	if err := cmd.Wait(); err != nil || done.come.Load() != pods {
		return fmt.Errorf("%d children were never at work together: %w\n%s", pods, err, &output)
	}
	reportCosts(r, alone(), ready.seen, done.seen)
	return nil
}

func reportCosts(r report, alone, ready, done costs) {
	const steps = pods * stepsInAPod
	r.row(fmt.Sprintf("\n%d children in pods, on Berth's machine", pods), "", "", "", "")
	each := func(name, format string, before, after int64, unit float64) {
		r.row(name, fmt.Sprintf(format, float64(after-before)/unit/pods), "", "", "")
	}
	each("Berth's memory for each", "%.2f MiB", alone.OwnKiB, done.OwnKiB, 1024)
	each("the same with its git processes", "%.2f MiB", alone.allKiB, done.allKiB, 1024)
	each("processes for each", "%.1f", alone.Descendants, done.Descendants, 1)
	each("Berth's threads for each", "%.1f", alone.Threads, done.Threads, 1)
	each("Berth's open files for each", "%.1f", alone.Files, done.Files, 1)
	r.row("CPU time to start one", milliseconds((ready.CPU-alone.CPU)/pods), "", "", "")
	r.row("CPU time of a step that changes a file", milliseconds((done.CPU-ready.CPU)/steps), "", "", "")
	r.row("steps a second, all together", fmt.Sprintf("%.0f", steps/done.At.Sub(ready.At).Seconds()), "", "", "")
}
