package e2e

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"

	"github.com/berth/berth/images"
	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/testenv"
)

// noEngine keeps a test that has chosen no engine away from this machine's own.
const noEngine = "DOCKER_HOST=unix:///dev/null/docker.sock"

// The servers that all tests share start on first use. TestMain closes them.
var (
	sharedServers = make(chan io.Closer, 16)
	sharedEngine  = shared(lab.SharedDocker)
	sharedHost    = shared(func() (*lab.SSH, error) { return lab.StartSSH(lab.SSHOptions{}) })
)

func shared[Server io.Closer](start func() (Server, error)) func() (Server, error) {
	return sync.OnceValues(func() (Server, error) {
		server, err := start()
		if err == nil {
			sharedServers <- server
		}
		return server, err
	})
}

// onEachBackend runs a parallel subtest for local, docker and ssh, each in a
// new world with these files. Docker has the default image, so all three have git.
func onEachBackend(t *testing.T, files []string, test func(w *world)) {
	onBackends(t, []string{"local", "docker", "ssh"}, files, test)
}

func onBackends(t *testing.T, names, files []string, test func(w *world)) {
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, files...)
			w.on(name)
			test(w)
		})
	}
}

// on chooses a backend. The name busybox stands for docker with that image.
func (w *world) on(name string) {
	w.Helper()
	switch name {
	case "docker":
		w.onDocker("")
	case "busybox":
		w.onDocker(lab.Busybox)
	case "ssh":
		w.onSSH()
	default:
		w.set("backend", name)
	}
}

// set takes a key below terminal, its value, a key, and so on.
func (w *world) set(pairs ...string) {
	for i := 0; i < len(pairs); i += 2 {
		w.env = append(w.env, "BERTH_TERMINAL_"+strings.ToUpper(pairs[i])+"="+pairs[i+1])
	}
}

// needSharedEngine returns the Docker engine that the tests share, or skips the test.
func (w *world) needSharedEngine() *lab.Docker {
	w.Helper()
	testenv.Slow(w)
	if os.Getenv(lab.DockerVariable) == "" {
		testenv.NeedServer(w, lab.DockerMissing)
	}
	engine, err := sharedEngine()
	expect.NoError(w, err)
	return engine
}

// onDocker runs commands on the shared engine. The empty image is the default one.
func (w *world) onDocker(image string) *lab.Docker {
	w.Helper()
	engine := w.needSharedEngine()
	if image == "" && !engine.Has(images.Name()) {
		testenv.Skip(w, "the engine lacks the default image, which `go run ./internal/dev/lab/withdocker COMMAND` builds")
	}
	w.useEngine(engine, image)
	w.Cleanup(w.removeContainers)
	return engine
}

// onOwnDocker runs commands in busybox, on an engine that no other test uses.
func (w *world) onOwnDocker(options lab.DockerOptions) *lab.Docker {
	w.Helper()
	testenv.NeedServer(w, options.Missing)
	engine, err := lab.StartDocker(options)
	expect.NoError(w, err)
	w.Cleanup(func() { expect.NoError(w, engine.Close()) })
	w.useEngine(engine, lab.Busybox)
	return engine
}

func (w *world) useEngine(engine *lab.Docker, image string) {
	w.engine, w.env = engine, append(w.env, "DOCKER_HOST="+engine.Host)
	w.set("backend", "docker", "docker_image", image)
}

// containers returns those of the world's sessions, in any state.
func (w *world) containers() []container.Summary {
	w.Helper()
	all, err := w.engine.Client.ContainerList(context.Background(), container.ListOptions{All: true})
	expect.NoError(w, err)
	return slices.DeleteFunc(all, func(c container.Summary) bool { return !strings.HasPrefix(c.Labels["berth.checkout"], w.root+"/") })
}

// removeContainers saves the shared engine from holding them for their lifetime.
func (w *world) removeContainers() {
	for _, c := range w.containers() {
		_ = w.engine.Client.ContainerRemove(context.Background(), c.ID, container.RemoveOptions{Force: true, RemoveVolumes: true}) // it may be going already
	}
}

// onSSH runs commands on the shared host, below a root that no other world uses.
func (w *world) onSSH() *lab.SSH {
	w.Helper()
	testenv.NeedServer(w, lab.SSHMissing)
	host, err := sharedHost()
	expect.NoError(w, err)
	w.useHost(host, filepath.Join(host.Home, filepath.Base(w.root)))
	w.set("ssh_workspace_root", w.remoteRoot)
	w.Cleanup(func() { _ = os.RemoveAll(w.remoteRoot) }) // or else it goes with the server
	return host
}

// onOwnSSH runs commands on a host that no other test uses, below the default root.
func (w *world) onOwnSSH(options lab.SSHOptions) *lab.SSH {
	w.Helper()
	testenv.NeedServer(w, lab.SSHMissing)
	if options.Shell != "" {
		testenv.Need(w, options.Shell)
	}
	host, err := lab.StartSSH(options)
	expect.NoError(w, err)
	w.Cleanup(func() { expect.NoError(w, host.Close()) })
	w.useHost(host, host.Home+"/.cache/berth")
	return host
}

// useHost makes the host known, as "lab", in the user's ~/.ssh.
func (w *world) useHost(host *lab.SSH, root string) {
	w.Helper()
	w.host, w.remoteRoot = host, root
	w.write(w.home+"/.ssh/known_hosts", "lab "+w.read(host.HostKey+".pub"), w.home+"/.ssh/lab", w.read(host.Key))
	expect.NoError(w, os.Chmod(w.home+"/.ssh/lab", 0o600))
	w.reachHostAt(host.Port)
	w.set("backend", "ssh", "ssh_host", "lab")
}

// reachHostAt writes ~/.ssh/config. Further lines beat the usual ones.
func (w *world) reachHostAt(port int, lines ...string) {
	w.Helper()
	w.write(w.home+"/.ssh/config", fmt.Sprintf("Host lab\n%s\nHostName 127.0.0.1\nPort %d\nHostKeyAlias lab\nUser %s\nIdentityFile ~/.ssh/lab\n",
		strings.Join(lines, "\n"), port, w.host.User))
}

// throughRelay puts a network, which adds delay to each round trip, before the world's host, or else its engine.
func (w *world) throughRelay(delay time.Duration) *lab.Relay {
	w.Helper()
	var target string
	if w.host != nil {
		target = w.host.Addr()
	} else {
		target = strings.TrimPrefix(w.engine.Host, "unix://")
	}
	relay, err := lab.StartRelay(target, delay)
	expect.NoError(w, err)
	w.Cleanup(func() { _ = relay.Close() })
	if w.host != nil {
		w.reachHostAt(relay.Port())
	} else {
		w.env = append(w.env, fmt.Sprintf("DOCKER_HOST=tcp://127.0.0.1:%d", relay.Port()))
	}
	return relay
}
