package engine

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/testenv"
)

var (
	labOptions = lab.DockerOptions{TLS: true, Registry: true}
	started    *lab.Docker
	startOnce  = sync.OnceValue(func() (err error) {
		started, err = lab.StartDocker(labOptions)
		return err
	})
)

func TestMain(m *testing.M) {
	thisSystem.root = "/dev/null" // no test may find this machine's own engines
	code := m.Run()
	if started != nil {
		if err := started.Close(); err != nil {
			fmt.Println(err)
			code = 1
		}
	}
	os.Exit(code)
}

// daemon returns the real engine that the tests of this package share.
func daemon(t *testing.T) *lab.Docker {
	t.Helper()
	testenv.NeedServer(t, labOptions.Missing)
	expect.NoError(t, startOnce())
	return started
}

// user returns the variables of someone with an empty home, and those given.
func user(t *testing.T, variables ...string) environment {
	return append(environment{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH")}, variables...)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	expect.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

func configure(t *testing.T, env environment, text string) {
	t.Helper()
	write(t, filepath.Join(env.configFolder(), "config.json"), text)
}

// install puts a shell script first on PATH. A child writes it, since a file
// that one of this process's forks holds open cannot be run.
func install(t *testing.T, env environment, name, script string) environment {
	t.Helper()
	folder := t.TempDir()
	cmd := exec.Command("sh", "-c", `cat >"$0" && chmod 755 "$0"`, filepath.Join(folder, name))
	cmd.Stdin = strings.NewReader("#!/bin/sh\n" + script + "\n")
	expect.NoError(t, cmd.Run())
	return append(env, "PATH="+folder+":"+env.get("PATH"))
}

// cli runs the real docker command.
func cli(t *testing.T, env environment, args ...string) string {
	t.Helper()
	testenv.Need(t, "docker")
	var stderr strings.Builder
	cmd := exec.Command("docker", args...)
	cmd.Env, cmd.Stderr = env, &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("docker %v: %v\n%s", args, err, &stderr)
	}
	return strings.TrimSpace(string(output))
}

// choose makes a context with the docker command, and makes it the current one.
func choose(t *testing.T, env environment, endpoint string) {
	t.Helper()
	// An older command would greet the machine's own daemon first.
	cli(t, append(env, "DOCKER_HOST=unix:///nowhere"), "context", "create", "chosen", "--docker", endpoint)
	cli(t, append(env, "DOCKER_HOST=unix:///nowhere"), "context", "use", "chosen")
}

// stored finds the engine, and returns its address as a session reads it back.
func stored(t *testing.T, env environment) (address Address) {
	t.Helper()
	found, err := Find(env)
	expect.NoError(t, err)
	data, err := json.Marshal(found)
	expect.NoError(t, err)
	expect.NoError(t, json.Unmarshal(data, &address))
	return address
}

func connect(t *testing.T, env environment) *Engine {
	t.Helper()
	e, err := Open(t.Context(), stored(t, env), env)
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, e.Close()) })
	return e
}

// refusal returns why the engine could not be found or opened.
func refusal(t *testing.T, env environment) string {
	t.Helper()
	address, err := Find(env)
	if err == nil {
		_, err = Open(t.Context(), address, env)
	}
	return message(t, err)
}

func message(t *testing.T, err error) string {
	t.Helper()
	if err == nil {
		t.Fatal("there was no error")
	}
	return err.Error()
}

// attach starts a script in a new container, and returns its hijacked stream.
func attach(t *testing.T, e *Engine, script string) types.HijackedResponse {
	t.Helper()
	made, err := e.ContainerCreate(t.Context(), &container.Config{Image: lab.Busybox, Cmd: []string{"sleep", "3000"}, NetworkDisabled: true}, nil, nil, nil, "")
	expect.NoError(t, err)
	expect.NoError(t, e.ContainerStart(t.Context(), made.ID, container.StartOptions{}))
	run, err := e.ContainerExecCreate(t.Context(), made.ID, container.ExecOptions{Cmd: []string{"sh", "-c", script}, AttachStdin: true, AttachStdout: true})
	expect.NoError(t, err)
	stream, err := e.ContainerExecAttach(t.Context(), run.ID, container.ExecAttachOptions{})
	expect.NoError(t, err)
	t.Cleanup(stream.Close)
	return stream
}

// expectStream checks that a hijacked stream carries input, its end, and output after that.
func expectStream(t *testing.T, e *Engine) {
	t.Helper()
	stream := attach(t, e, "wc -c")
	_, err := stream.Conn.Write(make([]byte, 1_000_000))
	expect.NoError(t, err)
	expect.NoError(t, stream.CloseWrite())
	var output strings.Builder
	_, err = stdcopy.StdCopy(&output, io.Discard, stream.Reader)
	expect.NoError(t, err)
	expect.Equal(t, "bytes that arrived", output.String(), "1000000\n")
}

// again returns a command that runs this test once more, in a process for which isChild holds.
func again(t *testing.T, env environment, wrapper ...string) *exec.Cmd {
	args := slices.Concat(wrapper, []string{os.Args[0], "-test.run=^" + t.Name() + "$"})
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = slices.Concat(env, environment{"ENGINE_TEST_CHILD=1"})
	return cmd
}

func isChild() bool { return os.Getenv("ENGINE_TEST_CHILD") != "" }

// plainHost returns a tcp:// host without TLS for the shared engine.
func plainHost(t *testing.T) string {
	t.Helper()
	relay, err := lab.StartRelay(strings.TrimPrefix(daemon(t).Host, "unix://"), 0)
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, relay.Close()) })
	return fmt.Sprint("tcp://127.0.0.1:", relay.Port())
}
