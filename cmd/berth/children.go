package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/berth/berth/session"
)

func isAttempt(info session.Info) bool { return info.Role == "attempt" }

// attemptsOf returns those that a session stands for, a winner first.
func attemptsOf(info session.Info) (attempts []session.Info) {
	attempts = slices.DeleteFunc(slices.Clone(info.Children), func(child session.Info) bool { return !isAttempt(child) })
	if len(attempts) > 0 && isAttempt(info) {
		attempts = slices.Insert(attempts, 0, info)
	}
	return attempts
}

func printAttempts(s *screen, attempts []session.Info) {
	table := tabwriter.NewWriter(s, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "ATTEMPT\tCHECK\tDIFF\tTOKENS\tTIME\tANSWER")
	for _, a := range attempts {
		answer, total := cmp.Or(a.Answer, a.Error), withSubagents(a)
		if a.StopReason == nil || *a.StopReason != "completed" && *a.StopReason != "verify_failed" {
			answer = state(a) + " " + answer
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s, +%d -%d\t%d\t%.1fs\t%s\n", a.Session, checkWord(a), plural(len(a.ChangedFiles), "file"), a.Insertions, a.Deletions,
			total.Usage.Input+total.Usage.Output, a.Seconds, oneLine(answer, max(16, s.columns()-64)))
	}
	_ = table.Flush()
}

func checkWord(info session.Info) string {
	switch {
	case info.Verify == nil:
		return "-"
	case info.Verify.Passed:
		return "passed"
	}
	return "failed"
}

// withSubagents adds the turns and the usage of those that have worked for a session.
func withSubagents(info session.Info) session.Info {
	for _, child := range info.Children {
		if !isAttempt(child) || !isAttempt(info) {
			child = withSubagents(child)
			info.Turns, info.Usage = info.Turns+child.Turns, info.Usage.Plus(child.Usage)
		}
	}
	return info
}

// unmerged returns the sessions below one that are at work, or still have their own.
func unmerged(info session.Info) (kept []session.Info) {
	for _, child := range info.Children {
		if child.State != session.Merged && child.State != session.Discarded {
			kept = append(kept, child)
		}
		kept = append(kept, unmerged(child)...)
	}
	return kept
}

// printUnmerged names the work of children that the session's own does not hold.
func printUnmerged(s *screen, info session.Info) {
	const most = 10
	kept := slices.DeleteFunc(unmerged(info), func(child session.Info) bool { return isAttempt(child) || child.Branch == nil })
	for _, child := range kept[:min(len(kept), most)] {
		text := fmt.Sprintf("%s, %s: %s", child.Session, plural(len(child.ChangedFiles), "file"), child.Title)
		s.printf("%s %s\n", s.style(yellow, "not merged:"), oneLine(text, s.columns()-13))
	}
	if len(kept) > most {
		s.printf("            and %d more, which `berth show %s` lists\n", len(kept)-most, info.Session)
	}
}

func printChildren(s *screen, info session.Info) {
	if len(info.Children) == 0 {
		return
	}
	s.printf("\n%s\n", s.style(dim, "children"))
	table := tabwriter.NewWriter(s, 0, 0, 2, ' ', 0)
	var add func(children []session.Info, depth int)
	add = func(children []session.Info, depth int) {
		for _, c := range children {
			_, _ = fmt.Fprintf(table, "%s%s\t%s\t%s\tcheck %s\t%s\n", strings.Repeat("  ", depth)+" ", c.Session, state(c), plural(len(c.ChangedFiles), "file"),
				checkWord(c), oneLine(placeOf(c.Step, c.Item)+c.Title, max(20, s.columns()-64)))
			add(c.Children, depth+1)
		}
	}
	add(info.Children, 0)
	_ = table.Flush()
}

func printCheck(s *screen, info session.Info) {
	switch v := info.Verify; {
	case v == nil || info.Role == "contest":
	case v.Passed:
		s.printf(" %s\n", s.style(green, fmt.Sprintf("it has passed its check, at attempt %d", v.Attempts)))
	default:
		s.printf(" %s\n", s.style(red, "it has failed its check, "+plural(v.Attempts, "time")))
	}
}
