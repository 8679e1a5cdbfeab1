package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

// patience ends a test that would otherwise hang. No test depends on its length.
const patience = 10 * time.Minute

// info is the JSON of a session, declared here so that a change to it fails a test.
type info struct {
	Session, State, Answer, Backend, Network, Base, Head, Output string
	Branch, Worktree                                             *string
	Confined                                                     bool
	Turns                                                        int

	StopReason   *string `json:"stop_reason"`
	StopDetail   *string `json:"stop_detail"`
	Usage        usage
	ExitCode     int                             `json:"exit_code"`
	ChangedFiles []struct{ Path, Status string } `json:"changed_files"`
	Checkpoints  []struct {
		Number         int
		Commit, Reason string
	}
	Verify *struct {
		Passed   bool
		Attempts int
	}
	Denied             []struct{ Command, Reason string }
	Children           []info
	Title, Step, Agent string
	Host               string
	HostSilent         bool `json:"host_silent"`

	Status             string
	Behind, Insertions int
	Conflicts, Unheard []string
	WaitingFor         string `json:"waiting_for"`
}

type usage struct {
	Input  int     `json:"input_tokens"`
	Output int     `json:"output_tokens"`
	Cost   float64 `json:"cost_usd"`
}

// changes returns the changed files as "modified a, added b".
func (i info) changes() string {
	var list []string
	for _, f := range i.ChangedFiles {
		list = append(list, f.Status+" "+f.Path)
	}
	return strings.Join(list, ", ")
}

// result is a program that has ended.
type result struct {
	w              *world
	line           string
	code           int
	stdout, stderr string
}

func (r result) want(code int) result {
	r.w.Helper()
	if r.code != code {
		r.w.Fatalf("%.500s\nexit code %d, want %d\nstdout: %.4000s\nstderr: %.4000s", r.line, r.code, code, r.stdout, r.stderr)
	}
	return r
}

func (r result) decode(into any) {
	r.w.Helper()
	if err := json.Unmarshal([]byte(r.stdout), into); err != nil {
		r.w.Fatalf("%s: %v\nstdout: %s\nstderr: %s", r.line, err, r.stdout, r.stderr)
	}
}

func (r result) info() (i info) {
	r.w.Helper()
	r.decode(&i)
	return i
}

// running is a program that has been started.
type running struct {
	w              *world
	cmd            *exec.Cmd
	stdout, stderr transcript
	// deadline kills it when patience is at an end.
	deadline *time.Timer
}

func (w *world) start(cmd *exec.Cmd) *running {
	w.Helper()
	r := &running{w: w, cmd: cmd}
	if cmd.Stdout == nil {
		cmd.Stdout, cmd.Stderr = &r.stdout, &r.stderr
	}
	expect.NoError(w, cmd.Start())
	r.deadline = time.AfterFunc(patience, func() { _ = cmd.Process.Kill() })
	w.Cleanup(func() {
		r.deadline.Stop()
		_ = cmd.Process.Kill()
	})
	return r
}

func (r *running) wait() result {
	_ = r.cmd.Wait() // the exit code says it all
	return result{r.w, r.cmd.String(), r.cmd.ProcessState.ExitCode(), r.stdout.String(), r.stderr.String()}
}

// kill ends the program as a crash would.
func (r *running) kill() {
	_ = r.cmd.Process.Kill() // it may have ended
	r.wait()
}

// transcript is output that can be read while it is being written.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// until waits for something that another process brings about. A look
// that starts programs is followed by a longer pause, which leaves the CPU to other tests.
func (w *world) until(what string, happened func() bool) {
	w.Helper()
	deadline := time.Now().Add(patience)
	for looked := time.Now(); !happened(); looked = time.Now() {
		if looked.After(deadline) {
			w.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(min(5*time.Millisecond+3*time.Since(looked), time.Second))
	}
}

// spawn starts berth, and berth runs it to its end.
func (w *world) spawn(args ...string) *running {
	w.Helper()
	return w.start(w.command(program, args...))
}

func (w *world) berth(args ...string) result {
	w.Helper()
	return w.spawn(args...).wait()
}

// exec runs a line, which must succeed, in a sandbox. Flags may follow it.
func (w *world) exec(line string, flags ...string) info {
	w.Helper()
	return w.berth(append(append([]string{"exec", "--json"}, flags...), "--", "set -e; "+line)...).want(0).info()
}

func (w *world) show(id string) info {
	w.Helper()
	return w.berth("show", "--json", id).want(0).info()
}

// serve sets up a model that follows script, over Chat Completions unless env then says otherwise.
func (w *world) serve(script scripted.Script) *scripted.Server {
	return w.serveModel(scripted.New(script))
}

func (w *world) serveModel(model *scripted.Server) *scripted.Server {
	w.env = append(w.env, "BERTH_MODEL_PROVIDER=custom", "BERTH_MODEL_DEFAULT="+scripted.Model, "BERTH_MODEL_BASE_URL="+w.listen(model))
	return model
}

// listen returns the base URL at which a model is served until the test ends.
func (w *world) listen(model http.Handler) string {
	server := httptest.NewServer(model)
	w.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL + "/v1"
}

// play has the model make the calls in turn and then say "done". It returns
// the session and what the model was told of each call.
func (w *world) play(calls []scripted.Reply, flags ...string) (info, []string) {
	w.Helper()
	model := w.serve(scripted.Steps(append(calls[:len(calls):len(calls)], scripted.Say("done"))...))
	session := w.berth(append([]string{"run", "--json", "the task"}, flags...)...).want(0).info()
	return session, toolResults(model)
}

// toolResults returns those in the latest request.
func toolResults(model *scripted.Server) (results []string) {
	requests := model.Requests()
	for _, message := range requests[len(requests)-1].Messages {
		if message.Role == "tool" {
			results = append(results, message.Text)
		}
	}
	return results
}

type args = map[string]any

func terminal(command string) scripted.Reply {
	return scripted.Use("terminal", args{"command": command})
}

func terminals(commands ...string) (calls []scripted.Reply) {
	for _, command := range commands {
		calls = append(calls, terminal(command))
	}
	return calls
}
