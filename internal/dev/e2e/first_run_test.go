package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

// As under Ubuntu's profile from 25.04 on, this bubblewrap works, and what it starts has no capabilities.
const withoutCapabilities = `for word; do shift; [ "$word" != --cap-add ] || word=--cap-drop; set -- "$@" "$word"; done`

func TestTheProbeGivesUpRootAsTheGuestDoes(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	testenv.NeedLandlock(t, 1)
	if os.Geteuid() != 0 {
		testenv.Skip(t, "the tests do not run as root")
	}
	w := newWorld(t, "a", "1\n")
	w.env = append(w.env, "PATH="+testenv.WrapBubblewrap(t, w.root+"/wrapped", withoutCapabilities)+":"+os.Getenv("PATH"))
	run := w.berth("exec", "id -u").want(0)
	expect.Equal(w, "the user", run.stdout, "65534\n")
	expect.Contains(w, run.stderr, "cannot give up root", "AppArmor", "a container", "Landlock stands in")
	expect.Contains(w, w.berth("--set", "terminal.confine=require", "exec", "true").want(2).stderr, "cannot give up root", "hint:")

	w.asOrdinaryUser()
	expect.Equal(w, "confined for a user", w.exec("true").Confined, true)
}

func TestTheProbeOfAnSSHHostGivesUpRootToo(t *testing.T) {
	t.Parallel()
	testenv.NeedBubblewrap(t)
	w := newWorld(t, "a", "1\n")
	host := w.onOwnSSH(lab.SSHOptions{Root: true})
	w.write(host.Home+"/.profile", "export PATH="+testenv.WrapBubblewrap(t, host.Home+"/wrapped", withoutCapabilities)+":$PATH\n")
	expect.Contains(w, w.berth("exec", "true").want(0).stderr, "cannot give up root", "AppArmor", "a container")
}

// withoutAWall leaves the backend and confine unset, where there is no bubblewrap and Landlock cannot stand in.
func (w *world) withoutAWall() {
	w.withoutBubblewrap()
	w.env = slices.DeleteFunc(w.env, func(variable string) bool {
		return strings.HasPrefix(variable, "BERTH_TERMINAL_CONFINE=") || strings.HasPrefix(variable, "BERTH_TERMINAL_BACKEND=")
	})
	w.set("home_mode", "real")
}

func TestAContainerStandsInForAMissingWall(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.onDocker(lab.Busybox)
	w.withoutAWall()
	w.serveCast(cast{"the": calling(delegating("child")), "child": doing("echo 2 >a"), "This": scripted.Steps(scripted.Say("ready"))})
	run := w.berth("run", "--json", "--verify", "test -f /bin/busybox -a -d /workspace", "the task").want(0)
	expect.Equal(w, "notices", strings.Count(run.stderr, "commands run in a container"), 1)
	s := run.info()
	expect.Equal(w, "the sandbox", fmt.Sprint(s.Backend, " ", s.Confined, " ", s.Network, " ", s.Children[0].Backend), "docker true allowlist docker")
	expect.Equal(w, "the work", w.onBranch(s, "a"), "2")
	expect.Contains(w, w.berth("doctor").stdout, "docker, on linux", "commands run in a container", "confined: commands could neither")
	expect.Contains(w, w.berth("prepare", "--json").want(0).stdout, `"docker"`)
	chat := w.talk()
	chat.say("/status", " on docker")
	chat.leave()

	backendWith := func(setting string) string { return w.exec("true", "--set", "terminal."+setting).Backend }
	expect.Equal(w, "with a closed network", backendWith("network=none"), "docker")
	for _, choice := range []string{"backend=local", "confine=auto", "confine=off"} {
		expect.Contains(w, w.berth("doctor", "--set", "terminal."+choice).stdout, "local, on linux")
	}
	if testenv.Landlock() > 0 {
		expect.Equal(w, "with Landlock", backendWith("home_mode=auto"), "local")
		expect.Contains(w, w.berth("doctor", "--set", "terminal.home_mode=auto", "--set", "worktree=false").stdout, "docker, on linux")
	}
	open := w.berth("run", "--set", "terminal.docker_volumes="+w.root+":/host", "the task").want(2)
	expect.Contains(w, open.stderr, "no container can stand in", "do not count as confined")

	// The session stays in its container when a wall appears, and does not go without one when the engine is gone.
	w.env = append(w.env, "PATH="+os.Getenv("PATH"))
	expect.Equal(w, "resumed", w.again(s, "true").Backend, "docker")
	w.env = append(w.env, noEngine)
	expect.Contains(w, w.berth("exec", "-r", s.Session, "true").want(125).stderr, "cannot reach the Docker daemon")
}

func TestAFarEngineIsNotChosenUnasked(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.withoutAWall()
	w.serve(scripted.Steps(scripted.Say("done")))
	engine := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the engine was asked") }))
	defer engine.Close()
	w.env = append(w.env, "DOCKER_HOST=tcp://"+engine.Listener.Addr().String())
	expect.Contains(w, w.berth("run", "the task").want(2).stderr, "not sent there unasked", "set terminal.backend to docker")
}

func TestPodmanIsFoundAtItsSocket(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n", ".berth.yaml", "prepare: echo $RANDOM$RANDOM >/prepared\n")
	engine := w.onOwnDocker(lab.DockerOptions{Podman: true})
	w.sh("mkdir -p ../run/podman ../podman; ln -s $(command -v podman) ../podman")
	w.withoutAWall()
	w.env = append(w.env, "DOCKER_HOST=", "XDG_RUNTIME_DIR="+w.root+"/run", "PATH="+w.root+"/bin:"+w.root+"/podman")
	berth := func(args ...string) result { // an empty /run hides this machine's own engines
		const line = `/bin/mount -t tmpfs tmpfs /run; exec "$@"`
		return w.start(w.command("unshare", append([]string{"--mount", "/bin/sh", "-ec", line, "sh", program}, args...)...)).wait()
	}
	w.serve(scripted.Steps(scripted.Say("done")))
	expect.Contains(w, berth("run", "the task").want(2).stderr, "no container can stand in", "podman.socket")

	expect.NoError(w, os.Symlink(strings.TrimPrefix(engine.Host, "unix://"), w.root+"/run/podman/podman.sock"))
	first := berth("exec", "--json", "cat /prepared; echo 2 >a").want(0).info()
	expect.Equal(w, "the backend and the work", first.Backend+" "+w.onBranch(first, "a"), "docker 2")
	second := berth("exec", "--json", "cat /prepared").want(0).info()
	expect.Equal(w, "the prepared environment of the next session", second.Output, first.Output)

	// Podman would fill a tmpfs over Berth's home with a copy of the keys.
	w.write(w.berthHome+"/.env", "WORD="+canary)
	covered := berth("exec", "--json", "--backend=docker", "--prepare=true", "--set", "terminal.docker_volumes="+w.home+":/host:ro", "ls -A /host/.berth").want(0).info()
	expect.Equal(w, "Berth's home in a volume", covered.Output, "")

	berth("discard", covered.Session).want(0)
	berth("discard", first.Session).want(0)
	berth("discard", second.Session).want(0)
	expect.Equal(w, "containers", len(w.containers()), 0)
}
