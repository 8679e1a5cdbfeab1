package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/session"
)

// report prints a value as JSON if that was asked for, and else calls plain.
func (a *app) report(value any, plain func(*screen)) error {
	a.progress.stop()
	if a.json {
		return a.out.printJSON(value)
	}
	plain(a.out)
	return a.out.failure
}

func (a *app) lsCommand() *cobra.Command {
	const shownByDefault = 50
	command := &cobra.Command{Use: "ls", Short: "List sessions, newest first", Args: cobra.NoArgs}
	all := command.Flags().Bool("all", false, "those of every repository")
	limit := command.Flags().IntP("limit", "n", 0, fmt.Sprintf("list at most `N`, or with 0 all (default %d, and all with --json)", shownByDefault))
	command.RunE = a.withClient("", func(ctx context.Context, client *session.Client, _ []string) error {
		capped := !a.json && !command.Flags().Changed("limit")
		if capped {
			*limit = shownByDefault
		}
		infos, err := client.List(ctx, *all, *limit)
		if err != nil {
			return err
		}
		return a.report(infos, func(s *screen) {
			if len(infos) == 0 {
				a.err.printf("no sessions here yet; `berth run TASK` starts one\n")
				return
			}
			printTable(s, infos, *all)
			if capped && len(infos) == shownByDefault {
				a.err.printf("these are the newest %d; `berth ls -n 0` lists all\n", shownByDefault)
			}
		})
	})
	return command
}

func printTable(s *screen, infos []session.Info, withCheckout bool) {
	table := tabwriter.NewWriter(s, 0, 0, 2, ' ', 0)
	row := func(checkout string, cells ...string) {
		if withCheckout {
			cells = append(cells[:1:1], append([]string{checkout}, cells[1:]...)...)
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	row("CHECKOUT", "SESSION", "STATE", "FILES", "AGE", "TASK")
	add := func(indent string, info session.Info) {
		files := fmt.Sprint(len(info.ChangedFiles))
		if info.StopReason == nil { // they are counted when a turn ends
			files = "-"
		}
		row(oneLine(info.Checkout, 60), indent+info.Session, state(info), files, age(info.Created), oneLine(info.Title, max(20, s.columns()-56)))
	}
	for _, info := range infos {
		add("", info)
		for _, child := range unmerged(info) {
			add("  ", child)
		}
	}
	_ = table.Flush()
}

func state(info session.Info) string {
	if info.State == session.Finished && *info.StopReason != agent.Completed {
		return fmt.Sprintf("%s (%s)", info.State, *info.StopReason)
	}
	return string(info.State)
}

func age(t time.Time) string {
	switch d := time.Since(t); {
	case d < time.Minute:
		return fmt.Sprintf("%ds", int(d.Seconds()))
	case d < time.Hour:
		return fmt.Sprintf("%dm", int(d.Minutes()))
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", int(d.Hours()))
	default:
		return fmt.Sprintf("%dd", int(d.Hours()/24))
	}
}

func (a *app) showCommand() *cobra.Command {
	return &cobra.Command{
		Use: "show ID", Short: "Show a session, its checkpoints and its children", Args: oneID,
		RunE: a.withClient("", func(ctx context.Context, client *session.Client, args []string) error {
			info, err := client.Show(ctx, args[0])
			if err != nil {
				return err
			}
			return a.report(info, func(s *screen) { printSession(s, info) })
		}),
	}
}

func printSession(s *screen, info session.Info) {
	field := func(name string, value *string) {
		if value != nil && *value != "" {
			s.printf("%s %s\n", s.style(dim, fmt.Sprintf("%-9s", name)), inert(*value))
		}
	}
	field("session", &info.Session)
	field("task", &info.Title)
	field("state", new(state(info)))
	field("parent", &info.Parent)
	field("pipeline", &info.Pipeline)
	field("detail", info.StopDetail)
	field("started", new(info.Created.Local().Format(time.DateTime)))
	field("checkout", &info.Checkout)
	field("sandbox", new(fmt.Sprintf("%s, %s, network %s", info.Backend, confinement(info.Confined), info.Network)))
	if info.Model != "" {
		field("model", new(fmt.Sprintf("%s, %s, %s", info.Model, plural(info.Turns, "turn"), tokens(info))))
	}
	field("branch", info.Branch)
	field("worktree", info.Worktree)
	field("commits", new(fmt.Sprintf("%.12s..%.12s", info.Base, cmp.Or(info.Head, info.Base))))
	s.printf("\n")
	printChanges(s, info)
	printCheck(s, info)
	printSaved(s, info)
	printDenied(s, info)
	printNotices(s, info)
	printChildren(s, info)
	if len(info.Checkpoints) > 0 {
		s.printf("\n%s\n", s.style(dim, "checkpoints"))
	}
	for _, checkpoint := range info.Checkpoints {
		s.printf(" %s\n", checkpointText(checkpoint))
	}
	if info.Answer != "" {
		s.printf("\n%s\n", strings.TrimRight(inert(info.Answer), "\n"))
	}
}

func (a *app) logCommand() *cobra.Command {
	command := &cobra.Command{Use: "log ID", Short: "Print a session's events", Args: oneID}
	follow := command.Flags().BoolP("follow", "f", false, "go on until the session has ended")
	command.RunE = a.withClient("", func(ctx context.Context, client *session.Client, args []string) error {
		return client.Log(ctx, args[0], *follow, func(record agent.Record) error {
			return a.report(record, func(s *screen) { s.printf("%s", logLines(s, record)) })
		})
	})
	return command
}
