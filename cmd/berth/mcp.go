package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/mcpserver"
)

// notForMCP are the flags of a start that need a model, or standard output.
var notForMCP = []string{"model", "provider", "max-turns", "verify", "attempts", "bg", "events", "fork"}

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
	command.RunE = func(command *cobra.Command, _ []string) error {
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
		return a.relayMCP(command.Context())
	}
	return command
}

// relayMCP passes its input on to a second process, which does the serving. Many
// clients end a server with SIGKILL; that one then only sees its input end, and saves the work.
func (a *app) relayMCP(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, slices.Insert(slices.Clone(os.Args[1:]), 0, "--detached")...)
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	input, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return fmt.Errorf("cannot start the server: %w", err)
	}
	go func() {
		defer input.Close()
		_, _ = io.Copy(input, os.Stdin) // either end may go away
	}()
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Signal(syscall.SIGTERM) })() // it may have ended
	if err = cmd.Wait(); cmd.ProcessState.ExitCode() < 0 {
		return hint.Errorf("the server has ended: %w", err).
			Hint("finished calls are safe, and `berth diff last` puts them on the branch")
	}
	a.exit = cmd.ProcessState.ExitCode()
	return nil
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
