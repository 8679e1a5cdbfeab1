package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/ui/display"
	"github.com/berth/berth/session"
)

func pipelineCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "pipeline FILE",
		Short: "Run a pipeline of tasks and commands",
		Long: `Run a pipeline of tasks and commands, each in a sandbox of its own, and get one branch back.
The whole file is checked first. With -r, steps that have finished are not done again,
and FILE and the inputs may be left out.`,
		Example: `  berth pipeline examples/fix-and-review.yaml --input problem="Parse drops the last field" --input check="go test ./..."
  berth pipeline -r last`,
		Args: cobra.MaximumNArgs(1),
	}
	pairs := command.Flags().StringArray("input", nil, "give one of the file's inputs, as `NAME=VALUE` (repeatable)")
	flags := addStartFlags(command)
	flags.addDetachFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		inputs := map[string]string{}
		for _, pair := range *pairs {
			name, value, ok := strings.Cut(pair, "=")
			if !ok {
				return usage(hint.Errorf("--input %q has no value", display.OneLine(pair, 40)).Hint("write it as NAME=VALUE"))
			}
			inputs[name] = value
		}
		if len(args) == 1 && args[0] == "" {
			return usage(hint.Errorf("the name of the pipeline's file is empty").Hint("berth pipeline FILE"))
		}
		return a.run(command, flags, "", func(client *session.Client) (session.Info, error) {
			return client.Pipeline(command.Context(), strings.Join(args, ""), inputs, flags.start)
		})
	}
	return command
}
