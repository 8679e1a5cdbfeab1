// Bench measures the berth program that its first argument names, confined, against
// a scripted model that answers at once. Further arguments choose among its
// parts. It reports, and never fails on a figure.
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/berth/berth/internal/dev/stage"
)

func main() {
	if err := bench(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

var parts = map[string]func(*stage.Stage, report) error{
	"local": measureLocal, "children": measureChildren, "live": measureLive, "ls": measureList, "prune": measurePrune,
	"prepared": measurePrepared, "page": measurePage, "docker": measureDocker, "ssh": measureSSH, "kubernetes": measureCluster,
}

func bench(args []string) error {
	all := []string{"local", "children", "live", "ls", "prune", "prepared", "page", "docker", "ssh", "kubernetes"}
	if len(args) == 1 {
		args = append(args, all...)
	}
	if len(args) == 0 || slices.ContainsFunc(args[1:], func(name string) bool { return parts[name] == nil }) {
		return fmt.Errorf("usage: bench PROGRAM %v", all)
	}
	s, err := stage.New(args[0], map[string]string{"README.md": "A small repository.\n"})
	if err != nil {
		return err
	}
	defer s.Close()
	// The guardrails count as ever, but the same command may run again and again.
	s.Set("BERTH_TERMINAL_CONFINE=require",
		"BERTH_TOOL_LOOP_GUARDRAILS_WARN_AFTER_IDEMPOTENT_NO_PROGRESS=0", "BERTH_TOOL_LOOP_GUARDRAILS_HARD_STOP_AFTER_IDEMPOTENT_NO_PROGRESS=0")
	if err := s.Run("berth", "exec", "true"); err != nil { // also puts the guest in place
		return err
	}
	fmt.Printf("%s/%s, %d cores, confined, scripted model\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	r := report{tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)}
	for _, name := range args[1:] {
		if err := errors.Join(parts[name](s, r), r.Flush()); err != nil {
			return err
		}
	}
	return nil
}

func measureLocal(s *stage.Stage, r report) error {
	r.heading("local", "times sh -c true")
	bare, err := measureCommands(s, r)
	if err == nil {
		err = measureSteps(s, r, bare)
	}
	if err == nil {
		err = measureFirstRequests(s, r, bare)
	}
	return err
}

type report struct{ *tabwriter.Writer }

func (r report) row(name, median, high, ratio, target string) {
	_, _ = fmt.Fprintf(r, "%s\t%s\t%s\t%s\t%s\n", name, median, high, ratio, target) // Flush reports an error
}

func (r report) heading(backend, ratio string) {
	r.row("\n"+backend, "median", "90th percentile", ratio, "target")
}

// skip says what this machine cannot measure.
func (r report) skip(what string, reason error) error {
	_, err := fmt.Fprintf(r, "%s is not measured: %v\n", what, reason)
	return err
}

// times adds a row. A target of zero is none.
func (r report) times(name string, samples []time.Duration, bare, target time.Duration) {
	median, goal := percentile(samples, 50), ""
	if target > 0 {
		goal = verdict(median <= target, milliseconds(target))
	}
	r.row(name, milliseconds(median), milliseconds(percentile(samples, 90)), fmt.Sprintf("%.3g", float64(median)/float64(bare)), goal)
}

func verdict(holds bool, target string) string { return met(holds, "at most "+target) }

func met(holds bool, target string) string {
	if holds {
		return target + ": met"
	}
	return target + ": MISSED"
}

func percentile(samples []time.Duration, p int) time.Duration {
	return slices.Sorted(slices.Values(samples))[len(samples)*p/100]
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.2f ms", d.Seconds()*1000) }
