package main

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/ui/terminal"
	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/session"
)

const (
	shownByDefault = 50
	watchInterval  = time.Second
)

// A listing says which sessions `berth ls` shows.
type listing struct {
	all      bool
	limit    int
	statuses []string
	// capped says that the limit is the default one.
	capped bool
}

func lsCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "ls", Short: "List sessions, newest first", Args: cobra.NoArgs,
		Example: `  berth ls --status ready,conflict
  berth ls --watch`,
	}
	var l listing
	flags := command.Flags()
	flags.BoolVar(&l.all, "all", false, "those of every repository")
	flags.IntVarP(&l.limit, "limit", "n", 0, fmt.Sprintf("list at most `N`, or with 0 all (default %d, and all with --json)", shownByDefault))
	flags.StringSliceVar(&l.statuses, "status", nil, "only those with the status `S`: "+strings.Join(statusNames(), ", ")+" (repeatable)")
	watch := flags.Bool("watch", false, "keep the list up to date, until Ctrl-C")
	_ = command.RegisterFlagCompletionFunc("status", cobra.FixedCompletions(statusNames(), cobra.ShellCompDirectiveNoFileComp)) // it has just been declared
	command.RunE = a.withClient("", func(ctx context.Context, client *session.Client, _ []string) error {
		if err := l.checkStatuses(flags.Changed("status")); err != nil {
			return err
		}
		l.capped = !a.json && !flags.Changed("limit")
		if l.capped {
			l.limit = shownByDefault
		}
		if *watch {
			return a.watchSessions(ctx, client, l)
		}
		infos, err := l.read(ctx, client)
		if err != nil {
			return err
		}
		err = a.report(infos, view.SessionTable(infos, l.all, a.Out.Columns())...)
		if len(infos) == 0 && !a.json {
			a.Err.Print(l.none())
		}
		if l.capped && len(infos) == shownByDefault {
			a.Err.Printf("these are the newest %d; `berth ls -n 0` lists all\n", shownByDefault)
		}
		return err
	})
	return command
}

func statusNames() (names []string) {
	for _, status := range session.WorkStatuses() {
		names = append(names, string(status))
	}
	return names
}

func (l listing) checkStatuses(given bool) error {
	if given && len(l.statuses) == 0 { // an unset variable in a script must not mean every session
		return usage(hint.Errorf("--status is empty").Hint("give it a value, or leave it out"))
	}
	for _, name := range l.statuses {
		if !slices.Contains(statusNames(), name) {
			return usage(hint.Errorf("there is no status %q", name).Hint("give one of %s", strings.Join(statusNames(), ", ")))
		}
	}
	return nil
}

// read returns the sessions. The limit counts those that have one of the statuses.
func (l listing) read(ctx context.Context, client *session.Client) ([]session.Info, error) {
	if len(l.statuses) == 0 {
		return client.List(ctx, l.all, l.limit)
	}
	infos, err := client.List(ctx, l.all, 0)
	infos = slices.DeleteFunc(infos, func(info session.Info) bool { return !slices.Contains(l.statuses, string(info.Status)) })
	if l.limit > 0 {
		infos = infos[:min(len(infos), l.limit)]
	}
	return infos, err
}

// none stands for an empty list.
func (l listing) none() view.Row {
	if len(l.statuses) > 0 {
		return view.Rowf("no session has the status %s", strings.Join(l.statuses, " or "))
	}
	return view.Rowf("no sessions here yet; `berth run TASK` starts one")
}

// watchSessions redraws the list on a terminal. Anywhere else, and as JSON, it prints the list again whenever a session has changed.
func (a *app) watchSessions(ctx context.Context, client *session.Client, l listing) error {
	board, ticks := terminal.NewBoard(a.Out), time.Tick(watchInterval)
	redraws := a.Out.CanRedraw() && !a.json
	var printed []session.Info
	for {
		infos, err := l.read(ctx, client)
		// Of the sessions of --each, the oldest work first, so the newest alone would show no progress.
		if err == nil && l.capped && l.limit > 0 && slices.ContainsFunc(infos, session.Info.IsQueued) {
			l.limit = 0
			continue
		}
		rows := view.SessionTable(infos, l.all, a.Out.Columns())
		if len(infos) == 0 {
			rows = view.Rows{l.none()}
		} else if redraws {
			rows = view.SessionBoard(infos, l.all, a.Out.Columns())
		}
		switch {
		case errors.Is(ctx.Err(), context.Canceled):
			a.exit = exitInterrupted
			return nil
		case err != nil:
		case redraws:
			board.Show(rows...)
			err = a.Out.Failure()
		case !reflect.DeepEqual(infos, printed):
			printed = infos
			err = a.report(infos, append(rows, view.Row{})...)
		}
		if err != nil {
			return err
		}
		select {
		case <-ctx.Done():
		case <-ticks:
		}
	}
}
