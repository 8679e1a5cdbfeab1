package acpserver

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/coder/acp-go-sdk"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/session"
)

// settingsFor returns the settings that add the editor's MCP servers beside the user's own.
// Settings of one name are merged, so a server whose name is taken gets another, and with it none of the user's secrets.
func settingsFor(servers []acp.McpServer, options session.Options) (set []string, err error) {
	if len(servers) == 0 {
		return nil, nil
	}
	own, err := config.Load(config.Options{File: options.ConfigFile, Set: options.Set, Dir: options.Dir})
	if err != nil {
		return nil, &session.UsageError{Err: err}
	}
	taken := map[string]bool{"": true}
	for name := range own.MCPServers {
		taken[name] = true
	}
	for _, server := range servers {
		if server.Stdio == nil { // Berth has offered no other kind
			continue
		}
		name := regexp.MustCompile(`[^\w-]`).ReplaceAllString(server.Stdio.Name, "_")
		for taken[name] {
			name = "editor_" + name
		}
		taken[name] = true
		prefix := "mcp_servers." + name + "."
		arguments, _ := json.Marshal(append([]string{}, server.Stdio.Args...)) // strings always encode
		set = append(set, prefix+"command="+literal(server.Stdio.Command), prefix+"args="+literal(string(arguments)))
		for _, variable := range server.Stdio.Env {
			set = append(set, prefix+"env."+strings.ReplaceAll(variable.Name, "=", "_")+"="+literal(variable.Value))
		}
	}
	return set, nil
}

// literal keeps the settings from replacing ${NAME} with one of the user's keys. They have no escape, so each such $ becomes an unset variable's fallback.
func literal(text string) string { return strings.ReplaceAll(text, "${", "${BERTH_NEVER_SET:-$}{") }
