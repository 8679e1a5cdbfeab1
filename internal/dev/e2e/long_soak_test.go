package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

// mishaps are failures that may pass. A call that comes with one must never run.
var mishaps = func() []scripted.Reply {
	void := terminal("touch void").Calls
	quick := []scripted.Reply{
		{Status: http.StatusTooManyRequests}, {Status: http.StatusInternalServerError}, {Status: http.StatusServiceUnavailable},
		{Status: http.StatusBadGateway, Raw: "<html><title>Bad gateway</title></html>"}, {Raw: "<html><h1>Please log in</h1></html>"},
		{Text: "half", Cut: true}, {Calls: void, Cut: true}, {Error: "overloaded"}, {Calls: void, Error: "overloaded"}, {},
	}
	// Stalls take time, so they are rare.
	return append(slices.Repeat(quick, 5), scripted.Reply{Stall: true}, scripted.Reply{Calls: void, Stall: true})
}()

// flaky fails one call in five, and lets one call through to script at a time.
func flaky(seed uint64, script scripted.Script) scripted.Script {
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(seed, 0))
	return func(request scripted.Request) scripted.Reply {
		mu.Lock()
		defer mu.Unlock()
		if random.IntN(5) > 0 {
			return script(request)
		}
		reply := mishaps[random.IntN(len(mishaps))]
		reply.RetryAfter = "0"
		return reply
	}
}

// residentMB returns a process's own memory, without the pages of its program.
func residentMB(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "RssAnon:")
	var kB float64
	_, _ = fmt.Sscan(rest, &kB) // zero where it cannot be read
	return kB / 1024
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func soakStep(step int) scripted.Reply {
	if step%20 == 0 {
		return terminal(fmt.Sprintf("echo step-%d | tee -a ran", step))
	}
	return printing(step, 200+step*37%1400)
}

func TestTwoThousandStepsOnAFlakyModel(t *testing.T) {
	t.Parallel()
	const steps = 2000
	if residentMB(os.Getpid()) == 0 {
		testenv.Skip(t, "this system has no /proc")
	}
	w := newWorld(t, "a", "1\n")
	model := scripted.New(flaky(1, func(request scripted.Request) scripted.Reply {
		if step := lastStep(request) + 1; step <= steps {
			return soakStep(step)
		}
		return scripted.Say("done")
	}))
	model.Window, model.Forget = 32_000, true
	var mu sync.Mutex
	var memory []float64
	pid := make(chan int, 1)
	process := sync.OnceValue(func() int { return <-pid })
	w.configure("model.provider=custom", "model.default="+scripted.Model, "model.base_url="+w.listen(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		mu.Lock()
		memory = append(memory, residentMB(process()))
		mu.Unlock()
		model.ServeHTTP(out, in)
	})))
	summariser := w.serveSummariser(32_000, flaky(2, scripted.Steps(scripted.Say("The notes."))))
	w.settings("providers:\n  custom: {request_timeout_seconds: 1, stale_timeout_seconds: 0.5}\n" +
		"agent: {max_turns: 0, api_max_retries: 30}\ncompression: {context_timeout_seconds: 2}\n")
	run := w.spawn("run", "--json", "the task")
	run.deadline.Reset(4 * patience)
	pid <- run.cmd.Process.Pid
	session := run.wait().want(0).info()

	w.wantNoRefusals(model, summariser)
	expect.Equal(t, "turns", session.Turns, steps+1)
	expect.Equal(t, "changes", session.changes(), "added ran")
	expect.Equal(t, "steps in the file", len(strings.Fields(w.onBranch(session, "ran"))), steps/20)
	seen := map[string]int{}
	for _, e := range w.events("tool_result", "model_retry", "compression") {
		if seen[e.Type+e.Outcome]++; e.Type == "tool_result" && stepIn(e.Output) != seen[e.Type] {
			t.Fatalf("result %d is that of step %d", seen[e.Type], stepIn(e.Output))
		}
	}
	mu.Lock()
	defer mu.Unlock()
	fifth := len(memory) / 5
	early, late := median(memory[fifth:2*fifth]), median(memory[4*fifth:])
	t.Logf("memory: %.1f MB early, %.1f MB late; events: %v", early, late, seen)
	if late > early*1.2+1 || seen["model_retry"] < steps/6 || seen["compressionsummarised"]+seen["compressiondigested"] < 50 {
		t.Error("memory has grown, or the run was too easy")
	}
}
