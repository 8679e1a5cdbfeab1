package main

import (
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/acpserver"
	"github.com/berth/berth/internal/hint"
)

// notForACP are the flags of a start that choose a session, or need standard output.
var notForACP = []string{"resume", "continue", "fork", "attempts", "bg", "events"}

func acpCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "acp", Short: "Serve Berth to an editor", Args: cobra.NoArgs,
		Long: `Serve Berth to an editor such as Zed, over the Agent Client Protocol on standard input and output.
Each thread is a chat in a sandbox. Your checkout stays as it is until you type /merge.
The flags hold for every thread.`,
	}
	flags := addStartFlags(command, notForACP...)
	command.RunE = func(command *cobra.Command, _ []string) error {
		if i := slices.IndexFunc(notForACP, command.Flags().Changed); i >= 0 {
			return usage(hint.Errorf("--%s is not for `berth acp`, where the editor opens the sessions", notForACP[i]).Hint("leave it out"))
		}
		if !a.detached {
			if a.attended() {
				a.Err.Printf("waiting for an editor on standard input; docs/editors.md shows how to add this to one\n")
			}
			return a.relay(command.Context())
		}
		if err := a.readStartFlags(command, flags); err != nil {
			return err
		}
		return acpserver.Serve(command.Context(), os.Stdin, os.Stdout, acpserver.Options{Session: a.sessionOptions(), Start: flags.start, Version: version()})
	}
	return command
}
