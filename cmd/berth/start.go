package main

import (
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/session"
)

// settingFlags are short for --set. A switch stands for a value of its own.
var settingFlags = []struct{ name, short, key, switchValue, help string }{
	{"agent", "", "agent.default", "", "the `NAME` of the agent that does the work; several, with commas, make one attempt each"},
	{"model", "m", "model.default", "", "the model's `NAME`"},
	{"provider", "", "model.provider", "", "the provider's `NAME`"},
	{"backend", "", "terminal.backend", "", "the `NAME` of the backend that runs commands"},
	{"max-turns", "", "agent.max_turns", "", "stop after `N` model calls with tools"},
	{"worktree", "w", "worktree", "true", "work on a copy and make a branch, whatever the settings say"},
	{"yolo", "", "approvals.mode", "off", "never ask for approval"},
}

// startFlags are those of the commands that start a session.
type startFlags struct {
	start                    session.Start
	last, events, background bool
	// images are the files of --image.
	images []string
}

// needsSecondProcess reports whether the run is to go on in the background of this machine, which this process is not in.
func (a *app) needsSecondProcess(f *startFlags) bool {
	return f.background && !f.start.Detach && !a.detached
}

// addStartFlags declares the flags of a start. The command's help leaves out those in hidden.
func addStartFlags(command *cobra.Command, hidden ...string) *startFlags {
	f, flags := &startFlags{}, command.Flags()
	flags.SortFlags = false
	flags.StringVarP(&f.start.Resume, "resume", "r", "", "go on with the session `ID`")
	flags.BoolVarP(&f.last, "continue", "c", false, "go on with this repository's newest task, chat or pipeline")
	flags.StringVar(&f.start.From, "from", "", "start from the commit `REF`, in place of HEAD")
	flags.BoolVar(&f.start.Dirty, "dirty", false, "start with the checkout's uncommitted changes")
	flags.StringVar(&f.start.Fork, "fork", "", "start with the latest files of the session `ID`")
	flags.BoolVar(&f.start.Aside, "aside", false, "keep the fork from becoming the last session")
	flags.StringArrayVar(&f.start.Prepare, "prepare", nil, "install dependencies with `CMD`, once for all sandboxes; none turns that off")
	flags.StringArrayVar(&f.start.Setup, "setup", nil, "run `CMD` once in each new sandbox, in place of .berth.yaml's setup")
	flags.StringArrayVar(&f.start.Verify, "verify", nil, "check the work with `CMD` in a new sandbox, in place of .berth.yaml's verify")
	flags.IntVar(&f.start.Attempts, "attempts", 1, "run `N` sessions side by side, and take the first that passes its check")
	flags.BoolVar(&f.background, "bg", false, "return at once, and go on in the background")
	flags.StringSliceVar(&f.start.Publish, "publish", nil, "put the sandbox's `PORT` on this machine's loopback; HOST:SANDBOX for another number")
	flags.StringSliceVarP(&f.start.Toolsets, "toolsets", "t", nil, "offer the model only these `SETS`, such as terminal,file,web")
	flags.BoolVar(&f.events, "events", false, "print each event as a line of JSON")
	addSettingFlags(command)
	for _, name := range append(hidden, "aside") { // which is for /bg
		_ = flags.MarkHidden(name) // it has just been declared
	}
	return f
}

// addDetachFlag declares the flag of the commands that can run without this machine.
func (f *startFlags) addDetachFlag(command *cobra.Command) {
	command.Flags().BoolVar(&f.start.Detach, "detach", false, "move the whole run to the SSH host, where it goes on without this machine")
}

// addImageFlag declares the flag of the commands that give a model a message.
func (f *startFlags) addImageFlag(command *cobra.Command) {
	command.Flags().StringArrayVar(&f.images, "image", nil, "show the model the picture in `FILE`: a PNG, JPEG, GIF or WebP (repeatable)")
}

// readImages loads the files of --image. A relative path starts in the folder of -C.
func (a *app) readImages(ctx context.Context, f *startFlags) error {
	if len(f.images) > session.MaxImages {
		return usage(hint.Errorf("--image is given %d times", len(f.images)).Hint("give at most %d pictures", session.MaxImages))
	}
	for _, file := range f.images {
		image, err := session.ReadImage(ctx, a.pathOf(file))
		if err != nil {
			return err
		}
		f.start.Images = append(f.start.Images, image)
	}
	return nil
}

// pathOf returns the path of a file that the command line names. A relative name starts in the folder of -C.
func (a *app) pathOf(name string) string {
	if a.dir == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(a.dir, name)
}

func addSettingFlags(command *cobra.Command) {
	for _, s := range settingFlags {
		if s.switchValue == "" {
			command.Flags().StringP(s.name, s.short, "", s.help)
		} else {
			command.Flags().BoolP(s.name, s.short, false, s.help)
		}
	}
}

func (a *app) readSettingFlags(command *cobra.Command, _ []string) (err error) {
	// An unset variable in a script must not quietly mean the default.
	command.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Value.String() == "" {
			err = usage(hint.Errorf("--%s is empty", flag.Name).Hint("give it a value, or leave it out"))
		}
	})
	for _, s := range settingFlags {
		switch value := command.Flags().Lookup(s.name).Value.String(); {
		case s.switchValue == "" && value != "":
			a.set = append(a.set, s.key+"="+value)
		case s.switchValue != "" && value == "true":
			a.set = append(a.set, s.key+"="+s.switchValue)
		case s.switchValue == "true" && command.Flags().Changed(s.name):
			a.set = append(a.set, s.key+"=false")
		}
	}
	return err
}

// readStartFlags checks the flags of a start, and applies those that are settings.
func (a *app) readStartFlags(command *cobra.Command, f *startFlags) error {
	if err := a.readSettingFlags(command, nil); err != nil {
		return err
	}
	switch {
	case f.last && f.start.Resume != "":
		return usage(hint.Errorf("--continue and --resume cannot go together").Hint("drop one of them"))
	case f.start.Attempts < 1:
		return usage(hint.Errorf("--attempts is below 1").Hint("give 2 or more, or leave it out"))
	case f.background && f.events, f.start.Detach && f.events:
		return usage(hint.Errorf("--events cannot go with --bg or --detach").
			Hint("`berth log -f --json ID` prints the events of a session in the background"))
	}
	if err := a.readImages(command.Context(), f); err != nil {
		return err
	}
	if f.last {
		f.start.Resume = "last"
	}
	f.start.Here = command.Flags().Changed("detach") && !f.start.Detach
	if f.background || f.start.Detach {
		f.start.Background = true
		f.start.Started = a.detach
	}
	outliveReaders()
	return nil
}

// outliveReaders keeps a reader that has left, such as head, from ending a session before its work is saved.
func outliveReaders() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

// open returns a client with the flags' settings, whose events go to show.
func (a *app) open(command *cobra.Command, f *startFlags, show func(agent.Record)) (*session.Client, error) {
	if err := a.readStartFlags(command, f); err != nil {
		return nil, err
	}
	client, err := session.Open(a.clientOptions(a.observer(f, show)))
	if err == nil {
		a.Progress.SetCompact(client.Compact())
	}
	return client, err
}

// observer returns show, unless the flags send the events elsewhere.
func (a *app) observer(f *startFlags, show func(agent.Record)) func(agent.Record) {
	if f.start.Background {
		return a.Progress.Notices
	} else if !f.events {
		return show
	}
	return func(record agent.Record) {
		a.Progress.Notices(record)
		if record.Event.Type() != "" && record.Session != "" {
			_ = a.Out.PrintJSON(record) // the session goes on without a reader
		}
	}
}
