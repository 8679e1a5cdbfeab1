package main

import "github.com/berth/berth/session"

const mostFlagsShown = 40

// printReviewFlags shortens a long list, but leaves out no reason.
func printReviewFlags(s *screen, info session.Info) {
	given, left := map[string]bool{}, 0
	for i, flag := range info.ReviewFlags {
		if i >= mostFlagsShown && (given[flag.Reason] || len(given) >= 2*mostFlagsShown) {
			left++
			continue
		}
		given[flag.Reason] = true
		s.printf(" %s %s: %s\n", s.style(yellow, "review"), oneLine(flag.Path, 4*s.columns()), inert(flag.Reason))
	}
	if left > 0 {
		s.printf("   and %d more to review, which `berth show --json %s` lists\n", left, info.Session)
	}
}
