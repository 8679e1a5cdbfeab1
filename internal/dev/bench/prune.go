package main

import (
	"fmt"
	"time"

	"github.com/berth/berth/internal/dev/stage"
)

// measurePrune compares the CPU time of pruning few sessions and ten times as many.
func measurePrune(s *stage.Stage, r report) error {
	const few, many = 25, 250
	r.row("\nprune", "CPU", "", "times that of the first", "target")
	small, err := pruneTime(s, few)
	if err != nil {
		return err
	}
	r.row(fmt.Sprint(few, " sessions"), milliseconds(small), "", "", "")
	large, err := pruneTime(s, many)
	if err != nil {
		return err
	}
	ratio := float64(large) / float64(small)
	r.row(fmt.Sprint(many, " sessions"), milliseconds(large), "", fmt.Sprintf("%.3g", ratio), verdict(ratio <= many/few, fmt.Sprint(many/few)))
	return nil
}

// pruneTime returns the CPU time that Berth and its git take to prune merged sessions, in a repository of their own.
func pruneTime(like *stage.Stage, sessions int) (time.Duration, error) {
	s, err := like.Another(map[string]string{"README.md": "A small repository.\n"})
	if err != nil {
		return 0, err
	}
	defer s.Close()
	for i := range sessions {
		if err := s.Run("berth", "exec", fmt.Sprint("touch file-", i)); err != nil {
			return 0, err
		}
	}
	if err := s.Run("sh", "-ec", "git merge -q $(git for-each-ref --format='%(refname)' refs/heads/berth)"); err != nil {
		return 0, err
	}
	prune := s.Command("berth", "prune")
	if output, err := prune.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("prune: %w\n%s", err, output)
	}
	if err := s.Run("sh", "-ec", `test -z "$(git for-each-ref refs/berth)"`); err != nil {
		return 0, fmt.Errorf("prune has left sessions: %w", err)
	}
	return prune.ProcessState.UserTime() + prune.ProcessState.SystemTime(), nil
}
