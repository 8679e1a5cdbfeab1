package main

import (
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/claudehost"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/mcpserver"
)

// notForMCP are the flags of a start that need a model, or standard output.
var notForMCP = []string{"agent", "model", "provider", "max-turns", "verify", "attempts", "bg", "events", "fork"}

func mcpCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "mcp",
		Short: "Serve Berth's sandboxes to another agent",
		Long: `Serve Berth's sandboxes to another agent, as an MCP server on standard input and output.
The agent gets the terminal and file tools, under your policy, and can start, list, diff
and undo this repository's sessions. Merging and approving stay with you.`,
		Example: `  claude mcp add berth -- berth mcp
  codex mcp add berth -- berth mcp --backend docker`,
		Args: cobra.NoArgs,
	}
	flags := addStartFlags(command, notForMCP...)
	socket := command.Flags().String("socket", "", "")
	_ = command.Flags().MarkHidden("socket") // it has just been declared, and is for claude-host
	command.RunE = func(command *cobra.Command, _ []string) error {
		if command.Flags().Changed("socket") {
			return untilDone(command.Context(), func() error { return claudehost.Relay(*socket, os.Stdin, os.Stdout) })
		}
		if i := slices.IndexFunc(notForMCP, command.Flags().Changed); i >= 0 {
			return usage(hint.Errorf("--%s is not for `berth mcp`, where the other agent does the work", notForMCP[i]).
				Hint("leave it out"))
		}
		if a.detached {
			return a.serveMCP(command, flags)
		}
		if a.attended() {
			a.Err.Printf("waiting for an MCP client on standard input; `berth mcp --help` shows how to register this in one\n")
		}
		return a.relay(command.Context())
	}
	return command
}

func (a *app) serveMCP(command *cobra.Command, flags *startFlags) error {
	client, err := a.open(command, flags, a.Progress.Notices)
	if err != nil {
		return err
	}
	defer client.Close()
	server := mcpserver.Server{Client: client, Start: flags.start, Version: version(), Closed: a.printSummary}
	return server.Serve(command.Context(), os.Stdin, os.Stdout)
}
