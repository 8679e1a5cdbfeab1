// Library uses Berth's packages from a program. It has the model of your
// settings work on a task in the current repository, and merges the result if
// that passes a check and has nothing in it that deserves a look.
//
//	library "fix the failing test" "go test ./..."
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/session"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: library TASK CHECK")
		os.Exit(2)
	}
	if err := work(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func work(task, check string) (err error) {
	// After Ctrl-C, the work so far is on the branch.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	client, err := session.Open(session.Options{Set: []string{"agent.max_turns=50"}, Observe: show})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, client.Close()) }()

	info, err := client.Run(ctx, task, session.Start{Verify: []string{check}})
	switch {
	case err != nil:
		return err
	case *info.StopReason != agent.Completed:
		return fmt.Errorf("%s has stopped with %s; see `berth show %[1]s`", info.Session, *info.StopReason)
	case len(info.ReviewFlags) > 0:
		return fmt.Errorf("%q deserves a look; see `berth diff %s`", info.ReviewFlags[0].Path, info.Session)
	}
	if _, err := client.Merge(ctx, info.Session, false); err != nil {
		return err
	}
	fmt.Printf("merged %s: %q\n", info.Session, info.Answer)
	return nil
}

// show quotes what comes from the model, so that it cannot act on the terminal.
func show(record agent.Record) {
	switch event := record.Event.(type) {
	case agent.ToolCall:
		fmt.Printf("%q %q\n", event.Tool, event.Arguments)
	case agent.Verify:
		fmt.Println("the check has passed:", event.Passed)
	}
}
