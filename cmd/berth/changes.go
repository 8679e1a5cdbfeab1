package main

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/berth/berth/session"
)

const mostFilesShown = 20

// printChanges gives the account of a session's work: what it has changed, what deserves a look, and what is left out.
func printChanges(s *screen, info session.Info) {
	switch {
	case info.RemoteFolder != "":
		s.printf(" any changes are in %s on the SSH host\n", inert(info.RemoteFolder))
	case len(info.ChangedFiles) == 0:
		s.printf(" no files changed\n")
	default:
		shown := info.ChangedFiles[:min(len(info.ChangedFiles), mostFilesShown)]
		printFiles(s, shown)
		if more := len(info.ChangedFiles) - len(shown); more > 0 {
			s.printf("   and %d more\n", more)
		}
		printTotal(s, info, placeOfWork(info))
		printBeganWith(s, "a merge also commits the uncommitted changes that it began with:", info.BeganWith)
	}
	printReviewFlags(s, info)
	printLeftOut(s, info)
}

func placeOfWork(info session.Info) string {
	switch {
	case info.Branch != nil:
		return ", on " + *info.Branch
	case info.Worktree != nil:
		return ", in " + inert(*info.Worktree)
	}
	return ""
}

func printFiles(s *screen, files []session.ChangedFile) {
	names, widest := make([]string, len(files)), 0
	for i, file := range files {
		names[i] = oneLine(file.Path, 4*s.columns())
		if width := utf8.RuneCountInString(names[i]); width <= s.columns()-20 {
			widest = max(widest, width)
		}
	}
	for i, file := range files {
		lines := counts(s, file.Insertions, file.Deletions)
		if file.Insertions+file.Deletions == 0 { // binary, empty, or changed only in mode
			lines = file.Status
		}
		if file.Source != "" {
			lines += s.style(dim, " ("+file.Source+")")
		}
		s.printf(" %s %-*s | %s\n", strings.ToUpper(file.Status[:1]), widest, names[i], lines)
	}
}

func printTotal(s *screen, info session.Info, where string) {
	s.printf(" %s changed, %s%s\n", plural(len(info.ChangedFiles), "file"), counts(s, info.Insertions, info.Deletions), where)
}

func counts(s *screen, insertions, deletions int) string {
	return s.style(green, fmt.Sprintf("+%d", insertions)) + " " + s.style(red, fmt.Sprintf("-%d", deletions))
}

func printBeganWith(s *screen, heading string, files []session.ChangedFile) {
	if len(files) == 0 {
		return
	}
	s.printf(" %s\n", heading)
	shown := files[:min(len(files), mostFilesShown)]
	for _, file := range shown {
		s.printf("   %s %s\n", strings.ToUpper(file.Status[:1]), oneLine(file.Path, 4*s.columns()))
	}
	if more := len(files) - len(shown); more > 0 {
		s.printf("   and %d more\n", more)
	}
}

// printLeftOut names the work that the session's branch does not have.
func printLeftOut(s *screen, info session.Info) {
	shown := info.LeftOut[:min(len(info.LeftOut), mostFilesShown)]
	for _, item := range shown {
		s.printf(" %s %s\n", s.style(yellow, "left out"), leftOutText(s, item))
		if item.Copy != "" {
			s.printf("   %s\n", s.style(dim, "kept in "+inert(item.Copy)))
		}
	}
	if more := len(info.LeftOut) - len(shown); more > 0 {
		s.printf("   and %d more left out, which `berth show --json %s` lists\n", more, info.Session)
	}
}

func leftOutText(s *screen, item session.LeftOut) string {
	text := oneLine(item.Path, 4*s.columns())
	if item.Session != "" {
		text += ", of " + item.Session
	}
	return text + ": " + oneLine(item.Reason, 4*s.columns())
}
