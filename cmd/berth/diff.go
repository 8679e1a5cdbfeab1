package main

import (
	"context"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session"
)

func diffCommand(a *app) *cobra.Command {
	command := &cobra.Command{Use: "diff ID", Short: "Print what a session changed, as a git patch", Args: oneID}
	stat := command.Flags().Bool("stat", false, "only count the changed lines of each file")
	checkpoint := command.Flags().Int("checkpoint", 0, "only what checkpoint `N` changed; \"berth show\" lists them")
	command.RunE = a.withClient("", func(ctx context.Context, client *session.Client, args []string) error {
		write := func(out io.Writer) error { return client.Diff(ctx, args[0], out, *stat) }
		unchanged := "that session has changed nothing; `berth ls` lists the others"
		if command.Flags().Changed("checkpoint") {
			write = func(out io.Writer) error { return client.DiffCheckpoint(ctx, args[0], *checkpoint, out, *stat) }
			unchanged = "that checkpoint has changed nothing"
		}
		switch {
		case a.json:
			var text strings.Builder
			if err := write(&text); err != nil {
				return err
			}
			if !utf8.ValidString(text.String()) {
				return hint.Errorf("the patch is not UTF-8, so JSON cannot hold it exactly").Hint("leave out --json")
			}
			return a.Out.PrintJSON(map[string]string{"diff": text.String()})
		case !a.Out.Watched():
			return write(a.Out)
		}
		patch, w := io.Pipe()
		go func() { w.CloseWithError(write(w)) }()
		lines, err := view.WholePatch(patch, a.Out.Print)
		if err == nil && lines == 0 {
			a.Err.Printf("%s\n", unchanged)
		}
		return err
	})
	return command
}
