package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/session"
)

func (a *app) mergeCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "merge ID", Short: "Bring a session's work into the current branch", Args: oneID,
		Long: `Bring a session's work into the current branch, by a fast-forward where possible.
Where the branch lacks the commit that the session began on, only the session's
own commits are replayed. The commits are signed if you sign yours. No hooks run.
On a conflict nothing is changed, and the exit code is 5.`,
	}
	squash := command.Flags().Bool("squash", false, "make one commit of it all")
	// No spinner, since signing may ask for a passphrase.
	command.RunE = a.withClient("", func(ctx context.Context, client *session.Client, args []string) error {
		landed, err := client.Merge(ctx, args[0], *squash)
		return a.reportLanded(landed, err, "merged", "`berth prune` removes the branches and sandboxes of merged sessions")
	})
	return command
}

func (a *app) applyCommand() *cobra.Command {
	return &cobra.Command{
		Use: "apply ID", Short: "Bring a session's work into your files, uncommitted", Args: oneID,
		RunE: a.withClient("applying", func(ctx context.Context, client *session.Client, args []string) error {
			landed, err := client.Apply(ctx, args[0])
			return a.reportLanded(landed, err, "applied", "nothing is staged or committed")
		}),
	}
}

func (a *app) reportLanded(landed session.Landed, err error, verb, remark string) error {
	if err != nil {
		return err
	}
	a.progress.lines(a.err.capture(func(s *screen) { warnOfFailedCheck(s, landed.Info) }))
	return a.report(landed, func(s *screen) { printLanded(s, landed, verb, remark) })
}

func warnOfFailedCheck(s *screen, info session.Info) {
	if checkWord(info) == "failed" && len(info.ChangedFiles) > 0 {
		s.printf("%s the work of %s has failed its check; `berth log %[2]s` shows how\n", s.style(red, "warning:"), info.Session)
	}
}

// printLanded lists every file that has changed, however many there are.
func printLanded(s *screen, landed session.Landed, verb, remark string) {
	switch {
	case landed.Changed:
		s.printf("%s %s\n", verb, s.style(bold, landed.Session))
		if len(landed.ChangedFiles) > 0 { // none for commits that cancel each other out
			printFiles(s, landed.ChangedFiles)
			printTotal(s, landed.Info, "")
		}
		printBeganWith(s, "it has also committed the uncommitted changes that the session began with:", landed.BeganWith)
		printCommits(s, "these commits of the branch's upstream have come along:", landed.Upstream)
		printCommits(s, "the session began on these commits, which have not come along:", landed.LeftBehind)
		printReviewFlags(s, landed.Info)
		printLeftOut(s, landed.Info)
		s.printf("%s\n", s.style(dim, remark))
	case landed.Empty:
		s.printf("%s changed nothing, so there is nothing to bring in\n", landed.Session)
		printLeftOut(s, landed.Info)
	default:
		s.printf("your checkout already has the work of %s\n", landed.Session)
		printLeftOut(s, landed.Info)
	}
}

// printCommits shows the newest of them.
func printCommits(s *screen, heading string, commits []session.Commit) {
	if len(commits) == 0 {
		return
	}
	s.printf(" %s\n", heading)
	older := max(0, len(commits)-mostFilesShown)
	if older > 0 {
		s.printf("   %s, and then\n", plural(older, "older commit"))
	}
	for _, commit := range commits[older:] {
		s.printf("   %.8s %s\n", commit.ID, oneLine(commit.Subject, s.columns()-12))
	}
}

func (a *app) undoCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "undo ID", Short: "Put a session's files back before its last change", Args: oneID,
		Long: `Put a session's files back before its last change, or at a checkpoint that
"berth show" lists. An undo is itself a checkpoint, so a second one takes it back.`,
	}
	to := command.Flags().Int("to", 0, "go back to checkpoint `N`; 0 is the start")
	command.RunE = a.withClient("undoing", func(ctx context.Context, client *session.Client, args []string) error {
		if !command.Flags().Changed("to") {
			*to = session.Previous
		} else if *to < 0 {
			return usage(hint.Errorf("--to is negative").Hint("checkpoints count from 0; `berth show` lists them"))
		}
		info, err := client.Undo(ctx, args[0], *to)
		if err != nil {
			return err
		}
		return a.report(info, func(s *screen) { printUndone(s, info) })
	})
	return command
}

func printUndone(s *screen, info session.Info) {
	s.printf("%s is now at checkpoint %s\n", s.style(bold, info.Session), checkpointText(info.Checkpoints[len(info.Checkpoints)-1]))
	printChanges(s, info)
}

func (a *app) discardCommand() *cobra.Command {
	return &cobra.Command{
		Use: "discard ID", Short: "Remove a session's worktree, branch and sandbox", Args: oneID,
		RunE: a.withClient("removing", func(ctx context.Context, client *session.Client, args []string) error {
			removal, err := client.Discard(ctx, args[0])
			if removal.Session == "" {
				return err
			}
			return errors.Join(err, a.report(removal, func(s *screen) { printRemoval(s, removal) }))
		}),
	}
}

// printRemoval names all that has gone, and ends with the command that gets the branch's work back.
func printRemoval(s *screen, removal session.Removal) {
	s.printf("discarded %s\n", s.style(bold, removal.Session))
	if !removal.InPlace {
		shown := removal.ChangedFiles[:min(len(removal.ChangedFiles), mostFilesShown)]
		printFiles(s, shown)
		if more := len(removal.ChangedFiles) - len(shown); more > 0 {
			s.printf("   and %d more\n", more)
		}
	}
	for _, item := range removal.LeftOut {
		s.printf(" %s %s\n", s.style(yellow, "gone for good"), leftOutText(s, item))
	}
	switch {
	case removal.Recover == "":
		return
	case removal.Rescued != "":
		s.printf("no repository has its work, so its files stay in %s until you delete them. This copies them here:\n", inert(removal.Rescued))
	default:
		s.printf("until git prunes it, this gets the work back:\n")
	}
	s.printf("  %s\n", inert(removal.Recover))
}

func (a *app) pruneCommand() *cobra.Command {
	command := &cobra.Command{Use: "prune", Short: "Remove what merged and empty sessions have left", Args: cobra.NoArgs}
	all := command.Flags().Bool("all", false, "in every repository")
	command.RunE = a.withClient("pruning", func(ctx context.Context, client *session.Client, _ []string) error {
		removed, err := client.Prune(ctx, *all)
		return errors.Join(err, a.report(removed, func(s *screen) {
			for _, info := range removed {
				why := "empty"
				if info.State == session.Merged {
					why = "merged"
				}
				s.printf("removed %s (%s)\n", info.Session, why)
			}
			if len(removed) == 0 && err == nil {
				s.printf("nothing to remove\n")
			}
		}))
	})
	return command
}
