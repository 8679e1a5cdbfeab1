package tools

// External is a tool of an MCP server.
type External struct{}

func externalTools(Options) []tool { return nil }
