package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/session"
)

func (a *app) diffCommand() *cobra.Command {
	command := &cobra.Command{Use: "diff ID", Short: "Print what a session changed, as a git patch", Args: oneID}
	stat := command.Flags().Bool("stat", false, "only count the changed lines of each file")
	command.RunE = a.withClient("", func(ctx context.Context, client *session.Client, args []string) error {
		switch {
		case a.json:
			var text strings.Builder
			if err := client.Diff(ctx, args[0], &text, *stat); err != nil {
				return err
			}
			if !utf8.ValidString(text.String()) {
				return hint.Errorf("the patch is not UTF-8, so JSON cannot hold it exactly").Hint("leave out --json")
			}
			return a.out.printJSON(map[string]string{"diff": text.String()})
		case !a.out.watched():
			return client.Diff(ctx, args[0], a.out, *stat)
		}
		patch, w := io.Pipe()
		go func() { w.CloseWithError(client.Diff(ctx, args[0], w, *stat)) }()
		err := printPatch(a.out, patch)
		if err == nil && !a.out.written {
			a.err.printf("that session has changed nothing; `berth ls` lists the others\n")
		}
		return err
	})
	return command
}

// printPatch is for reading on a terminal: inert, and coloured.
func printPatch(s *screen, patch io.Reader) error {
	inHeader := false
	for lines := bufio.NewReader(patch); ; {
		line, err := lines.ReadString('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		inHeader = strings.HasPrefix(line, "diff ") || inHeader && !strings.HasPrefix(line, "@@")
		style := map[byte]string{'+': green, '-': red, '@': cyan}[line[0]]
		line = strings.TrimSuffix(inert(line), "\n")
		if inHeader {
			style = bold
		}
		if style != "" {
			line = s.style(style, line)
		}
		s.printf("%s\n", line)
	}
}
