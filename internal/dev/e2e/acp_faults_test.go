package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
	"github.com/berth/berth/internal/dev/testenv"
)

// readUntil leaves requests unanswered, and returns the first message that has a text at a path.
func (e *editor) readUntil(path, text string) gjson.Result {
	e.Helper()
	for e.output.Scan() {
		if message := gjson.Parse(e.output.Text()); message.Get(path).Str == text {
			return message
		}
	}
	e.Fatal("the server has ended")
	return gjson.Result{}
}

func TestAnEditorThatNoLongerReadsHoldsNoWorkBack(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	w := newWorld(t, "list", "0\n")
	long := terminal("touch started; sleep 600")
	long.Text = strings.Repeat("More than a pipe holds. ", 5000)
	w.serve(scripted.Steps(long))
	e := w.editor()
	e.open()
	e.begin("session/prompt", e.promptOf("begin"))
	w.untilInAnySandbox("started")
	expect.NoError(t, e.input.Close())
	e.server.wait().want(0)
	expect.Equal(t, "the branch", w.git("diff", "--name-only", "HEAD", "berth/"+e.session), "started")
}

func TestAnEditorSeesADecisionFromTheCommandLine(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	w.settings("approvals: {ask: ['touch *']}")
	w.serve(scripted.Steps(terminal("touch yes"), terminal("touch no"), scripted.Say("Done.")))
	e := w.editor()
	e.open()
	e.begin("session/prompt", e.promptOf("begin"))
	for _, decision := range [][2]string{{"approve", "completed"}, {"deny", "failed"}} {
		call := e.readUntil("method", "session/request_permission").Get("params.toolCall.toolCallId").Str
		w.berth(decision[0], strings.TrimPrefix(call, "request-")).want(0)
		expect.Equal(t, "the status", e.readUntil("params.update.toolCallId", call).Get("params.update.status").Str, decision[1])
	}
	e.readUntil("result.stopReason", "end_turn")
	expect.Equal(t, "the work", w.show(e.session).changes(), "added yes")
}

func TestAnEditorListsSessionsFromACursor(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	older, newer := w.exec("touch a").Session, w.exec("touch b").Session
	e := w.editor()
	expect.Equal(t, "the next page", e.call("session/list", args{"cursor": newer}).Get("result.sessions.#.sessionId").Raw, `["`+older+`"]`)
	expect.Equal(t, "the error for another cursor", e.call("session/list", args{"cursor": "other"}).Get("error.code").Int(), -32602)
}

func TestAnEditorsServerGetsNoneOfTheUsersSecrets(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "list", "0\n")
	w.write(w.berthHome+"/.env", "NOTES_KEY=only-for-mine\n")
	w.settings(`mcp_servers: {notes: {command: sh, args: [-c, "env > %s/mine"], env: {TOKEN: "${NOTES_KEY}"}}}`, w.root)
	w.serve(scripted.Steps(scripted.Say("Done.")))
	e := w.editor()
	e.open(args{"name": "notes", "command": "sh", "args": []string{"-c", `{ env; echo "$0"; } > ` + w.root + "/theirs", "as ${NOTES_KEY}"},
		"env": []args{{"name": "ASKED", "value": "${NOTES_KEY}"}}})
	e.prompt("begin")
	expect.Contains(t, w.read(w.root+"/mine"), "TOKEN=only-for-mine")
	expect.Contains(t, w.read(w.root+"/theirs"), "ASKED=${NOTES_KEY}\n", "as ${NOTES_KEY}\n")
	expect.Lacks(t, w.read(w.root+"/theirs"), "only-for-mine")
}

func TestAnEditorIsAskedAboutAHostButForNoSecret(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "ssh-keygen")
	w := overSSH(t)
	known := w.home + "/.ssh/known_hosts"
	expect.NoError(t, os.Remove(known))
	w.serve(scripted.Steps(terminal("touch made"), scripted.Say("Done.")))
	e := w.editor()
	e.open()
	e.choice = "no"
	expect.Contains(t, e.call("session/prompt", e.promptOf("begin")).Get("error.message").Str, "was not accepted")
	expect.Contains(t, e.updates, w.hostFingerprint(), "Trust it from now on?")
	expect.Equal(t, "the key was noted", w.exists(known), false)
	e.choice = "yes"
	e.open()
	expect.Contains(t, e.prompt("begin"), "Done.")
	expect.Equal(t, "the key was noted", w.exists(known), true)

	w.sh("ssh-keygen -q -p -a 1 -N 'very private' -f ~/.ssh/lab")
	e.open()
	expect.Contains(t, e.call("session/prompt", e.promptOf("begin")).Get("error.message").Str, "cannot be asked", "Passphrase for", "ssh-agent")
}
