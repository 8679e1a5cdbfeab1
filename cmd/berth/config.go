package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/internal/ui/view"
)

func configCommand(a *app) *cobra.Command {
	set := &cobra.Command{
		Use: "set KEY VALUE", Short: "Check a value and save it; a secret goes to .env",
		Example: `  berth config set model.default anthropic/claude-sonnet-4.5
  berth config set OPENROUTER_API_KEY sk-or-...`,
		RunE: func(_ *cobra.Command, args []string) error {
			file, err := config.Set(a.configOptions(), args[0], args[1])
			return a.reportFile(file, err, "saved "+args[0]+" in ")
		},
	}
	// Flags may follow the value, which may itself begin with a dash, as -1 does.
	set.Flags().SetInterspersed(false)
	set.Args = func(command *cobra.Command, args []string) error {
		if len(args) > 1 && strings.HasPrefix(args[1], "--") {
			return fmt.Errorf("%s needs a value before %s", args[0], args[1])
		}
		if len(args) > 2 {
			if err := command.Flags().Parse(args[2:]); err != nil {
				return err
			}
			args = append(args[:2:2], command.Flags().Args()...)
		}
		return cobra.ExactArgs(2)(command, args)
	}
	unset := &cobra.Command{
		Use: "unset KEY", Short: "Remove a key from Berth's own settings", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			file, err := config.Unset(a.configOptions(), args[0])
			return a.reportFile(file, err, args[0]+" is no longer set in ")
		},
	}
	path := &cobra.Command{
		Use: "path", Short: "Print the file that set writes", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			file, err := config.Path(a.configOptions())
			return a.reportFile(file, err, "")
		},
	}
	return group("config", "Read and change settings", configGetCommand(a), set, unset, path)
}

func (a *app) configOptions() config.Options {
	return config.Options{File: a.configFile, Set: a.set, Dir: a.dir}
}

func (a *app) reportFile(file string, err error, words string) error {
	if err != nil {
		return usage(err)
	}
	return a.report(map[string]string{"file": file}, view.Rowf("%s", display.Inert(words+file)))
}

func configGetCommand(a *app) *cobra.Command {
	command := &cobra.Command{Use: "get KEY", Short: "Print the value in force", Args: cobra.ExactArgs(1)}
	origin := command.Flags().Bool("origin", false, "add where it came from")
	command.RunE = func(_ *cobra.Command, args []string) error {
		cfg, err := config.Load(a.configOptions())
		if err != nil {
			return usage(err)
		}
		for _, warning := range cfg.Warnings {
			a.Progress.Note(warning)
		}
		value, err := cfg.Get(args[0])
		if err != nil {
			return usage(err)
		}
		data, text := value.Data, value.Text
		if *origin {
			data, text = map[string]any{"value": value.Data, "origin": value.Origin}, fmt.Sprintf("%s\t%s", value.Text, value.Origin)
		}
		if a.Out.Watched() {
			text = display.Inert(text)
		}
		return a.report(data, view.Rowf("%s", text))
	}
	return command
}
