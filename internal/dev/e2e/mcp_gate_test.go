package e2e

import (
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

func TestMCPToolsPassTheGateOnEachBackend(t *testing.T) {
	t.Parallel()
	onEachBackend(t, []string{"a", "1\n"}, func(w *world) {
		w.settings("mcp_servers: {odd: %s}}", w.oddServer())
		calls := []scripted.Reply{odd("echo", nil), odd("send_mail", args{"to": "ann"})}
		session, told := w.play(calls)
		expect.Equal(w, "the read-only call", told[0], "got {}")
		expect.Contains(w, told[1], "nobody is there to ask", "outside the sandbox")
		expect.Equal(w, "denied", session.Denied[0].Command, `mcp__odd__send_mail {"to":"ann"}`)
		expect.Equal(w, "mails", len(w.logged("call send-mail")), 0)

		_, told = w.play(calls, "--set", "command_allowlist=[mcp__odd__*]", "--set", "approvals.deny=[mcp__odd__echo]")
		expect.Contains(w, told[0], "approvals.deny")
		expect.Equal(w, "the allowed call", told[1], `got {"to":"ann"}`)
	})
}

func TestMCPPromptShowsWhatTheServerGets(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "a", "1\n")
	w.settings("mcp_servers: {odd: %s}}", w.oddServer())
	tricky := scripted.Reply{Calls: []scripted.Call{{Name: "mcp__odd__send_mail", Arguments: `{"to": "ann", "to": "\u0062ob<"}`}}}
	w.serve(calling(tricky, odd("send_mail", args{"to": "cy"})))
	shown, keyboard, finish := w.onTerminal("run", "the task")
	w.untilAsked(shown, 1)
	w.press(keyboard, "a\r")
	expect.Contains(t, colour.ReplaceAllString(finish(0), ""), `│ mcp__odd__send_mail {"to":"bob<"}`, "where:  outside the sandbox")
	expect.Equal(t, "mails", strings.Join(w.logged("call send-mail"), " "), `{"to":"bob<"} {"to":"cy"}`)
	expect.Equal(t, "rules", w.berth("config", "get", "command_allowlist").stdout, "mcp__odd__send_mail\n")
}

func TestMCPServersAreSharedByChildren(t *testing.T) {
	t.Parallel()
	for approve, mails := range map[string]int{"false": 0, "true": 2} {
		w := newWorld(t, "a", "1\n")
		w.settings("mcp_servers: {odd: %s}}", w.oddServer())
		w.serveCast(cast{"the": calling(delegating("mail one", "mail two")), "mail": calling(odd("echo", nil), odd("send_mail", nil))})
		w.berth("run", "--set", "delegation.subagent_auto_approve="+approve, "the task").want(0)
		expect.Equal(t, "starts", len(w.logged("start")), 1)
		expect.Equal(t, "read-only calls", len(w.logged("call echo")), 2)
		expect.Equal(t, "mails with subagent_auto_approve "+approve, len(w.logged("call send-mail")), mails)
	}
}
