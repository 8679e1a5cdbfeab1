package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session"
)

func doctorCommand(a *app) *cobra.Command {
	command := &cobra.Command{Use: "doctor", Short: "Check the set-up by trying it", Args: cobra.NoArgs}
	addSettingFlags(command)
	command.PreRunE = a.readSettingFlags
	command.RunE = func(command *cobra.Command, _ []string) error {
		a.Progress.Busy("checking")
		checks := session.Doctor(command.Context(), a.clientOptions(a.Progress.Notices))
		if slices.ContainsFunc(checks, func(c session.Check) bool { return c.Status == session.CheckFail }) {
			a.exit = exitFailed
		}
		return a.report(checks, view.Diagnosis(checks)...)
	}
	return command
}
