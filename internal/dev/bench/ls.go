package main

import (
	"fmt"
	"time"

	"github.com/berth/berth/internal/dev/stage"
)

// measureList compares `berth ls` with one unmerged session and with many, once it has seen them.
// Each session has passed its check and is behind the branch, so ls must know of both edits and conflicts.
func measureList(like *stage.Stage, r report) error {
	const (
		target     = 3
		addLibrary = `cp -RH "$(go env GOROOT)/src/net/." .; chmod -R u+w .; git add -A; git commit -qm Library`
	)
	r.heading("ls, on one file", "times that with one")
	if err := compareLists(like, r, "true", target); err != nil {
		return err
	}
	r.heading("ls, on Go's package net", "times that with one")
	return compareLists(like, r, addLibrary, 0)
}

// compareLists measures in repositories that a script has filled. A target of zero is none.
func compareLists(like *stage.Stage, r report, fill string, target time.Duration) error {
	const many, rounds = 100, 15
	var stages []*stage.Stage
	for _, sessions := range []int{1, many} {
		s, err := like.Another(map[string]string{"README.md": "A small repository.\n"})
		if err != nil {
			return err
		}
		defer s.Close()
		if err := s.Run("sh", "-ec", fill); err != nil {
			return err
		}
		if err := leaveUnmerged(s, sessions); err != nil {
			return err
		}
		stages = append(stages, s)
	}
	samples := make([][]time.Duration, len(stages))
	for range rounds {
		for i, s := range stages {
			var err error
			if samples[i], err = sample(samples[i], 1, func() error { return s.Run("berth", "ls", "-n", "0") }); err != nil {
				return err
			}
		}
	}
	one := percentile(samples[0], 50)
	r.times("1 unmerged session", samples[0], one, 0)
	r.times(fmt.Sprint(many, " unmerged sessions"), samples[1], one, target*one)
	return nil
}

// leaveUnmerged makes sessions, of which every tenth conflicts with the branch, and has ls see them.
func leaveUnmerged(s *stage.Stage, sessions int) error {
	for i := range sessions {
		if err := s.Run("berth", "exec", "--verify", "true", fmt.Sprintf("echo %d > file-%d", i, i%10)); err != nil {
			return err
		}
	}
	if err := s.Run("sh", "-ec", "echo mine > file-9; git add file-9; git commit -qm Mine"); err != nil {
		return err
	}
	return s.Run("berth", "ls", "-n", "0")
}
