package engine

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/testenv"
)

// remote is an SSH server on which the docker command uses the shared engine.
type remote struct {
	*lab.SSH
	env  environment // DOCKER_HOST names the server
	pids string      // a file with the id of each ssh that was started
}

func startRemote(t *testing.T, hide ...string) remote {
	t.Helper()
	testenv.Need(t, "ssh", "docker")
	testenv.NeedServer(t, lab.SSHMissing)
	server, err := lab.StartSSH(lab.SSHOptions{Hide: hide, Config: []string{"SetEnv DOCKER_HOST=" + daemon(t).Host}})
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, server.Close()) })
	// As if the account were in the docker group.
	expect.NoError(t, os.Chown(strings.TrimPrefix(daemon(t).Host, "unix://"), 0, server.UID))

	// ssh goes by the account's home, not by HOME, so a wrapper names its settings.
	ssh, err := exec.LookPath("ssh")
	expect.NoError(t, err)
	config, pids := filepath.Join(t.TempDir(), "config"), filepath.Join(t.TempDir(), "pids")
	write(t, config, fmt.Sprintf("IdentityFile %s\nIdentitiesOnly yes\nUserKnownHostsFile %s\nRequestTTY force\nRemoteCommand tmux\n", server.Key, server.KnownHosts))
	env := user(t, "DOCKER_HOST=ssh://"+server.User+"@"+server.Addr())
	return remote{server, install(t, env, "ssh", fmt.Sprintf(`echo $$ >>%q; exec %q -F %q "$@"`, pids, ssh, config)), pids}
}

// running counts the ssh processes that are alive.
func (r remote) running(t *testing.T) (count int) {
	t.Helper()
	pids, err := os.ReadFile(r.pids)
	expect.NoError(t, err)
	for pid := range strings.FieldsSeq(string(pids)) {
		if line, err := os.ReadFile("/proc/" + pid + "/cmdline"); err == nil && strings.Contains(string(line), "dial-stdio") {
			count++
		}
	}
	return count
}

func TestSSH(t *testing.T) {
	t.Parallel()
	r := startRemote(t)
	e := connect(t, r.env)
	expect.Equal(t, "near", e.Near(), false)
	expect.Equal(t, "host", e.DaemonHost(), r.env.get("DOCKER_HOST"))
	expectStream(t, e)

	attach(t, e, "sleep 3000")
	expect.Equal(t, "ssh runs", r.running(t) > 0, true)
	expect.NoError(t, e.Close())
	expect.Equal(t, "ssh processes after Close", r.running(t), 0)
}

func TestSSHWithASocket(t *testing.T) {
	t.Parallel()
	env := startRemote(t).env
	host := "DOCKER_HOST=" + env.get("DOCKER_HOST") + strings.TrimPrefix(daemon(t).Host, "unix://")
	expect.Contains(t, refusal(t, append(env, host+".gone")), "docker.sock.gone", "exit status 1")
	expectStream(t, connect(t, append(env, host)))
}

func TestSSHFailures(t *testing.T) {
	t.Parallel()
	r := startRemote(t, "docker")
	const hint = "\nhint: check that ssh logs in"
	expect.Contains(t, refusal(t, r.env), "exit status 127", hint)
	expect.Contains(t, refusal(t, append(r.env, "DOCKER_HOST=ssh://stranger@"+r.Addr())), "Permission denied", hint)
	write(t, r.KnownHosts, "")
	expect.Contains(t, refusal(t, r.env), "Host key verification failed", hint)
	expect.Contains(t, refusal(t, append(r.env, "PATH="+t.TempDir())), "ssh is not on PATH")
	expect.Equal(t, "ssh processes", r.running(t), 0)
}

func TestSSHEndsWithBerth(t *testing.T) {
	t.Parallel()
	if isChild() {
		// The end of its input would not end this stream.
		attach(t, connect(t, os.Environ()), "sleep 3000")
		_, err := fmt.Fprintln(os.Stdout, "attached")
		expect.NoError(t, err)
		_, err = io.ReadAll(os.Stdin)
		expect.NoError(t, err)
		return
	}
	r := startRemote(t)
	child := again(t, r.env)
	_, err := child.StdinPipe()
	expect.NoError(t, err)
	output, err := child.StdoutPipe()
	expect.NoError(t, err)
	expect.NoError(t, child.Start())
	line, _ := bufio.NewReader(output).ReadString('\n') // the line tells
	expect.Equal(t, "the child's word", line, "attached\n")
	expect.Equal(t, "ssh runs", r.running(t) > 0, true)
	expect.NoError(t, child.Process.Kill())
	_ = child.Wait() // it was killed
	for r.running(t) > 0 {
		time.Sleep(20 * time.Millisecond)
	}
}
