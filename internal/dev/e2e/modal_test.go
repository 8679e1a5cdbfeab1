package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/lab"
	"github.com/berth/berth/internal/dev/lab/modallab"
	"github.com/berth/berth/internal/dev/scripted"
)

// onModal runs commands in busybox, at a stand-in for Modal. The test gives the world its address and its token.
func (w *world) onModal() (*modallab.Server, *lab.Docker) {
	w.Helper()
	engine := w.needSharedEngine()
	w.set("backend", "modal", "modal_image", lab.Busybox)
	w.lendGoCaches()
	return modallab.Start(w, engine), engine
}

func TestASessionAtModalOutlivesItsSandbox(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	server, engine := w.onModal()
	w.commit("First", "a", "1\n", "leak", "see "+server.TokenSecret+"\n")
	w.write(w.home+"/.modal.toml", fmt.Sprintf("[team]\nactive = true\nloglevel = 'DEBUG'\nserver_url = %q\ntoken_id = %q\ntoken_secret = %q\n",
		server.URL, server.TokenID, server.TokenSecret))
	server.Throttle(2)
	model := w.serve(scripted.Steps(append(terminals(
		"echo 2 >a; cat leak",
		"touch /tmp/ready; "+w.hang(),
		"cat a; echo 3 >b",
	), scripted.Say("done"))...))

	run := w.spawn("run", "--json", "the task")
	w.until("the second command", func() bool {
		return slices.ContainsFunc(server.Running(), func(box *modallab.Sandbox) bool {
			_, err := engine.Client.ContainerStatPath(w.Context(), box.Container, "/tmp/ready")
			return err == nil
		})
	})
	server.Running()[0].Lose()
	r := run.wait().want(0)

	told := toolResults(model)
	expect.Contains(t, told[0], "see ", "MODAL_TOKEN_SECRET")
	expect.Contains(t, told[1], "outcome of this call is unknown", "already shut down")
	expect.Contains(t, told[2], "2\n", "The sandbox was lost and started again")
	expect.Equal(t, "the branch", w.onBranch(r.info(), "a")+w.onBranch(r.info(), "b"), "23")
	expect.Lacks(t, told[0]+r.stdout+r.stderr, server.TokenSecret, "level=")
	expect.Equal(t, "Berth's files with the token", w.sh("grep -rlF -e "+server.TokenID+" -e "+server.TokenSecret+" --exclude=leak "+w.berthHome+" || true"), "")
}

func TestALaterProcessFindsASandboxAtModal(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	server, _ := w.onModal()
	login := fmt.Sprintf("MODAL_SERVER_URL=%s\nMODAL_TOKEN_ID=%s\nMODAL_TOKEN_SECRET=", server.URL, server.TokenID)
	w.write(w.berthHome+"/.env", login+"as-wrong\n")
	expect.Contains(t, w.berth("exec", "true").want(2).stderr, "Token validation failed", "\nhint: ")

	w.write(w.berthHome+"/.env", login+server.TokenSecret+"\nMODAL_ENVIRONMENT="+modallab.Environment+"\n")
	expect.Contains(t, w.doctor(1)["network"], "ok: allowlist: Modal is told to block") // it has no model
	s := w.exec("echo kept >/tmp/note; env", "--set=terminal.cloud_max_seconds=700")
	expect.Lacks(t, s.Output, "MODAL_")
	expect.Equal(t, "outside the workspace", w.again(s, "cat /tmp/note").Output, "kept\n")
	expect.Equal(t, "sandboxes", len(server.Running()), 1)
	expect.Equal(t, "the limit", server.Running()[0].Request.GetDefinition().GetTimeoutSecs(), 700)

	w.write(w.berthHome+"/.env", login+server.TokenSecret+"\n") // the session knows its environment
	w.berth("discard", s.Session).want(0)
	expect.Equal(t, "sandboxes after discard", len(server.Running()), 0)
}

func TestModalsBrokenSettingsHarmNoOtherBackend(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.write(w.home+"/.modal.toml", "[[[")
	w.env = append(w.env, "MODAL_LOGLEVEL=loud", "MODAL_SERVER_URL=nonsense", "MODAL_PROFILE=missing")
	expect.Equal(t, "the output", w.exec("cat a").Output, "1\n")
	expect.Contains(t, w.berth("exec", "--backend=modal", "true").want(2).stderr, ".modal.toml: there is a mistake in line 1")
}
