package main

import (
	"os"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/berth/berth/session"
)

// hostCommand is what --detach starts on an SSH host. It serves the user's machine, and with --detached runs one job.
func hostCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "host ROOT HOME GUEST VERSION", Hidden: true, Args: cobra.ExactArgs(4),
		RunE: func(command *cobra.Command, args []string) error {
			host := session.Host{Root: args[0], Name: args[1], Guest: args[2], GuestVersion: args[3]}
			if a.detached {
				outliveReaders()
				host.Work(command.Context(), os.Stdin, os.Stdout)
				return nil
			}
			self, err := os.Executable()
			if err != nil {
				return err
			}
			return untilDone(command.Context(), func() error {
				return host.Serve(os.Stdin, os.Stdout, func() *exec.Cmd { return exec.Command(self, append([]string{"host", "--detached"}, args...)...) })
			})
		},
	}
}
