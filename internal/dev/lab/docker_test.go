package lab_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/testenv"
)

func needDocker(t *testing.T, options lab.DockerOptions) {
	t.Helper()
	testenv.NeedServer(t, options.Missing)
}

func startDocker(t *testing.T, options lab.DockerOptions) *lab.Docker {
	t.Helper()
	needDocker(t, options)
	d, err := lab.StartDocker(options)
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, d.Close()) })
	return d
}

func runIn(t *testing.T, d *lab.Docker, image, script string, binds ...string) string {
	t.Helper()
	output, err := d.Run(t.Context(), image, script, binds...)
	expect.NoError(t, err)
	return output
}

func TestDockerImages(t *testing.T) {
	t.Parallel()
	testenv.NeedServer(t, lab.MuslMissing)
	d := startDocker(t, lab.DockerOptions{})
	expect.NoError(t, d.Derive("derived", "USER "+lab.BusyboxUser, "ENV COLOUR=green"))
	expect.NoError(t, d.Musl("musl"))
	expect.Equal(t, "busybox", runIn(t, d, lab.Busybox, "id -un"), "root\n")
	expect.Equal(t, "derived", runIn(t, d, "derived", "touch ~/a /tmp/b && echo $(id -u) $COLOUR"), "1234 green\n")
	expect.Contains(t, runIn(t, d, "musl", "echo /bin/* /lib/*"), "/bin/sh /lib/ld-musl-")
}

func TestRootlessDockerRunsAsItsUser(t *testing.T) {
	t.Parallel()
	d := startDocker(t, lab.DockerOptions{Rootless: true})
	info, err := d.Client.Info(t.Context())
	expect.NoError(t, err)
	expect.Contains(t, strings.Join(info.SecurityOptions, " "), "rootless")

	folder, err := os.MkdirTemp("", "lab-bind-") // the parent of t.TempDir is closed to that user
	expect.NoError(t, err)
	defer os.RemoveAll(folder)
	expect.NoError(t, os.Chown(folder, d.UID, d.UID))
	expect.Equal(t, "user inside", runIn(t, d, lab.Busybox, "touch /out/file && id -u", folder+":/out"), "0\n")
	file, err := os.Stat(filepath.Join(folder, "file"))
	expect.NoError(t, err)
	expect.Equal(t, "owner outside", int(file.Sys().(*syscall.Stat_t).Uid), d.UID)
}

func TestDockerDiesWithItsStarter(t *testing.T) {
	t.Parallel()
	needDocker(t, lab.DockerOptions{})
	if os.Getenv("LAB_DOCKER_STARTER") != "" {
		holdDocker(t)
		return
	}
	starter := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	starter.Env = append(os.Environ(), "LAB_DOCKER_STARTER=1")
	_, err := starter.StdinPipe()
	expect.NoError(t, err)
	output, err := starter.StdoutPipe()
	expect.NoError(t, err)
	expect.NoError(t, starter.Start())
	host, _ := bufio.NewReader(output).ReadString('\n') // checked below, once the starter is gone
	folder := filepath.Dir(strings.TrimPrefix(host, "unix://"))
	before := tracesOf(folder)
	expect.NoError(t, starter.Process.Kill())
	_ = starter.Wait() // it was killed

	expect.Contains(t, host, "unix://")
	expect.Contains(t, before, "/sys/fs/cgroup/", "/proc/")
	for _, err := os.Stat(folder); err == nil; _, err = os.Stat(folder) {
		time.Sleep(20 * time.Millisecond)
	}
	expect.Equal(t, "what is left", tracesOf(folder), "")
}

// holdDocker keeps an engine with a paused container, the hardest kind to kill.
func holdDocker(t *testing.T) {
	d := startDocker(t, lab.DockerOptions{})
	made, err := d.Client.ContainerCreate(t.Context(), &container.Config{Image: lab.Busybox, Cmd: []string{"sleep", "1000"}}, nil, nil, nil, "")
	expect.NoError(t, err)
	expect.NoError(t, d.Client.ContainerStart(t.Context(), made.ID, container.StartOptions{}))
	expect.NoError(t, d.Client.ContainerPause(t.Context(), made.ID))
	_, err = fmt.Fprintln(os.Stdout, d.Host)
	expect.NoError(t, err)
	_, err = io.ReadAll(os.Stdin)
	expect.NoError(t, err)
}

// tracesOf lists an engine's cgroups, and the processes that name it or are in one of those.
func tracesOf(folder string) string {
	name := filepath.Base(folder)
	glob := func(pattern string) []string {
		paths, _ := filepath.Glob(pattern) // the patterns are well formed
		return paths
	}
	traces := append(glob("/sys/fs/cgroup/"+name), glob("/sys/fs/cgroup/*/"+name)...)
	for _, path := range append(glob("/proc/[0-9]*/cmdline"), glob("/proc/[0-9]*/cgroup")...) {
		if text, err := os.ReadFile(path); err == nil && strings.Contains(string(text), name) {
			traces = append(traces, path)
		}
	}
	return strings.Join(traces, " ")
}
