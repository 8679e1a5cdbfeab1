package policy

import (
	"strings"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

func TestToolsOfServersAreJudgedAlikeEverywhere(t *testing.T) {
	call := func(readOnly bool) Request {
		return Request{Tool: "mcp__my_db__drop_table", External: &External{Alias: "mcp__my-db__drop-table", Arguments: `{"name":"Users"}`, ReadOnly: readOnly}}
	}
	list := func(rule string) []string { return []string{rule} }
	for _, c := range []struct {
		what             string
		rules            Rules
		writing, reading string
	}{
		{"no rules", Rules{}, "ask", "allow"},
		{"manual", Rules{Mode: "manual"}, "ask", "allow"},
		{"off", Rules{Mode: "off"}, "allow", "allow"},
		{"allowed by name", Rules{Allow: list("mcp__my_db__drop_table")}, "allow", "allow"},
		{"allowed by glob", Rules{Allow: list("mcp__my_db__*")}, "allow", "allow"},
		{"allowed as the server spells it", Rules{Allow: list("mcp__my-db__drop-table")}, "allow", "allow"},
		{"another tool is allowed", Rules{Allow: list("mcp__my_db__drop")}, "ask", "allow"},
		{"all commands are allowed", Rules{Allow: list("*")}, "ask", "allow"},
		{"arguments allow nothing", Rules{Allow: list("mcp__*Users*")}, "ask", "allow"},
		{"denied", Rules{Mode: "off", Deny: list("MCP__my_db__drop_table"), Allow: list("mcp__*")}, "deny", "deny"},
		{"denied as the server spells it", Rules{Deny: list("mcp__my-db__drop-*")}, "deny", "deny"},
		{"denied by a part of its name", Rules{Deny: list("*drop*")}, "deny", "deny"},
		{"denied by an argument", Rules{Deny: list(`mcp__my_db__* *"users"*`)}, "deny", "deny"},
		{"a command's rule sees no arguments", Rules{Deny: list("*users*")}, "ask", "allow"},
		{"asked about", Rules{Ask: list("mcp__*"), Allow: list("mcp__*")}, "ask", "ask"},
	} {
		everywhere := func(verdict string) string { return strings.Join([]string{verdict, verdict, verdict}, " ") }
		expect.Equal(t, c.what, verdicts(c.rules, call(false)), everywhere(c.writing))
		expect.Equal(t, c.what+", read-only", verdicts(c.rules, call(true)), everywhere(c.reading))
	}
	expect.Equal(t, "what is shown", call(false).String(), `mcp__my_db__drop_table {"name":"Users"}`)
	expect.Equal(t, "the rule for always", strings.Join(Rules{}.Narrow(call(false), confined), ","), "mcp__my_db__drop_table")
	expect.Equal(t, "a command that looks like a tool", verdicts(Rules{Allow: list("mcp__*")}, shell("mcp__x/../git push")), "ask ask allow")
}
