package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session"
)

func initCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "init", Short: "Write a .berth.yaml with comments and a detected check", Args: cobra.NoArgs,
		RunE: a.withClient("", func(ctx context.Context, client *session.Client, _ []string) error {
			template, err := client.Init(ctx)
			if err != nil {
				return err
			}
			if len(template.Verify) == 0 {
				return a.report(template, view.Rowf("wrote %s; no test command was found, so set verify there", template.Path))
			}
			return a.report(template, view.Rowf("wrote %s, which checks work with: %s", template.Path, strings.Join(template.Verify, "; ")))
		}),
	}
}

func prepareCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "prepare",
		Short: "Install the repository's dependencies now, for later sessions",
		Long: `Install the repository's dependencies now, as the first session would.
Each later sandbox starts with a private copy. A preparation that has failed is tried again.`,
		Args: cobra.NoArgs,
	}
	var start session.Start
	flags := command.Flags()
	rebuild := flags.Bool("rebuild", false, "install anew, even if nothing has changed")
	flags.StringArrayVar(&start.Prepare, "prepare", nil, "install with `CMD`, in place of .berth.yaml's prepare")
	flags.StringVar(&start.From, "from", "", "prepare the commit `REF`, in place of HEAD")
	flags.BoolVar(&start.Dirty, "dirty", false, "prepare with the checkout's uncommitted changes")
	addSettingFlags(command)
	for _, name := range []string{"model", "provider", "max-turns"} {
		_ = flags.MarkHidden(name) // it has just been declared
	}
	command.PreRunE = a.readSettingFlags
	command.RunE = a.withClient("preparing", func(ctx context.Context, client *session.Client, _ []string) error {
		start.Attended = a.attended()
		prepared, err := client.Prepare(ctx, start, *rebuild)
		if err != nil {
			return err
		}
		return a.report(prepared, describePrepared(prepared))
	})
	return command
}

func describePrepared(prepared session.Prepared) view.Row {
	switch {
	case len(prepared.Commands) == 0:
		return view.Rowf("nothing to prepare; `berth init` writes a .berth.yaml, where prepare takes a command")
	case !prepared.Kept:
		return view.Rowf("nothing can be kept of these files on %s, so each sandbox prepares anew", prepared.Backend)
	case !prepared.Built:
		return view.Rowf("the environment is prepared already; --rebuild installs anew")
	}
	return view.Rowf("the environment is prepared")
}
