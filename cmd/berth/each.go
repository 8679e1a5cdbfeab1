package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/ui/chat"
	"github.com/berth/berth/internal/ui/view"
	"github.com/berth/berth/internal/userfile"
	"github.com/berth/berth/session"
)

const defaultJobs = 4

// eachFlags are those of `berth run --each`.
type eachFlags struct {
	file string
	jobs int
}

func addEachFlags(command *cobra.Command) *eachFlags {
	f := &eachFlags{}
	command.Flags().StringVar(&f.file, "each", "", "start a background session for each line of `FILE`, under one budget; - is standard input")
	command.Flags().IntVar(&f.jobs, "jobs", defaultJobs, "with --each, let `N` sessions work at a time")
	return f
}

// runEach reads the tasks, and leaves their sessions to a second process.
func (a *app) runEach(command *cobra.Command, args []string, flags *startFlags, each *eachFlags) error {
	ctx := command.Context()
	switch {
	case !command.Flags().Changed("each"):
		return usage(hint.Errorf("--jobs is for --each").Hint("add --each FILE, or leave it out"))
	case each.file == "":
		return usage(hint.Errorf("--each is empty").Hint("give a file with a task on each line"))
	case len(args) > 0:
		return usage(hint.Errorf("--each takes its tasks from the file, and no other").Hint("put the task on a line there"))
	case flags.events:
		return usage(hint.Errorf("--each and --events cannot go together").Hint("`berth log -f --json ID` prints the events of a session in the background"))
	}
	file := each.file
	if a.detached { // the file may be a pipe, which the first process has emptied
		file = "-"
	}
	tasks, err := a.readTasks(ctx, file)
	if err != nil {
		return err
	}
	if flags.background = true; a.needsSecondProcess(flags) {
		return a.launch(ctx, command, strings.Join(tasks, "\n"))
	}
	client, err := a.open(command, flags, nil)
	if err != nil {
		return err
	}
	defer client.Close()
	a.Progress.Busy("starting")
	started := func(infos []session.Info) { a.detachAll(infos, each.jobs) }
	_, err = client.RunEach(ctx, tasks, flags.start, session.Each{Jobs: each.jobs, Started: started})
	return err
}

// readTasks returns the tasks in a file, or with "-" on standard input.
func (a *app) readTasks(ctx context.Context, name string) ([]string, error) {
	var data []byte
	err := untilDone(ctx, func() (err error) {
		if data, err = a.readInput(name, chat.MaxMessage+1); err != nil {
			return usage(hint.Errorf("cannot read the tasks: %w", err).Hint("give --each a file with a task on each line"))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if name == "-" {
		name = "standard input"
	}
	tasks, err := parseTasks(name, data)
	return tasks, usage(err)
}

// readInput returns the first bytes of a file, which may be a pipe, or with "-" of standard input.
func (a *app) readInput(name string, limit int64) ([]byte, error) {
	if name == "-" { // which stays open, or another file would get its number
		return io.ReadAll(io.LimitReader(os.Stdin, limit))
	}
	file, err := os.Open(a.pathOf(name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}

// parseTasks returns the lines of a file that are not blank. The name is for errors.
func parseTasks(name string, data []byte) (tasks []string, err error) {
	if len(data) > chat.MaxMessage {
		return nil, hint.Errorf("%s is larger than %d MiB", name, chat.MaxMessage>>20).
			Hint("put the material into files of the repository, and name them in the tasks")
	}
	text, isText := userfile.Text(data)
	if !isText {
		return nil, hint.Errorf("%s is not a text file", name).Hint("save it as UTF-8, with a task on each line")
	}
	if err := userfile.CheckUTF8(name, text); err != nil {
		return nil, err
	}
	// Files that have been joined have a byte-order mark in the middle, and pasted text may have a space without width.
	isBlank := func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' }
	for line := range strings.Lines(text) {
		if task := strings.TrimFunc(line, isBlank); task != "" {
			tasks = append(tasks, task)
		}
	}
	if len(tasks) == 0 || len(tasks) > session.MaxTasks {
		return nil, hint.Errorf("%s has %d tasks", name, len(tasks)).Hint("give from 1 to %d, one on each line", session.MaxTasks)
	}
	return tasks, nil
}

// detachAll names the sessions that have been stored, and lets go of the terminal.
func (a *app) detachAll(infos []session.Info, jobs int) {
	defer a.leaveTerminal()
	var ids view.Rows
	for _, info := range infos {
		ids = append(ids, view.Rowf("%s", info.Session))
	}
	_ = a.report(infos, ids...) // the sessions go on without a reader
	if a.json {
		return
	}
	news := "1 session runs " + view.Whereabouts(infos[0])
	if len(infos) > 1 {
		news = fmt.Sprintf("%d sessions run %s, %d at a time", len(infos), view.Whereabouts(infos[0]), min(jobs, len(infos)))
	}
	a.Err.Printf("%s\n", news)
	a.Err.Print(view.Next("berth ls --watch")...)
}
