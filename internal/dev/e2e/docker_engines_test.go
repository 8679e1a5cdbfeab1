package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
)

func TestARemoteEngineOverTLS(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	engine := w.onOwnDocker(lab.DockerOptions{TLS: true})
	w.env = append(w.env, noEngine)
	w.write(w.berthHome+"/.env", "DOCKER_HOST="+engine.TLSHost+"\nDOCKER_TLS_VERIFY=1\nDOCKER_CERT_PATH="+engine.Certs+"\n")
	s := w.checkWork()
	expect.Contains(w, w.berth("exec", mountWorkspace, "true").want(2).stderr, "needs a Docker daemon on this machine")

	expect.NoError(w, os.Remove(w.berthHome+"/.env"))
	w.berth("discard", s.Session).want(0)
	expect.Equal(w, "containers after a discard without the variables", len(w.containers()), 0)
}

func TestADockerContext(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	engine := w.onDocker(lab.Busybox)
	w.write(w.home+"/.docker/config.json", `{"currentContext": "lab"}`,
		fmt.Sprintf("%s/.docker/contexts/meta/%x/meta.json", w.home, sha256.Sum256([]byte("lab"))),
		fmt.Sprintf(`{"Name": "lab", "Endpoints": {"docker": {"Host": %q}}}`, engine.Host))
	// Should the context be missed, the lack of certificates keeps Berth from this machine's own engine.
	w.env = append(w.env, "DOCKER_HOST=", "DOCKER_TLS_VERIFY=1")
	w.checkWork()
	expect.Equal(w, "containers", len(w.containers()), 1)
}

func TestAnOlderDockerAPI(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.onDocker(lab.Busybox)
	w.env = append(w.env, "DOCKER_API_VERSION=1.40")
	w.checkWork()
}

func TestNothingOnTheHostEndsUpRoots(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(w *world){
		"rootful":  func(w *world) { w.onDocker(lab.Busybox); w.asOrdinaryUser() },
		"rootless": func(w *world) { w.asUser(w.onOwnDocker(lab.DockerOptions{Rootless: true}).UID) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "a", "1\n")
			prepare(w)
			expect.NoError(w, w.engine.Derive("e2e-owner", "USER "+lab.BusyboxUser))
			w.checkWork()
			volumes := "--set=terminal.docker_volumes=" + strings.Join([]string{
				w.root + "/new/out:/out", w.root + "/data:/workspace/deep/data", w.home + "/.gitconfig:/workspace/conf/file:ro",
			}, ",")
			for _, image := range []string{lab.Busybox, "e2e-owner"} {
				w.set("docker_image", image)
				const write = `mkdir -p made/$$; echo >made/$$/file; echo >>a; `
				w.exec(write+"echo >>/out/file; echo >>deep/data/file; echo >deep/beside", volumes)
				w.exec(write+"echo >>/out/file; echo >>deep/data/file; echo >deep/beside", volumes, mountWorkspace)
				w.exec(write, mountWorkspace, withoutWorktree)
			}
			expect.Equal(w, "lines written to the volumes", w.read("../new/out/file")+w.read("../data/file"), strings.Repeat("\n", 8))
			expect.Equal(w, "files of other users", w.sh(`find .. ! -user "$(id -u)"`), "")
			w.berth("discard", "last").want(0)
		})
	}
}

func TestLimitsThatARootlessEngineCannotSet(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.asUser(w.onOwnDocker(lab.DockerOptions{Rootless: true}).UID)
	expect.Contains(w, w.berth("exec", "true").want(0).stderr, "cannot limit the container's memory")
	for _, key := range []string{"terminal.container_memory", "terminal.container_cpu"} {
		expect.Contains(w, w.berth("exec", "--set", key+"=512", "true").want(2).stderr, "cannot enforce "+key)
	}
}
