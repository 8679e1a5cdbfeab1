package e2e

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"testing"

	_ "modernc.org/sqlite" // to put a session's clock back

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

// piped runs a chat that reads its lines from standard input.
func (w *world) piped(lines string, arguments ...string) result {
	w.Helper()
	cmd := w.command(program, append([]string{"chat"}, arguments...)...)
	cmd.Stdin = strings.NewReader(lines)
	return w.start(cmd).wait()
}

func TestAChatWithoutATerminal(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "")
	expect.Contains(t, w.piped("hello\n").want(2).stderr, "hint: ")
	w.serve(obeying)
	w.piped("").want(0)
	expect.Equal(t, "sessions of a chat in which nothing was said", w.berth("ls", "--json").stdout, "[]\n")

	one := w.berth("chat", "-q", "run touch b").want(0)
	expect.Equal(t, "the answer", one.stdout, "Heard: [exit code 0] (over)\n")
	expect.Contains(t, one.stderr, "terminal touch b", "berth merge")
	quiet := w.berth("chat", "-Q", "-c", "-q", "more").want(0)
	expect.Equal(t, "all that -Q prints", quiet.stdout+quiet.stderr, "Heard: more (over)\n")
	expect.Equal(t, "JSON", w.berth("chat", "--json", "-c", "-q", "run touch c").want(0).info().changes(), "added b, added c")
	expect.Equal(t, "lines", w.piped("\ufeffone\r\n\n!ls\ntwo\n/exit\nthree", "-Q", "-c").want(0).stdout, "Heard: one (over)\na\nb\nc\nHeard: two (over)\n")
	expect.Contains(t, w.piped("/nonsense\n").want(2).stderr, "there is no command")
	expect.Contains(t, w.piped("hello\n", "--from", "nowhere").want(2).stderr, "nowhere")
	w.berth("chat", "-r", "nobody", "-q", "hello").want(2)
	w.berth("chat", "-q", " ").want(2)
	w.berth("chat", "hello").want(2)
}

func TestHardStopsAreOffInAChat(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "")
	w.serve(doing(slices.Repeat([]string{"false"}, 9)...))
	w.berth("chat", "-q", "the task").want(0)
	w.berth("chat", "-q", "the task", "--set", "tool_loop_guardrails.hard_stop_enabled=true").want(3)
}

func TestCompactOutput(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "")
	w.configure("display.compact=true")
	w.serve(doing("echo text > b", "false"))
	c := w.talk()
	c.say("the task", "✗ terminal false", "done")
	expect.Lacks(t, c.leave(), "› terminal", "+text", "on a copy")
	expect.Lacks(t, w.berth("run", "the task").want(0).stderr, "› terminal")
}

func TestSessionReset(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "")
	model := w.serve(obeying)
	w.berth("chat", "-q", "run touch b").want(0)
	store, err := sql.Open("sqlite", w.berthHome+"/berth.db")
	expect.NoError(t, err)
	defer store.Close()
	for _, c := range []struct {
		mode, age string
		fresh     bool
	}{{"none", "-9 days", false}, {"idle", "-50 minutes", false}, {"idle", "-70 minutes", true}, {"daily", "-25 hours", true}, {"both", "-70 minutes", true}} {
		_, err := store.Exec(`UPDATE sessions SET state = json_set(state, '$.said_at', strftime('%FT%TZ', 'now', ?))`, c.age)
		expect.NoError(t, err)
		run := w.berth("chat", "-c", "-q", "run ls", "--set", "session_reset.mode="+c.mode, "--set", "session_reset.idle_minutes=60").want(0)
		expect.Equal(t, fmt.Sprint("fresh with ", c), len(lastRequest(model).Messages) == 3, c.fresh)
		expect.Contains(t, run.stdout, "a\nb\n")
	}
}

func TestRemindersAndTheLastChance(t *testing.T) {
	t.Parallel()
	const lastChance = "about to be shortened or ended"
	w := newWorld(t, "a", "")
	w.configure("memory.nudge_interval=2", "memory.flush_min_turns=3", "skills.creation_nudge_interval=2")
	w.serveSummariser(0, scripted.Steps(scripted.Say("A summary.")))
	chances := 0
	model := w.serve(func(r scripted.Request) scripted.Reply {
		if !strings.Contains(r.Messages[len(r.Messages)-1].Text, lastChance) {
			return obeying(r)
		}
		chances++
		return together(scripted.Use("memory", args{"target": "user", "action": "add", "content": fmt.Sprint("fact ", chances)}), terminal("touch never"))
	})
	w.piped("run true\nrun true\n").want(0)
	expect.Equal(t, "reminders of memory", strings.Count(userText(lastRequest(model)), "memory tool"), 1)
	expect.Contains(t, toolResults(model)[1], "skill_manage")
	expect.Equal(t, "a short chat has a memory", w.exists(w.berthHome+"/repositories"), false)

	run := w.piped("three\n/compress\nfour\n/new\none\ntwo\nthree\n", "-c").want(0)
	expect.Contains(t, w.read(w.savedLocally("memories/USER.md")), "fact 1", "fact 2", "fact 3")
	expect.Contains(t, run.stderr, "saved: user, add: fact 3")
	expect.Lacks(t, run.stderr, "fact 4", "never")
	expect.Contains(t, lastRequest(model).System, "fact 2")
	expect.Equal(t, "traces in the conversation", strings.Count(userText(lastRequest(model)), lastChance), 1)
}

func TestOnlyOfferedToolsRun(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "")
	model := w.serve(doing("touch b"))
	for _, c := range []struct{ settings, flag, want string }{
		{"platform_toolsets: {cli: [file, browser, hermes-telegram]}", "", "read_file write_file patch search_files"},
		{"platform_toolsets: {cli: [file]}", "todo", "todo"},
		{"{platform_toolsets: {cli: [file, todo]}, agent: {disabled_toolsets: [file]}}", "", "todo"},
		{"agent: {disabled_toolsets: [terminal, web]}", "debugging", "read_file write_file patch search_files"},
	} {
		w.settings("%s", c.settings)
		arguments := []string{"chat", "--json", "-q", "the task"}
		if c.flag != "" {
			arguments = append(arguments, "-t", c.flag)
		}
		expect.Equal(t, "changes", w.berth(arguments...).want(0).info().changes(), "")
		expect.Equal(t, c.settings, strings.Join(lastRequest(model).Tools, " "), c.want)
		expect.Contains(t, toolResults(model)[0], `unknown tool "terminal"`)
	}
}
