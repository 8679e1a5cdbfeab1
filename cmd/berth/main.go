// Berth lets a model work on a git repository in a sandbox, and brings the
// work back as a branch. This package holds the commands and their flags.
package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log"
	"os"
	"runtime/debug"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/idle"
	"github.com/berth/berth/internal/ui/terminal"
	"github.com/berth/berth/session"
)

// Exit codes.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitLimit       = 3
	exitUnverified  = 4
	exitConflict    = 5
	exitExecFailed  = 125
	exitInterrupted = terminal.ExitInterrupted
)

func main() {
	terminal.DeferSuspension()
	log.SetOutput(io.Discard) // net/http logs what a server sends unasked, which may repeat a credential
	go idle.ReleaseMemory()
	os.Exit(execute(os.Args[1:]))
}

// app is one run of the program.
type app struct {
	*terminal.Terminal

	dir, configFile string
	set             []string
	json            bool
	// detached marks the second process, which --bg, `berth mcp` or `berth acp` has started.
	detached bool

	// started is set once the flags and arguments have been accepted.
	started bool
	// exit is the code of a command that has said all there is to say.
	exit int
}

func execute(args []string) int {
	klog.SetLogger(logr.Discard()) // client-go would log to the terminal
	a := &app{Terminal: terminal.New()}
	ctx, stop := a.Interruptible()
	defer stop()

	if len(args) > 0 && args[0] == "--detached" {
		syscall.CloseOnExec(launcherFD)
	}
	root := rootCommand(a)
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	a.Progress.Stop()
	if err == nil {
		return a.exit
	}
	code := exitCode(ctx, err)
	if !a.started {
		code = exitUsage
		err = hint.For(err).Default("see `%s --help`", command.CommandPath())
	} else if code == exitFailed && (command.Name() == "exec" || command.Name() == "shell") {
		code = exitExecFailed
	}
	a.ShowError(err)
	return cmp.Or(a.exit, code)
}

func exitCode(ctx context.Context, err error) int {
	switch usage := (*session.UsageError)(nil); {
	case errors.As(err, &usage):
		return exitUsage
	case errors.Is(err, session.ErrConflict):
		return exitConflict
	case errors.Is(err, session.ErrCheckFailed):
		return exitUnverified
	case ctx.Err() != nil:
		return exitInterrupted
	}
	return exitFailed
}

func usage(err error) error {
	if err == nil {
		return nil
	}
	return &session.UsageError{Err: err}
}

func rootCommand(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "berth",
		Short: "Let a model work on a repository in a sandbox, and get the work back as a branch",
		Example: `  berth                  # a chat
  berth run "fix the failing test"
  berth diff last
  berth merge last`,
		Version:          version(),
		SilenceErrors:    true,
		SilenceUsage:     true,
		PersistentPreRun: func(*cobra.Command, []string) { a.started = true },
	}
	flags := root.PersistentFlags()
	flags.StringVarP(&a.dir, "directory", "C", "", "work in `DIR`")
	flags.StringVar(&a.configFile, "config", "", "read settings from `FILE`, in place of both homes' config.yaml")
	flags.StringArrayVar(&a.set, "set", nil, "override a setting, as `KEY=VALUE` (repeatable)")
	flags.BoolVar(&a.json, "json", false, "print data as JSON")
	flags.BoolVar(&a.detached, "detached", false, "")
	_ = flags.MarkHidden("detached") // it has just been declared
	cobra.EnableCommandSorting = false
	root.AddCommand(
		chatCommand(a), runCommand(a), execCommand(a), pipelineCommand(a),
		shellCommand(a), mcpCommand(a), acpCommand(a),
		waitCommand(a), attachCommand(a), tellCommand(a), stopCommand(a),
		uiCommand(a), lsCommand(a), showCommand(a), logCommand(a), diffCommand(a),
		updateCommand(a), mergeCommand(a), applyCommand(a), undoCommand(a), discardCommand(a), pruneCommand(a),
		pushCommand(a), prCommand(a),
		approvalsCommand(a), approveCommand(a), denyCommand(a), policyCommand(a),
		setupCommand(a), modelsCommand(a), agentCommand(a), initCommand(a), prepareCommand(a), configCommand(a), doctorCommand(a), imageCommand(a), manualCommand(a),
		hostCommand(a),
	)
	a.addChat(root)
	a.addCompletions(root)
	root.LocalNonPersistentFlags().VisitAll(func(flag *pflag.Flag) { flag.Hidden = true }) // `berth chat --help` has them
	return root
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// attended reports whether a person at a terminal can answer questions.
func (a *app) attended() bool { return !a.json && a.Attended() }

// sessionOptions returns the folder and the settings that the flags name, for a front end that asks and shows in its own way.
func (a *app) sessionOptions() session.Options {
	program, _ := os.Executable() // without it, the host of a detached run needs its own
	return session.Options{Dir: a.dir, ConfigFile: a.configFile, Set: a.set, Program: program}
}

func (a *app) clientOptions(observe func(agent.Record)) session.Options {
	options := a.sessionOptions()
	options.Observe = observe
	if a.attended() {
		options.Ask = a.Ask
		options.Approve = a.Approve
	}
	return options
}

// withClient makes a command's action of a function that needs the sessions.
// Anything slow gets a spinner with the words in doing.
func (a *app) withClient(doing string, action func(context.Context, *session.Client, []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		client, err := session.Open(a.clientOptions(a.Progress.Notices))
		if err != nil {
			return err
		}
		a.Progress.Busy(doing)
		return errors.Join(action(command.Context(), client, args), client.Close())
	}
}

// oneID checks the arguments of a command that takes a session.
func oneID(command *cobra.Command, args []string) error {
	if len(args) != 1 {
		return hint.Errorf("%s takes one session", command.Name()).
			Hint("`%s last` is for the newest, and `berth ls` lists them", command.CommandPath())
	}
	return nil
}

// explainArgs words the failure of a check of the arguments. The problem follows the command's name.
func explainArgs(check cobra.PositionalArgs, problem, cure string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if check(command, args) != nil {
			return hint.Errorf("%s %s", command.Name(), problem).Hint("%s", cure)
		}
		return nil
	}
}

// group returns a command that only holds others. Alone, it prints its help.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs}
	parent.RunE = func(*cobra.Command, []string) error { return parent.Help() }
	parent.AddCommand(commands...)
	return parent
}

// untilDone waits for a function that reads standard input, which cannot be interrupted. If ctx ends first, the function is left behind.
func untilDone(ctx context.Context, read func() error) error {
	done := make(chan error, 1)
	go func() { done <- read() }()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-done:
		return err
	}
}
