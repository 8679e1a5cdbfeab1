package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/berth/berth/internal/dev/lab/proctree"
	"github.com/berth/berth/internal/dev/scripted"
)

// lap is one run of one program, and its model. That does not parse the
// conversation, so it gives the program no time in which to hide work.
type lap struct {
	program
	course
	model *scripted.Server

	mu    sync.Mutex
	pid   int
	body  bytes.Buffer
	begun time.Time
	// asked has the arrival of each request, and answered the end of each reply.
	asked, answered []time.Time
	// cpu is what all its processes have used between the second request and the last.
	cpu time.Duration
	// peakKiB is the most memory that they were seen to have together.
	peakKiB int64
	err     error
}

// course is what a lap is to do.
type course struct {
	dir   string
	steps int
	// change has each step add a line to a file.
	change bool
	// weigh samples the memory, which spoils the times.
	weigh bool
}

// proof is in a request only if the step's command has run.
func proof(step int) []byte { return fmt.Appendf(nil, "step-%d-gave-42", step) }

func (l *lap) reply(scripted.Request) scripted.Reply {
	step := len(l.asked)
	if step > l.steps {
		return scripted.Say("Done.")
	}
	line := fmt.Sprintf("echo step-%d-gave-$((6*7))", step)
	if l.change {
		line = fmt.Sprintf("echo %d >> README.md && %s", step, line)
	}
	reply := scripted.Use(l.tool, map[string]any{l.argument: line})
	reply.Calls[0].ID = fmt.Sprint("call_", step)
	return reply
}

// shortRequest stands for a request of either format.
const shortRequest = `{"model": "scripted", "stream": true, "stream_options": {"include_usage": true}, "input": "Go.", "messages": [{"role": "user", "content": "Go."}]}`

func (l *lap) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	arrived := time.Now()
	if r.Method != http.MethodPost {
		l.model.ServeHTTP(w, r)
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	step := len(l.asked)
	l.body.Reset()
	if _, err := l.body.ReadFrom(r.Body); err != nil || step > 0 && bytes.LastIndex(l.body.Bytes(), proof(step)) < 0 {
		l.err = errors.Join(l.err, err, fmt.Errorf("the command of step %d has not run", step))
		http.Error(w, l.err.Error(), http.StatusBadRequest)
		return
	}
	if step > 0 && (step == 1 || step == l.steps) {
		l.cpu = proctree.Of(l.pid).CPU - l.cpu
	}
	l.asked = append(l.asked, arrived)
	r.Body, r.ContentLength = io.NopCloser(strings.NewReader(shortRequest)), int64(len(shortRequest))
	// The reply goes out in one piece, so that no program can begin before the clock does.
	reply := httptest.NewRecorder()
	l.model.ServeHTTP(reply, r)
	w.Header().Set("Content-Type", reply.Header().Get("Content-Type"))
	w.Header().Set("Content-Length", fmt.Sprint(reply.Body.Len()))
	l.answered = append(l.answered, time.Now())
	_, _ = reply.Body.WriteTo(w) // the program reports a broken connection
}

// run runs a program on a course, with a home that it keeps from lap to lap.
func (p program) run(home string, c course) (*lap, error) {
	l := &lap{program: p, course: c}
	l.model = scripted.New(l.reply)
	l.model.Forget = true
	server := httptest.NewServer(l)
	defer server.Close()
	if err := p.configure(home, server.URL+"/v1"); err != nil {
		return nil, err
	}
	var output bytes.Buffer
	cmd := command(home, c.dir, append(p.line[:len(p.line):len(p.line)], task)...)
	cmd.Stdout, cmd.Stderr = &output, &output
	err := l.drive(cmd)
	if len(l.asked) != c.steps+1 {
		err = errors.Join(err, fmt.Errorf("it made %d of %d requests", len(l.asked), c.steps+1))
	}
	if err = errors.Join(err, l.err); err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", p.name, err, output.Bytes()[max(0, output.Len()-2000):])
	}
	if p.check != nil {
		return l, p.check(home, c)
	}
	return l, nil
}

func (l *lap) drive(cmd *exec.Cmd) error {
	l.mu.Lock()
	l.begun = time.Now()
	err := cmd.Start()
	if err == nil {
		l.pid = cmd.Process.Pid
	}
	l.mu.Unlock()
	if err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for l.weigh && len(ended) == 0 {
		l.peakKiB = max(l.peakKiB, proctree.MemoryOf(l.pid))
		time.Sleep(2 * time.Millisecond)
	}
	return <-ended
}

// command has no input, and no variables but two.
func command(home, dir string, line ...string) *exec.Cmd {
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
	return cmd
}

// step returns the median of the steps from one number to another, counting from 1.
func (l *lap) step(first, last int) float64 {
	var times sample
	for n := first; n <= last; n++ {
		times = append(times, milliseconds(l.asked[n].Sub(l.answered[n-1])))
	}
	return times.median()
}

// The figures of a lap, in milliseconds and MiB.

func (l *lap) medianStep() float64 { return l.step(1, l.steps) }
func (l *lap) meanStep() float64 {
	return milliseconds(l.asked[l.steps].Sub(l.asked[1])) / float64(l.steps-1)
}
func (l *lap) cpuOfStep() float64    { return milliseconds(l.cpu) / float64(l.steps-1) }
func (l *lap) firstRequest() float64 { return milliseconds(l.asked[0].Sub(l.begun)) }
func (l *lap) firstCommand() float64 { return milliseconds(l.asked[1].Sub(l.begun)) }
func (l *lap) peakMemory() float64   { return float64(l.peakKiB) / 1024 }

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
