package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/lab/daytonalab"
	"github.com/berth/berth/internal/dev/scripted"
)

// onDaytona runs commands in busybox at a stand-in, for which the world has no key yet.
func (w *world) onDaytona() *daytonalab.Server {
	w.Helper()
	engine := w.needSharedEngine()
	server, err := daytonalab.Start(engine)
	expect.NoError(w, err)
	w.Cleanup(func() { expect.NoError(w, server.Close()) })
	w.env = append(w.env, "DAYTONA_API_URL="+server.URL)
	w.set("backend", "daytona", "daytona_image", lab.Busybox)
	return server
}

func TestASessionAtDaytona(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	server := w.onDaytona()
	expect.Contains(t, w.berth("exec", "true").want(2).stderr, "no credentials for Daytona", "\nhint: set DAYTONA_API_KEY")

	// The repository holds what only the tool's file shows to be a secret.
	const otherKey = "plainwordsthatmakeakey"
	w.commit("Add a note", "note", otherKey+"\n")
	w.env = append(w.env, "DAYTONA_CONFIG_DIR="+w.home+"/daytona")
	w.write(w.home+"/daytona/config.json", fmt.Sprintf(`{"activeProfile": "a", "profiles": [{"id": "a", "api": {"url": %q, "key": %q}}, {"api": {"key": %q}}]}`,
		server.URL, server.Key, otherKey))
	s, told := w.play(terminals("cat note; echo 2 >a; echo kept >~/mark"))
	expect.Equal(t, "the branch", w.onBranch(s, "a"), "2")
	expect.Contains(t, told[0], "DAYTONA_API_KEY")
	expect.Lacks(t, told[0], otherKey)
	expect.Equal(t, "in a later process", w.exec("cat ~/mark", "-c").Output, "kept\n")
	expect.Equal(t, "files with a secret", w.sh("grep -rlF -e "+strings.Join(append(server.Tokens(), server.Key), " -e ")+" "+w.berthHome+" || true"), "")

	expect.Contains(t, w.doctor(0)["network"], "ok: allowlist: Daytona reports")

	expect.Equal(t, "sandboxes", len(server.Sandboxes()), 1)
	w.berth("discard", s.Session).want(0)
	expect.Equal(t, "sandboxes after discard", len(server.Sandboxes()), 0)
}

func TestADaytonaSandboxVanishesInMidCommand(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	server := w.onDaytona()
	w.write(w.berthHome+"/.env", "DAYTONA_API_KEY="+server.Key+"\n")
	model := w.serve(scripted.Steps(append(terminals("echo 2 >a", "touch /tmp/ready; "+w.hang(), "cat a; echo 3 >b"), scripted.Say("done"))...))
	run := w.spawn("run", "--json", "the task")
	w.until("the second command", func() bool { return server.Has("/tmp/ready") })
	server.Fail(daytonalab.Faults{RateLimited: 2})
	server.Lose()

	result, told := run.wait().want(0), toolResults(model)
	expect.Contains(t, told[1], "outcome of this call is unknown")
	expect.Contains(t, told[2], "2\n", "The sandbox was lost and started again")
	expect.Equal(t, "the branch", w.onBranch(result.info(), "a")+w.onBranch(result.info(), "b"), "23")
	expect.Lacks(t, result.stderr, append(server.Tokens(), server.Key)...)
}
