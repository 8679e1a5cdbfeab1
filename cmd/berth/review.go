package main

import "github.com/berth/berth/session"

func printReviewFlags(s *screen, info session.Info) {
	for _, flag := range info.ReviewFlags {
		s.printf("%s %s: %s\n", s.style(yellow, "review:"), oneLine(flag.Path, s.columns()), inert(flag.Reason))
	}
}
