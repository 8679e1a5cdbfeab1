package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
)

// inBusybox returns a world on the shared engine, whose file a holds 1.
func inBusybox(t *testing.T) *world {
	t.Helper()
	w := newWorld(t, "a", "1\n")
	w.onDocker(lab.Busybox)
	return w
}

func TestAContainerAsTheEngineReportsIt(t *testing.T) {
	t.Parallel()
	w := inBusybox(t)
	s := w.exec("grep -E '^(CapEff|CapBnd|NoNewPrivs|Seccomp):' /proc/self/status")
	expect.Equal(w, "root's rights", strings.Join(strings.Fields(s.Output), " "), "CapEff: 00000000000000eb CapBnd: 00000000000000eb NoNewPrivs: 1 Seccomp: 2")
	c := w.container()
	host := c.HostConfig
	expect.Equal(w, "rights", fmt.Sprint(host.Privileged, host.CapDrop, host.SecurityOpt), "false [ALL] [no-new-privileges]")
	expect.Equal(w, "limits", fmt.Sprint(host.Memory>>20, host.MemorySwap>>20, host.NanoCPUs, *host.PidsLimit), "5120 5120 0 4096")
	expect.Contains(w, c.Config.Labels["berth.session"], s.Session)
	expect.Contains(w, c.Name, s.Session)
	expect.Equal(w, "the label of the checkout", c.Config.Labels["berth.checkout"], w.dir)

	w.set("container_cpu", "0.5", "container_memory", "300")
	w.again(s, "true")
	host = w.container().HostConfig
	expect.Equal(w, "limits that were set", fmt.Sprint(host.Memory>>20, host.MemorySwap>>20, host.NanoCPUs), "300 300 500000000")
	w.set("container_cpu", "4096", "container_memory", "0")
	w.again(s, "true")
	expect.Equal(w, "memory without a limit", w.container().HostConfig.Memory, 0)
}

func TestAnOrdinaryUserInAContainerHasNoCapabilities(t *testing.T) {
	t.Parallel()
	w := inBusybox(t)
	w.asOrdinaryUser()
	w.set("docker_run_as_host_user", "true")
	s := w.exec(`echo $(id -u) $(id -G) $(whoami); grep -E '^Cap(Inh|Prm|Eff|Amb)' /proc/self/status | cut -f2 | uniq; echo 2 >a; ! touch /berth/planted 2>/dev/null`)
	expect.Equal(w, "output", s.Output, w.sh("echo $(id -u) $(id -g) user")+"\n0000000000000000\n")
	expect.Equal(w, "changes", s.changes(), "modified a")
}

func TestVariablesInAContainer(t *testing.T) {
	t.Parallel()
	w := inBusybox(t)
	w.write(w.berthHome+"/.env", "OPENROUTER_API_KEY=hidden-key\nFROM_FILE=passed-file\n", w.berthHome+"/config.yaml", `terminal:
  env_passthrough: [PASSED, UNSET]
  docker_forward_env: [FORWARDED, FROM_FILE]
  docker_env: {FIXED: "passed fixed", lower: 7}
`)
	w.env = append(w.env, "PASSED=passed-through", "FORWARDED=passed-on", "GITHUB_TOKEN=hidden-token", "BERTH_MODEL_API_KEY=hidden-model", "TZ=Asia/Tokyo",
		"HTTPS_PROXY=http://user:hidden-password@proxy.invalid:3128")
	_, told := w.play(terminals(`env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null | tr '\0' '\n'; grep -rs 'hidde[n]-[ktmp]' /berth/state /berth/home/ /etc`))
	expect.Contains(w, told[0], "PASSED=passed-through", "FORWARDED=passed-on", "FROM_FILE=passed-file", "FIXED=passed fixed", "lower=7", "TZ=Asia/Tokyo")
	expect.Lacks(w, told[0], "hidden-", "UNSET", "DOCKER_HOST", w.home)
	described, err := json.Marshal(w.container())
	expect.NoError(w, err)
	expect.Lacks(w, string(described), "hidden-", "passed")

	w.env = append(w.env, "PASSED=changed")
	expect.Equal(w, "on resuming", w.exec(`echo "$PASSED"`, "-c").Output, "changed\n")
}

func TestAContainersNetwork(t *testing.T) {
	t.Parallel()
	w := inBusybox(t)
	const devices = "ls /sys/class/net | grep -x -e lo -e eth0 | xargs"
	usual, open := w.exec(devices), w.exec(devices, "--set=terminal.network=open")
	expect.Equal(w, "by default", usual.Network+" "+usual.Output, "allowlist lo\n")
	expect.Equal(w, "open", open.Network+" "+open.Output, "open eth0 lo\n")
	for _, flag := range []string{"--set=terminal.network=none", "--set=terminal.docker_network=false"} {
		s := w.exec(devices, flag)
		expect.Equal(w, flag, s.Network+" "+s.Output, "none lo\n")
		expect.Equal(w, "on resuming without "+flag, w.again(s, devices).Output, "lo\n")
		expect.Equal(w, "on resuming an open one with "+flag, w.exec(devices, flag, "-r", w.exec("true", "--set=terminal.network=open").Session).Output, "lo\n")
	}
}

func TestEachContainerHasAHomeOfItsOwn(t *testing.T) {
	t.Parallel()
	w := inBusybox(t)
	expect.Equal(w, "the home", w.exec(`echo "$HOME"; touch ~/file`).Output, "/berth/home\n")
	expect.Equal(w, "in the next session", w.exec("ls -A ~").Output, "")
	expect.Equal(w, "with the image's own home", w.exec(`echo "$HOME"`, "--set=terminal.home_mode=real").Output, "/root\n")
}

func TestRunningOutOfMemoryIsToldAsThat(t *testing.T) {
	t.Parallel()
	w := inBusybox(t)
	w.set("container_memory", "64")
	const hungry = "dd if=/dev/zero of=/dev/null bs=200M count=1"
	s, told := w.play(terminals("echo 2 >a; "+hungry, "sh -c 'kill -9 $$'", "cat a"))
	expect.Contains(w, told[0], "exit code 137", "ran out of memory", "64 MiB")
	expect.Lacks(w, told[1]+told[2], "memory", "lost")
	expect.Equal(w, "changes", s.changes(), "modified a")
	expect.Contains(w, w.berth("exec", hungry).want(137).stderr, "ran out of memory")
}

func TestDockerSettingsThatCannotBeHonoured(t *testing.T) {
	t.Parallel()
	w := inBusybox(t)
	for _, volume := range []string{"/only", "./relative:/data", "name:relative", "name:/workspace", "name:/workspace/.git/hooks", "name:/berth/state"} {
		expect.Contains(w, w.berth("exec", "--set=terminal.docker_volumes="+volume, "true").want(2).stderr, "terminal.docker_volumes", "hint: ")
	}
	expect.Contains(w, w.berth("exec", "--set=terminal.container_memory=1", "true").want(125).stderr, "memory", "hint: ")
	expect.Equal(w, "containers", len(w.containers()), 0)

	w.write(w.home+"/.hermes/config.yaml", "terminal:\n  docker_extra_args: [--read-only]\n  container_disk: 1024\n")
	expect.Contains(w, w.berth("exec", "true").want(0).stderr, "docker_extra_args", "container_disk")
}
