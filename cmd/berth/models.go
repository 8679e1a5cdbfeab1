package main

import (
	"bufio"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/internal/ui/setup"
	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session/providers"
)

func modelsCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "models [TEXT]", Short: "List the models that your keys and local servers can use", Args: cobra.MaximumNArgs(1),
		Example: `  berth models
  berth models opus              # those with opus in their name
  berth models --provider zai    # also without a key`,
	}
	name := command.Flags().String("provider", "", "only those of the provider `NAME`")
	all := command.Flags().Bool("all", false, "also those of the providers for which you have no key")
	command.RunE = func(command *cobra.Command, args []string) error {
		a.Progress.Busy("asking for models")
		settings, err := config.Load(a.configOptions())
		if err != nil {
			return usage(err)
		}
		found, err := providers.List(command.Context(), settings, *name)
		if err != nil {
			return usage(err)
		}
		found = slices.DeleteFunc(found, func(p providers.Provider) bool { return !p.Ready && !p.Current && !*all && *name == "" })
		text := strings.ToLower(strings.Join(args, ""))
		for i, p := range found {
			if p.Error != "" && (p.Ready || !*all) {
				a.Progress.Note(p.Name + ": " + p.Error)
			}
			if !p.Ready && !*all && *name == "" {
				p.Models = p.Models[:0]
			}
			found[i].Models = slices.DeleteFunc(p.Models, func(m providers.Model) bool { return !strings.Contains(strings.ToLower(m.Name), text) })
		}
		rows := view.ModelTable(found)
		if len(found) == 0 {
			a.Progress.Note("there is no key and no local server; `berth setup` sets a model up, and --all lists the catalogue")
		} else if len(rows) == 0 && text != "" {
			a.Progress.Note("no model has that in its name")
		}
		return a.report(found, rows...)
	}
	return command
}

func setupCommand(a *app) *cobra.Command {
	command := &cobra.Command{Use: "setup", Short: "Choose a provider and a model, try them, and save them", Args: cobra.NoArgs}
	var wizard setup.Wizard
	command.Flags().StringVar(&wizard.Provider, "provider", "", "use the provider `NAME`, or the server at that address")
	command.Flags().StringVarP(&wizard.Model, "model", "m", "", "use the model `NAME`")
	command.RunE = func(command *cobra.Command, _ []string) error {
		wizard.Options = a.configOptions()
		wizard.Show = a.Progress.Show
		wizard.Busy = a.Progress.Busy
		wizard.Ask = a.Ask
		if !a.Attended() {
			wizard.Ask = a.askFrom(bufio.NewScanner(os.Stdin))
		}
		choice, err := wizard.Run(command.Context())
		if errors.As(err, new(*model.Error)) || errors.Is(err, context.Canceled) {
			return err
		}
		if err != nil {
			return usage(err)
		}
		file, backup, err := choice.Save(wizard.Options)
		if err != nil {
			return err
		}
		if backup != "" {
			a.Progress.Note("what the settings said of the former model is kept in " + backup)
		}
		return a.report(map[string]string{"provider": choice.Provider, "model": choice.Model, "file": file},
			view.Rowf("%s", display.Inert(choice.Model+" at "+choice.Provider+" answers, and is saved in "+file)),
			view.Rowf(`Next, in a repository: berth run "TASK", or berth alone for a chat. berth doctor checks the sandbox too.`))
	}
	return command
}

// askFrom returns a way to ask questions that takes each answer from a line of a script's input.
func (a *app) askFrom(lines *bufio.Scanner) func(context.Context, string, bool) (string, error) {
	return func(ctx context.Context, question string, _ bool) (string, error) {
		a.Progress.Show(view.Rowf("%s", display.Inert(question)))
		err := untilDone(ctx, func() error {
			if lines.Scan() {
				return nil
			}
			return hint.Errorf("the input has no answer to that question").Hint("run it in a terminal, or give --provider and --model")
		})
		if err != nil {
			return "", err
		}
		return lines.Text(), nil
	}
}
