package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth/berth/session"
)

func (a *app) doctorCommand() *cobra.Command {
	command := &cobra.Command{Use: "doctor", Short: "Check the set-up by trying it", Args: cobra.NoArgs}
	addSettingFlags(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		if err := a.readSettingFlags(command); err != nil {
			return err
		}
		a.progress.busy("checking")
		checks := session.Doctor(command.Context(), a.options(a.progress.notices))
		if slices.ContainsFunc(checks, func(c session.Check) bool { return c.Status == "fail" }) {
			a.exit = exitFailed
		}
		return a.report(checks, func(s *screen) {
			styles := map[session.CheckStatus]string{"ok": green, "warn": yellow, "fail": red}
			for _, c := range checks {
				detail := strings.ReplaceAll(inert(c.Detail), "\n", "\n"+strings.Repeat(" ", 17))
				s.printf("%s %-11s %s\n", s.style(styles[c.Status], fmt.Sprintf("%-4s", c.Status)), c.Name, detail)
			}
		})
	}
	return command
}
