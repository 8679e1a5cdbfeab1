package lab

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab/proctree"
	"github.com/berth/berth/internal/dev/lab/toy"
	"github.com/berth/berth/internal/dev/testenv"
)

var modelServers = map[string]struct {
	missing func() error
	start   func(toy.Table) (*ModelServer, error)
}{
	"llama.cpp": {LlamaCppMissing, func(model toy.Table) (*ModelServer, error) { return StartLlamaCpp(model, 512) }},
	"ollama":    {OllamaMissing, func(model toy.Table) (*ModelServer, error) { return StartOllama(model, OllamaOptions{}) }},
}

// askToy returns the model's answer to a greeting.
func askToy(t *testing.T, server *ModelServer) string {
	t.Helper()
	request := `{"model": "toy", "messages": [{"role": "user", "content": "Hello"}]}`
	answer, err := http.Post(server.URL+"/v1/chat/completions", "application/json", strings.NewReader(request))
	expect.NoError(t, err)
	defer answer.Body.Close()
	var reply struct {
		Choices []struct{ Message struct{ Content string } }
	}
	expect.NoError(t, json.NewDecoder(answer.Body).Decode(&reply))
	if len(reply.Choices) != 1 {
		t.Fatalf("%s without an answer:\n%s", answer.Status, server.Log())
	}
	return reply.Choices[0].Message.Content
}

func TestAToyFollowsALongTable(t *testing.T) {
	model := toy.Table{}
	last := toy.AfterUser
	var want strings.Builder
	for i := range 40 {
		phrase := fmt.Sprintf("(%d)", i)
		model[last] = phrase
		last = phrase
		want.WriteString(phrase)
	}
	for name, kind := range modelServers {
		t.Run(name, func(t *testing.T) {
			testenv.NeedServer(t, kind.missing)
			server, err := kind.start(model)
			expect.NoError(t, err)
			defer server.Close()
			expect.Equal(t, "the answer", askToy(t, server), want.String())
		})
	}
}

func TestAModelServerThatCannotStartSaysWhy(t *testing.T) {
	testenv.NeedServer(t, LlamaCppMissing)
	_, err := StartLlamaCpp(toy.Table{}, 512, "--no-such-flag")
	expect.Contains(t, fmt.Sprint(err), "llama-server did not start", "--no-such-flag")
}

func TestAModelServerEndsWithAKilledCaller(t *testing.T) {
	const variable = "TEST_MODEL_SERVER"
	if name := os.Getenv(variable); name != "" {
		server, err := modelServers[name].start(toy.Table{toy.AfterUser: "Hi."})
		expect.NoError(t, err)
		_, _ = fmt.Fprintln(os.Stdout, askToy(t, server)) // by now Ollama has started its runner
		_, _ = io.Copy(io.Discard, os.Stdin)
		expect.NoError(t, server.Close())
		return
	}
	if runtime.GOOS != "linux" {
		t.Skip("only Linux lists a process's descendants")
	}
	for name, kind := range modelServers {
		t.Run(name, func(t *testing.T) {
			testenv.NeedServer(t, kind.missing)
			folder := t.TempDir()
			caller := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestAModelServerEndsWithAKilledCaller$")
			caller.Env = append(os.Environ(), variable+"="+name, "TMPDIR="+folder)
			input, err := caller.StdinPipe()
			expect.NoError(t, err)
			defer input.Close()
			output, err := caller.StdoutPipe()
			expect.NoError(t, err)
			expect.NoError(t, caller.Start())
			answer, _ := bufio.NewReader(output).ReadString('\n')
			expect.Equal(t, "the answer", answer, "Hi.\n")
			started := proctree.Pids(caller.Process.Pid)[1:]
			expect.Equal(t, "the caller has descendants", len(started) > 1, true)

			expect.NoError(t, caller.Process.Kill())
			_ = caller.Wait() // it reports the kill
			for _, pid := range started {
				awaitExit(t, pid)
			}
			left, err := os.ReadDir(folder)
			expect.NoError(t, err)
			expect.Equal(t, "folders that are left", len(left), 0)
		})
	}
}

// awaitExit polls, since the process is not a child. A process that nobody has reaped has no command line.
func awaitExit(t *testing.T, pid int) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		if len(line) == 0 {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("%q is still running", line)
		}
	}
}
