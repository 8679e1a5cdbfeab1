package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

const (
	esc = "\x1b"
	// askStatus is what the chat asks a terminal after a lone escape character, and statusOK is the answer.
	askStatus, statusOK = "\x1b[5n", "\x1b[0n"
)

func pasted(text string) string { return "\x1b[200~" + text + "\x1b[201~" }

func lastMessage(model *scripted.Server) string {
	messages := lastRequest(model).Messages
	return messages[len(messages)-1].Text
}

func TestTheTailOfARunningCommandAndOfAFailedOne(t *testing.T) {
	t.Parallel()
	token := fakeToken()
	w := newWorld(t, "half", token[:12], "slow.sh", `seq 50000; printf '\033]0;title\a\033[2Jlast words '; cat half`)
	w.serve(obeying)
	c := w.talk()
	c.say("run sh slow.sh; "+w.hang(), "│ 49999\r\n  │ 50000\r\n  │ last words")
	expect.Lacks(t, c.shown.String(), "\x1b]", "\x1b[2J", token[:8])
	c.press(c.keyboard, esc)
	c.await(askStatus)
	c.press(c.keyboard, statusOK)
	c.await("the turn was interrupted")
	c.idle()
	c.say("run seq 30; exit 2", "✗ terminal seq 30; exit 2", "│ ...\r\n  │ 21\r\n", "│ 30\r\n")
	c.leave()
}

func TestOnlyEscAloneInterrupts(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "")
	w.env = append(w.env, "SSH_CONNECTION=slow")
	w.serve(obeying)
	c := w.talk()
	c.say("run " + w.hang())
	w.until("the command", func() bool { return len(processesWith(w.marker())) > 0 })
	c.press(c.keyboard, "ac"+esc+"x"+esc)
	c.await(askStatus)
	c.press(c.keyboard, "[D"+statusOK+"b")
	c.await("> abc")
	expect.Lacks(t, c.shown.String(), "stopping", "interrupted")

	c.press(c.keyboard, esc) // which this terminal does not confirm
	c.await("the turn was interrupted")
	c.say("", "Heard: abc")
	c.leave()
}

func TestAMessageTakesAlongTheFilesThatItNames(t *testing.T) {
	t.Parallel()
	token := fakeToken()
	w := newWorld(t, "docs/my notes.txt", "one\ntwo\n", "docs/key", token, "denied", "hidden words", "long", strings.Repeat("a line of text\n", 5000))
	w.write(w.root+"/host.txt", "the host's words")
	w.settings("approvals: {deny: ['read_file denied']}")
	model := w.serve(obeying)
	c := w.talk()
	c.say("see @do\tm\tand @docs/key, @docs @long:3-4 me@example.com @types/node", "+ attached docs/my notes.txt (2 lines)", "docs (a folder, 2 names)", "long (2 lines from line 3)", "(over)")
	expect.Contains(t, lastMessage(model), `see @docs/my\ notes.txt and`, "1|one\n2|two", "key\nmy notes.txt", "4|a line")
	expect.Lacks(t, lastMessage(model), token, "5|", `"types/node"`)
	c.idle()

	c.say("run ln -s "+w.root+"/host.txt planted; ln -s /etc folder; echo made >made", "(over)")
	c.idle()
	w.write("untracked", "mine")
	c.say("@planted @folder @denied @untracked @long @mad\t", "not attached: planted: a link leads out", "not attached: folder", "not attached: denied",
		"untracked: the session does not have it", "long (its first 2000 lines)", "attached made (1 line)", "(over)")
	expect.Lacks(t, lastMessage(model), "host's words", "passwd", "hidden words", "mine")
	c.leave()
}

func TestAMessageToAWorkingModelTakesAlongItsFiles(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "")
	pause := w.gateway()
	model := w.serve(pause.at(0, obeying))
	c := w.talk()
	c.say("run echo fresh >b")
	pause.await(1)
	c.say("see @b", "the model gets this at its next step")
	pause.open()
	c.await("attached b (1 line)", "Heard: see @b")
	c.leave()
	expect.Contains(t, lastMessage(model), "1|fresh")
}

// gif returns a picture of one pixel.
func gif(red byte) string {
	return "GIF89a\x01\x00\x01\x00\x80\x00\x00" + string([]byte{red, 0, 0}) + "\xff\xff\xff,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;"
}

func TestAPictureOnTheHostNeedsTheRulesAndTheUsersEyes(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "own.gif", gif(1), "denied.gif", gif(3), ".gitignore", "private\n")
	w.write("private/id.gif", gif(4), w.root+"/outside.gif", gif(5))
	w.sh("ln -s \"$PWD/private/id.gif\" " + w.root + "/link.gif")
	w.settings("approvals: {deny: ['read_file denied.gif', 'read_file private/*']}")
	model := w.serve(obeying)
	c := w.talk()
	c.say("see denied.gif @private/id.gif "+w.root+"/link.gif", "not attached: denied.gif", "not attached: private/id.gif", "not attached: ", "(over)")
	c.idle()
	c.say("see "+pasted(strings.Repeat("a log\n", 6)+w.root+"/outside.gif\nend"), "not attached: ", "(over)")
	expect.Lacks(t, string(lastRequest(model).Body), "data:image/")
	w.write("own.gif", "only the session's version is a picture")
	c.say("see own.gif", "attached own.gif", "(over)")
	c.idle()
	c.say(pasted(strings.Repeat(w.root+"/outside.gif\n", 6)), "(a picture, 1x1)", "(over)")
	c.leave()
}

func TestAPictureGoesAlongByItsPath(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "own.gif", gif(1))
	w.write(w.root+"/a shot.gif", gif(2), w.root+"/other.gif", gif(3))
	model := w.serve(obeying)
	pictures := func() int { return strings.Count(string(lastRequest(model).Body), "data:image/") }
	c := w.talk()
	c.say(pasted(w.root+`/a\ shot.gif `)+"@own.gif file://"+w.root+"/other.gif "+w.root+"/gone.png", "a shot.gif (a picture, 1x1)", "attached own.gif", "other.gif", "not attached: ", "(over)")
	c.leave()
	expect.Equal(t, "pictures", pictures(), 3)
	w.berth("chat", "-q", "@own.gif "+w.root+"/other.gif").want(0)
	expect.Equal(t, "pictures of a script's message", pictures(), 1)
}

func TestAPlanChangesNothingUntilTheUserAgrees(t *testing.T) {
	t.Parallel()
	files := []string{"a", "one\n", ".gitignore", "ignored\n"}
	onEachBackend(t, files, func(w *world) { w.planAndAgree(false) })
	newWorld(t, files...).planAndAgree(true)
}

// planAndAgree has a model try every way of changing files while it plans, and then write one file.
func (w *world) planAndAgree(inPlace bool) {
	write := scripted.Use("write_file", args{"path": "written", "content": "x"})
	read := func(path string) scripted.Reply { return scripted.Use("read_file", args{"path": path}) }
	const meddle = "cat a; echo two >>a; touch ignored new; git add .; git commit -qm Meddle"
	parent := scripted.Steps(
		write, terminal(meddle+"; "+w.hang()+" &"), scripted.Use("delegate_task", args{"tasks": []args{{"goal": "a child's task"}}}), scripted.Say("The plan."),
		together(terminal("echo draft >new"), read("a"), read("new")), scripted.Say("A better plan."),
		terminal("cat a; ls; git log --oneline | wc -l"), write, scripted.Say("Done."),
	)
	child := scripted.Steps(write, terminal(meddle), scripted.Say("Looked."))
	model := w.serve(func(r scripted.Request) scripted.Reply {
		if strings.Contains(r.Messages[0].Text, "a child's task") {
			return child(r)
		}
		return parent(r)
	})
	before := w.git("status", "--short", "--ignored", "--branch") + w.git("for-each-ref", "refs/heads")
	c := w.talk("--set", fmt.Sprint("worktree=", !inPlace))
	c.say("/plan write a file", "plan mode", "✗ write_file", "The plan.", "Go ahead with this plan?")
	expect.Contains(w, toolResults(model)[1], "one\n", "only in the copy")
	expect.Contains(w, toolResults(model)[2], "thrown away", "Looked.")
	w.untilNoProcesses(w.marker())
	expect.Equal(w, "the repository", w.git("status", "--short", "--ignored", "--branch")+w.git("for-each-ref", "refs/heads"), before)
	c.say("make it better", "› read_file a", "› read_file new", "A better plan.", "Go ahead with this plan?")
	expect.Equal(w, "what is read in a fresh copy", strings.Join(toolResults(model)[4:], ""), "1|one\n1|draft\n")
	expect.Equal(w, "checkpoints", len(w.show("last").Checkpoints), 1)

	c.say("y", "Done.")
	c.leave()
	expect.Equal(w, "the sandbox after the plan", toolResults(model)[6], "one\na\n1\n[exit code 0]")
	expect.Equal(w, "changes", w.show("last").changes(), "added written")
	first, last := model.Requests()[0], lastRequest(model)
	expect.Equal(w, "the prompt and the tools", fmt.Sprint(last.System, last.Tools), fmt.Sprint(first.System, first.Tools))
}

func TestSyncInAChat(t *testing.T) {
	t.Parallel()
	onEachBackend(t, []string{"a", "one\n"}, func(w *world) {
		model := w.serve(obeying)
		c := w.talk()
		c.say("run export KEPT=yes; touch b", "(over)")
		c.say("/sync", "has all of your checkout already")
		w.commit("Mine", "c", "committed\n")
		w.write("a", "edited\n")
		c.say("/sync", "synced 1 new commit and your uncommitted changes", "M a", "A c")
		c.say("run echo $KEPT; cat a c; git status --short; git log --format=%s -- c", "(over)")
		expect.Equal(w, "the sandbox", toolResults(model)[1], "yes\nedited\ncommitted\nMine\n[exit code 0]")
		expect.Contains(w, userText(lastRequest(model)), "The user has synced", `["a" "c"]`)
		c.idle()
		w.write("a", "edited again\n")
		c.say("/sync", "synced your uncommitted changes")
		c.leave()
		expect.Equal(w, "changes", w.show("last").changes(), "added b")
		expect.Lacks(w, w.berth("merge", "last").want(0).stdout, "uncommitted", "not come along")
		expect.Equal(w, "the checkout", w.sh("git show --format= --name-only; git status --short; cat a"), "b\n M a\nedited again")
	})
}

func TestADirtyCheckoutIsOfferedBeforeTheFirstMessage(t *testing.T) {
	t.Parallel()
	const question = "Start with them?"
	w := newWorld(t, "a", "clean\n")
	w.write("a", "dirty\n")
	w.serve(obeying)
	for answer, want := range map[string]string{"y": "dirty", "n": "clean"} {
		c := w.talk()
		c.say(pasted("run cat a\ntrue"), question, "this waits for your answer")
		c.say(answer, "Heard: "+want)
		expect.Lacks(t, c.leave(), "--dirty includes them")
	}
	for _, flag := range []string{"--dirty", "-c", "--from=HEAD"} {
		c := w.talk(flag)
		c.say("hello", "Heard: hello")
		expect.Lacks(t, c.leave(), question)
	}
	expect.Lacks(t, w.piped("hello\n").want(0).stderr, question)
}

func TestAMessageThatWaitsForTheAnswerCanBeTakenBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "clean\n")
	w.write("a", "dirty\n")
	model := w.serve(obeying)
	c := w.talk()
	c.say("dropped", "this waits for your answer")
	c.press(c.keyboard, "\x03")
	c.await("is dropped")
	c.say("run cat", "this waits for your answer")
	c.press(c.keyboard, esc+statusOK)
	c.await("> run cat")
	c.say(" a", "this waits for your answer")
	c.say("/model other", "the model is other")
	c.say("y", "Heard: dirty")
	c.leave()
	expect.Equal(t, "the first message", model.Requests()[0].Messages[0].Text, "run cat a")
}

func TestASyncBeforeTheFirstMessageCommitsNothingOfTheUsers(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "one\n")
	w.write("notes", "mine\n")
	model := w.serve(obeying)
	c := w.talk()
	c.say("/sync", "synced your uncommitted changes", "A notes")
	c.say("run cat notes; touch b", "Heard: mine", "(over)")
	expect.Contains(t, userText(lastRequest(model)), "Do not amend")
	expect.Equal(t, "the title", strings.Contains(w.berth("ls").want(0).stdout, "run cat notes"), true)
	c.say("/bg hello", "from the background", "no check was run")
	c.say("/merge", "merged ")
	expect.Equal(t, "the checkout", w.sh("git show --format= --name-only; git status --short"), "b\n?? notes")
	c.say("/sync", "now counts as yours", "A b")
	expect.Lacks(t, c.leave(), "--dirty")
}

func TestPlanModeLastsUntilTheUserEndsIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "clean\n")
	w.serve(obeying)
	w.piped("hello\n").want(0)
	other := w.show("last").Session
	w.write("a", "dirty\n")
	c := w.talk()
	c.say("/plan run touch held", "this waits for your answer")
	c.say("/resume "+other, "This goes on with "+other, "the model only plans", "> run touch held")
	c.say("", "only in the copy", "Go ahead with this plan?")

	c.say("!echo waits$((1+1)); "+w.hang(), "waits2")
	c.say("run touch refined", "this waits for the work to end")
	c.say("y", "this waits for the work to end")
	c.say("/stop", "only in the copy", "Heard: y", "Go ahead with this plan?")
	c.leave()
	expect.Equal(t, "changes", w.show(other).changes(), "")
}

func TestResumeShowsTheLastMessagesAndOffersAList(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "attached words")
	model := w.serve(obeying)
	w.piped("first\nsecond\nthird @a\nrun touch b\n").want(0)
	older := w.show("last").Session
	w.piped("the newer one\n").want(0)
	newer := w.show("last").Session

	c := w.talk("-c")
	expect.Contains(t, colour.ReplaceAllString(c.shown.String(), ""), "> the newer one", "Heard: the newer one")
	c.say("/resume nobody", "there is no session")
	c.say("/resume", " 1  "+older, "1 file", "first", "which session?")
	c.say("1", "This goes on with "+older, "earlier messages", "> second", "> third @a\r\n", "> run touch b", "Heard: [exit code 0]")
	c.say("run ls", "Heard: a", "(over)")
	expect.Contains(t, userText(lastRequest(model)), "first")
	c.say("/resume "+newer, "berth merge "+older, "This goes on with "+newer)
	c.say("again", "Heard: again")
	expect.Lacks(t, c.leave(), "attached words")
	expect.Equal(t, "messages of the newer session", len(lastRequest(model).Messages), 3)
}

func TestALongPasteIsFoldedAndSentWhole(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "")
	model := w.serve(scripted.Steps(scripted.Say("Read.")))
	text := "!touch never\n" + strings.Repeat("a pasted line\n", 3000) + "end"
	for _, keys := range []string{pasted(text), "\x1b[A\x1b[A"} {
		c := w.talk()
		if keys != pasted(text) { // the line above /exit comes back as the message that it was
			c.press(c.keyboard, keys)
			c.await("> [pasted 3002 lines]")
			keys = ""
		}
		c.say(keys, "Read.")
		expect.Lacks(t, c.leave(), "a pasted line")
		expect.Equal(t, "the message is whole", lastMessage(model) == text, true)
	}
}
