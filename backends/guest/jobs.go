package guest

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/berth/berth/backends/internal/wire"
)

const inputTimeout = 5 * time.Second

// jobs are the background commands. A job's number is its place, from 1.
type jobs struct {
	mu   sync.Mutex
	list []*job
}

type job struct {
	*command
	number int
	line   string
	ended  chan struct{}
	report report // valid once ended is closed
	// starved is a note, also valid then, if the job has failed while the kernel killed for lack of memory.
	starved string
}

func (js *jobs) add(c *command, line []byte) wire.Result {
	js.mu.Lock()
	defer js.mu.Unlock()
	j := &job{command: c, number: len(js.list) + 1, line: string(line[:min(len(line), 200)]), ended: make(chan struct{})}
	js.list = append(js.list, j)
	go func() {
		j.report = c.wait(&c.excerpt, nil)
		if j.report.Code != 0 && !c.stopped.Load() && c.kills.read() > c.killsBefore {
			j.starved = c.kills.note
		}
		c.script.remove()
		close(j.ended)
		c.linger(j.report, &c.excerpt)
	}()
	return wire.Result{Job: j.number, Line: j.line, Running: true, Note: c.script.note}
}

func (js *jobs) act(ctx context.Context, req wire.JobCall, awaited *awaited) ([]wire.Result, error) {
	js.mu.Lock()
	list := js.list
	js.mu.Unlock()
	if req.Action == "list" {
		var results []wire.Result
		for _, j := range list[max(0, len(list)-wire.MaxJobs):] {
			results = append(results, j.state())
		}
		return results, nil
	}
	if req.Job < 1 || req.Job > len(list) {
		return nil, fmt.Errorf("there is no background process %d", req.Job)
	}
	j := list[req.Job-1]
	done := awaited.begin(&j.excerpt)
	defer done()
	if err := j.act(ctx, req); err != nil {
		return nil, err
	}
	result := j.state()
	j.excerpt.moveTo(&result)
	return []wire.Result{result}, nil
}

func (j *job) act(ctx context.Context, req wire.JobCall) error {
	switch req.Action {
	case "poll":
	case "wait":
		if req.Timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, req.Timeout)
			defer cancel()
		}
		select {
		case <-j.ended:
		case <-ctx.Done():
		}
	case "write":
		return j.write(req.Data)
	case "kill":
		j.stopped.CompareAndSwap(false, j.state().Running)
		j.reaper.kill()
		<-j.ended
	default:
		return fmt.Errorf("unknown action %q", req.Action)
	}
	return nil
}

// write sends data to the job's input. A final Ctrl-D closes the input, as it would on a terminal.
func (j *job) write(data string) error {
	if !j.state().Running {
		return fmt.Errorf("process %d has ended", j.number)
	}
	data, last := strings.CutSuffix(data, "\x04")
	_ = j.reaper.stdin.SetWriteDeadline(time.Now().Add(inputTimeout)) // the write reports a closed pipe
	if n, err := j.reaper.stdin.WriteString(data); err != nil {
		return fmt.Errorf("process %d took %d of %d bytes: its input is closed or it is not reading", j.number, n, len(data))
	}
	if last {
		return j.reaper.stdin.Close()
	}
	return nil
}

func (j *job) state() wire.Result {
	r := wire.Result{Job: j.number, Line: j.line, TimedOut: j.timedOut.Load(), Stopped: j.stopped.Load()}
	select {
	case <-j.ended:
		r.Code, r.Note = j.report.Code, joinNotes(j.report.Error, j.starved, j.reaper.blamed())
	default:
		r.Running = true
	}
	return r
}
