package e2e

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

// talk is a chat on a pseudo-terminal.
type talk struct {
	*world
	shown    *transcript
	keyboard *os.File
	finish   func(code int) string
	// seen is how much of the output has been waited for.
	seen int
}

func (w *world) talk(arguments ...string) *talk {
	w.Helper()
	shown, keyboard, finish := w.onTerminal(arguments...)
	c := &talk{world: w, shown: shown, keyboard: keyboard.(*os.File), finish: finish}
	w.Cleanup(func() {
		if all := escapeCode.ReplaceAllString(shown.String(), ""); w.Failed() {
			w.Logf("the chat ended with:\n%s", all[max(0, len(all)-3000):])
		}
	})
	c.await("\x1b[?2004h")
	return c
}

var escapeCode = regexp.MustCompile("\x1b\\[[0-9;?]*[A-Za-z]")

// await waits for texts to be shown in turn, after all that was waited for before.
func (c *talk) await(texts ...string) {
	c.Helper()
	for _, text := range texts {
		c.until(fmt.Sprintf("%q", text), func() bool {
			i := strings.Index(colour.ReplaceAllString(c.shown.String(), "")[c.seen:], text)
			if i >= 0 {
				c.seen += i + len(text)
			}
			return i >= 0
		})
	}
}

func (c *talk) say(line string, shown ...string) {
	c.Helper()
	c.press(c.keyboard, line+"\r")
	c.await(shown...)
}

// idle waits for the end of the work on all that has been typed.
func (c *talk) idle() { c.say("/model", "the model is ") }

func (c *talk) leave() string {
	c.Helper()
	c.press(c.keyboard, "/exit\r")
	return escapeCode.ReplaceAllString(c.finish(0), "")
}

// obeying runs the latest message as a command if it begins with "run ", and else repeats it.
func obeying(r scripted.Request) scripted.Reply {
	last := r.Messages[len(r.Messages)-1]
	text, _, _ := strings.Cut(last.Text, "\n\n[Berth]")
	if command, ok := strings.CutPrefix(text, "run "); ok && last.Role == "user" {
		return terminal(command)
	}
	return scripted.Reply{Text: "Heard: " + text + " (over)", Cost: 0.01}
}

func TestAChatKeepsItsSandboxAndPublishesEachMessage(t *testing.T) {
	t.Parallel()
	onEachBackend(t, []string{"sub/a", "one\n"}, func(w *world) {
		model, before := w.serve(obeying), w.checkoutState()
		c := w.talk()
		c.await("scripted · ", " · 0/128k (0%) · $0")
		c.say("run cd sub; export KEPT=yes; echo two >> a; "+w.hang()+" &", "sub/a", "+two", "(over)", "$0.0100 · 1 file")
		c.idle()
		s := w.show("last")
		expect.Equal(w, "between messages", s.State+", "+w.onBranch(s, "sub/a"), "finished, one\ntwo")
		expect.Contains(w, c.shown.String(), "\x1b[32m+two\x1b[0m")

		w.write(*s.Worktree+"/sub/by-hand", "mine\n")
		c.say("run echo $KEPT; cat by-hand; git status --short; git log --oneline | wc -l", "(over)")
		expect.Contains(w, toolResults(model)[1], "yes\nmine\n?? by-hand\n2\n")
		expect.Contains(w, userText(lastRequest(model)), `may have changed since you saw them`, "sub/by-hand")
		expect.Lacks(w, userText(lastRequest(model)), "resumed")
		expect.Equal(w, "a background command lives", len(processesWith(w.marker())) > 0, true)
		c.idle() // the worktree is locked while the work is published
		expect.Equal(w, "the checkout", w.checkoutState(), before)

		c.say("/merge", "merged "+s.Session)
		expect.Equal(w, "after /merge", w.read("sub/by-hand"), "mine\n")
		c.say("run echo three >> a", "(over)")
		c.say("/diff", "+three")
		c.say("/undo", "is now at checkpoint")
		c.say("!tail -1 sub/a; exit 3", "two", "exit code 3")
		expect.Contains(w, c.leave(), "berth chat -r "+s.Session)
		w.untilNoProcesses(w.marker())
		w.wantNoRefusals(model)
	})
}

func TestAnotherCommandCanTakeAnIdleChatsSession(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "")
	model := w.serve(obeying)
	c := w.talk("chat")
	c.say("run touch b", "(over)")
	c.idle()
	expect.Equal(t, "what prune removes", w.berth("prune").want(0).stdout, "nothing to remove\n")
	w.berth("merge", "last").want(0)
	c.await("another command has taken the session")
	c.say("run touch c", "(over)")
	c.leave()
	expect.Contains(t, userText(lastRequest(model)), "run touch b", "resumed")
	expect.Equal(t, "changes", w.show("last").changes(), "added b, added c")
}

func TestAContinuedChatShowsHowItStands(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "")
	w.serve(obeying)
	w.berth("chat", "-q", "run touch b").want(0)
	c := w.talk("-c")
	c.await("$0.0100 · 1 file")
	expect.Lacks(t, c.shown.String(), " 0/128k")
	c.say("/merge", "merged ")
	expect.Lacks(t, c.leave(), "berth merge")
}

func TestAnAnswerIsInertHoweverItIsCut(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "")
	var stream strings.Builder
	for _, piece := range []string{`one\r`, `\ntwo\u001b`, `[2J\r`, `three`} {
		fmt.Fprintf(&stream, `data: {"choices":[{"delta":{"content":"%s"}}]}`+"\n\n", piece)
	}
	w.serve(scripted.Steps(scripted.Reply{Raw: stream.String() + `data: {"choices":[{"delta":{},"finish_reason":"stop"}]}` + "\n\ndata: [DONE]\n\n"}))
	c := w.talk()
	c.say("hello", "two<U+001B>[2J<U+000D>three")
	expect.Lacks(t, c.leave(), "one<U+000D>")
}

func TestAFloodOfOutputCanBeStoppedAndCleared(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "")
	w.serve(obeying)
	c := w.talk()
	c.say("!yes | head -c 9000000; "+w.hang(), "y\r\ny\r\n")
	c.press(c.keyboard, ctrlC)
	c.await("exit code 130")
	c.press(c.keyboard, "\x0c")
	c.await("\x1b[H\x1b[2J\r\n\r\n> ")
	c.leave()
}

func TestAChatOnADumbTerminal(t *testing.T) {
	t.Parallel()
	w, outside := exposedWorld(t)
	w.env = append(w.env, "TERM=dumb")
	w.serve(obeying)
	shown, keyboard, finish := w.onTerminal()
	c := &talk{world: w, shown: shown, keyboard: keyboard.(*os.File), finish: finish}
	c.await("> ")
	c.say("run " + w.hang())
	w.until("the command", func() bool { return len(processesWith(w.marker())) > 0 })
	c.press(c.keyboard, ctrlC)
	c.await("the turn was interrupted", "> ")
	c.say("run touch "+outside+"/no", "Allow? ")
	c.press(c.keyboard, ctrlC)
	c.await("the turn was interrupted", "> ")
	c.say("hello", "Heard: hello", "> ")
	c.press(c.keyboard, "\x04")
	all := finish(0)
	expect.Lacks(t, all, "\x1b")
	expect.Equal(t, "banners", strings.Count(all, "(scripted, local"), 1)
}

func TestAnApprovalInAChat(t *testing.T) {
	t.Parallel()
	w, outside := exposedWorld(t)
	w.serve(obeying)
	c := w.talk()
	c.say("run touch "+outside+"/no", "│ touch "+outside+"/no", "Allow? ")
	c.say("n not there", "the user said no: not there")
	c.idle()
	c.say("run touch "+outside+"/stopped", "Allow? ")
	c.press(c.keyboard, ctrlC)
	c.await("the turn was interrupted")
	c.idle()
	c.say("run touch "+outside+"/yes", "Allow? ")
	c.say("y", "(over)")
	c.leave()
	expect.Equal(t, "files outside", w.sh("ls "+outside), "yes")
}

func TestCtrlCStopsTheStepAndKeepsTheSession(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "")
	model := w.serve(obeying)
	c := w.talk()
	for _, stop := range []string{ctrlC, "/stop\r"} {
		c.say("run touch b; " + w.hang())
		w.until("the command", func() bool { return len(processesWith(w.marker())) > 0 })
		c.press(c.keyboard, stop)
		c.await("the turn was interrupted")
		w.untilNoProcesses(w.marker())
		c.idle()
	}
	c.say("half a line"+ctrlC+"hello", "Heard: hello")
	c.idle()
	c.press(c.keyboard, "\x04")
	expect.Contains(t, c.finish(0), "\x1b[?2004l", "berth merge")
	expect.Equal(t, "changes", w.show("last").changes(), "added b")
	w.wantNoRefusals(model)
}

func TestTypedTextReachesTheModelAtItsNextStep(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "")
	pause := w.gateway()
	model := w.serve(pause.at(0, obeying))
	c := w.talk()
	c.say("run true")
	pause.await(1)
	c.say("use tabs", "the model gets this at its next step")
	c.say("/status", "running")
	pause.open()
	c.await("Heard: use tabs")
	c.leave()
	var roles []string
	for _, message := range lastRequest(model).Messages {
		roles = append(roles, message.Role)
	}
	expect.Equal(t, "the second request", fmt.Sprint(len(model.Requests()), roles), "2 [user assistant tool user]")
}

func TestAPasteIsOneMessageAndHistoryLasts(t *testing.T) {
	t.Parallel()
	w, token := newWorld(t, "a", ""), fakeToken()
	model := w.serve(obeying)
	c := w.talk()
	c.say("see \x1b[200~one\r/exit\r\x1b[2Jthree\x1b[201~", "(over)")
	expect.Equal(t, "the message", lastRequest(model).Messages[0].Text, "see one\n/exit\n\x1b[2Jthree")
	c.idle()
	c.say("/etc/hosts has "+token, "(over)")
	c.say("/nonsense", "there is no command /nonsense")
	c.say("/he\t", "!COMMAND")
	expect.Lacks(t, c.leave(), "there is no command /he")
	expect.Lacks(t, c.shown.String(), "\x1b[2J")
	expect.Lacks(t, w.read(w.berthHome+"/history"), token)

	c = w.talk()
	c.say("see\x12\x17four", "(over)")
	c.leave()
	expect.Equal(t, "a message from the history", lastRequest(model).Messages[0].Text, "see one\n/exit\nfour")
}

func TestAResizeWrapsAnew(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "")
	w.serve(obeying)
	c := w.talk()
	words := strings.Repeat("word ", 14)
	c.press(c.keyboard, words)
	c.await("> " + words + "\r\n")
	expect.NoError(t, pty.Setsize(c.keyboard, &pty.Winsize{Rows: 24, Cols: 40}))
	c.await("\r\x1b[2A\x1b[J\r\n> " + words[:37] + "\r\n  " + words[37:] + "\r\n")
	c.say("", "Heard: "+words[:29]+"\r\n", "(over)")
	c.leave()
}

func TestBackgroundWorkIsAnnouncedWithItsCheck(t *testing.T) {
	t.Parallel()
	for _, inRepository := range []bool{true, false} {
		w := emptyWorld(t)
		if inRepository {
			w.git("init", "-q")
		}
		pause := w.gateway()
		w.serve(func(r scripted.Request) scripted.Reply {
			if strings.Contains(r.Messages[0].Text, "copy") {
				return pause.at(0, obeying)(r)
			}
			return obeying(r)
		})
		c := w.talk("--verify", "test -f mine")
		expect.Equal(t, "the greeting offers /merge", strings.Contains(c.shown.String(), "/merge"), inRepository)
		c.say("run echo mine > mine", "check passed")
		c.say("/bg run cat mine > copy", "works on it in the background")
		c.say("still here", "Heard: still here")
		pause.open()
		c.await("from the background: run cat mine", "A copy", "it has passed its check")
		c.leave()
		var all []info
		w.berth("ls", "--json").want(0).decode(&all)
		expect.Equal(t, "the two sessions", all[0].changes()+"; "+all[1].changes()+" "+all[1].checked(), "added copy; added mine true 1")
		expect.Equal(t, "the last session", w.show("last").Session, all[1].Session)
	}
}

func TestCompressNewAndModel(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "")
	model, summariser := w.serve(obeying), w.serveSummariser(0, scripted.Steps(scripted.Say("A file was made.")))
	w.env = slices.DeleteFunc(w.env, func(v string) bool { return strings.HasPrefix(v, "BERTH_MODEL_DEFAULT") })
	w.settings("model: {default: first}")
	c := w.talk()
	c.say("/compress", "nothing to summarise")
	c.say("run echo the' 'output | tee b", "(over)")
	c.say("/compress", "compression: summarised")
	c.say("hello", "Heard: hello")
	expect.Contains(t, string(lastRequest(summariser).Body), "the output")
	expect.Contains(t, userText(lastRequest(model)), "run echo", "A file was made.")
	expect.Equal(t, "results after it", len(toolResults(model)), 0)
	c.idle()
	c.say("/usage", "3 turns", "the conversation takes")

	w.settings("model: {default: [")
	c.say("/new", "config.yaml")
	w.settings("model: {default: second}")
	c.say("/new", "a fresh conversation with second")
	c.say("run cat b", "Heard: the output")
	expect.Equal(t, "the new conversation", lastRequest(model).Model+" "+userText(lastRequest(model)), "second run cat b\n")
	c.say("/model --provider openai", "/model takes a name")
	c.say("/model third", "the model is third")
	c.say("/usage", "the conversation takes ")
	expect.Lacks(t, c.shown.String(), "takes 0 of")
	c.say("again", "Heard: again")
	c.leave()
	expect.Equal(t, "the same one", fmt.Sprint(lastRequest(model).Model, len(lastRequest(model).Messages)), "third5")
	w.berth("chat", "-c", "-q", "later").want(0)
	expect.Equal(t, "after a restart", fmt.Sprint(lastRequest(model).Model, len(lastRequest(model).Messages)), "third7")
}
