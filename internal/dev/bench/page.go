package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/berth/berth/internal/dev/lab/browser"
	"github.com/berth/berth/internal/dev/stage"
)

// firstScreen is the milliseconds from the start of a navigation until the page has been drawn and its script has run.
// It fails unless an element that matches the selector is there.
const firstScreen = `new Promise(done => new PerformanceObserver(list => done(list.getEntries().pop().startTime))
	.observe({type: "paint", buffered: true}))
	.then(paint => document.querySelector(%q).id && Math.max(paint, performance.getEntriesByType("navigation")[0].domContentLoadedEventEnd))`

// A screen is one address of `berth ui`, and what it must show.
type screen struct {
	name, path, selector string
	// fill makes the sessions.
	fill func(*stage.Stage) error
}

// measurePage compares the first screens of a large board and of a large diff with those of small ones, in Chromium.
func measurePage(like *stage.Stage, r report) error {
	if err := browser.Missing(); err != nil {
		return r.skip("the page", err)
	}
	r.heading("page", "times the small one")
	board := func(sessions int) screen {
		return screen{fmt.Sprint("a board of ", sessions, " sessions"), "", ".session", func(s *stage.Stage) error { return leaveChecked(s, sessions) }}
	}
	diff := func(files int) screen {
		return screen{fmt.Sprint("a diff of ", files, " files"), "s/last/files", ".file", func(s *stage.Stage) error { return leaveChanged(s, files) }}
	}
	return errors.Join(compareScreens(like, r, diff(3), diff(2000)), compareScreens(like, r, board(3), board(1000)))
}

// leaveChecked makes sessions that have passed their check and are not merged.
func leaveChecked(s *stage.Stage, sessions int) error {
	var group errgroup.Group
	group.SetLimit(3)
	for i := range sessions {
		group.Go(func() error {
			return s.Run("berth", "exec", "--verify", "true", fmt.Sprintf("echo %d > file-%[1]d", i))
		})
	}
	return group.Wait()
}

// leaveChanged makes a session that has changed one line in each of a number of Go files.
func leaveChanged(s *stage.Stage, files int) error {
	const write = `for i in $(seq %d); do mkdir -p p$((i / 50)); { echo "package p$i"; seq -f 'func F%%g(a int) int { return a + 1 }' 40; } > p$((i / 50))/f$i.go; done`
	if err := s.Run("sh", "-ec", fmt.Sprintf(write, files)+"; git add -A; git commit -qm Files"); err != nil {
		return err
	}
	return s.Run("berth", "exec", "--verify", "true", "sed -i '20s/a + 1/a + 2/' p*/*.go")
}

func compareScreens(like *stage.Stage, r report, small, large screen) error {
	const rounds, target = 15, 3
	tab, err := browser.Start()
	if err != nil {
		return err
	}
	defer tab.Close()
	screens, addresses := []screen{small, large}, make([]string, 2)
	for i, shown := range screens {
		s, err := like.Another(map[string]string{"README.md": "A small repository.\n"})
		if err != nil {
			return err
		}
		defer s.Close()
		if err := shown.fill(s); err != nil {
			return err
		}
		board, stop, err := openPage(s, tab)
		if err != nil {
			return err
		}
		defer stop()
		addresses[i] = board + shown.path
	}
	samples := make([][]time.Duration, len(screens))
	for range rounds {
		for i, shown := range screens {
			took, err := timeFirstScreen(tab, addresses[i], shown.selector)
			if err != nil {
				return fmt.Errorf("%s: %w", shown.name, err)
			}
			samples[i] = append(samples[i], took)
		}
	}
	one := percentile(samples[0], 50)
	r.times(small.name, samples[0], one, 0)
	r.times(large.name, samples[1], one, target*one)
	return nil
}

// openPage starts `berth ui`, opens its link, and returns the board's address.
func openPage(s *stage.Stage, tab *browser.Tab) (board string, stop func(), err error) {
	ui := s.Command("berth", "ui", "--no-open")
	ui.Stdout = nil
	output, err := ui.StdoutPipe()
	if err == nil {
		err = ui.Start()
	}
	if err != nil {
		return "", nil, err
	}
	stop = func() { _ = errors.Join(ui.Process.Signal(os.Interrupt), ui.Wait()) } // the figures are there by then
	link, err := bufio.NewReader(output).ReadString('\n')
	if err == nil {
		err = tab.Open(link)
	}
	if err != nil {
		stop()
	}
	board, _, _ = strings.Cut(link, "?")
	return board, stop, err
}

func timeFirstScreen(tab *browser.Tab, address, selector string) (time.Duration, error) {
	if err := tab.Open(address); err != nil {
		return 0, err
	}
	milliseconds, err := tab.Eval(fmt.Sprintf(firstScreen, selector))
	if err != nil {
		return 0, err
	}
	time.Sleep(time.Second) // what the page goes on to load must not slow the next measurement
	return time.ParseDuration(milliseconds + "ms")
}
