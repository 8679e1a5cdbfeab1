// Berth lets a model work on a git repository in a sandbox, and brings the
// work back as a branch. This package holds the flags and all that is printed.
package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"runtime/debug"
	"sync/atomic"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/hint"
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
	exitInterrupted = 130
)

func main() {
	deferSuspension()
	os.Exit(execute(os.Args[1:]))
}

// app is one run of the program.
type app struct {
	out, err *screen
	progress *progress

	dir, configFile string
	set             []string
	json            bool
	// detached marks the second process, which --bg or `berth mcp` has started.
	detached bool

	// started is set once the flags and arguments have been accepted.
	started bool
	// exit is the code of a command that has said all there is to say.
	exit int
	// interrupt does what the first Ctrl-C does.
	interrupt func()
	// step, if set, is what the next Ctrl-C stops, in place of the program.
	step atomic.Pointer[context.CancelFunc]
	// console is set while a chat has the keyboard.
	console atomic.Pointer[console]
}

func execute(args []string) int {
	klog.SetLogger(logr.Discard()) // client-go would log to the terminal
	a := &app{out: newScreen(os.Stdout), err: newScreen(os.Stderr)}
	a.progress = newProgress(a.err)
	ctx, stop := a.interruptible()
	defer stop()

	if len(args) > 0 && args[0] == "--detached" {
		syscall.CloseOnExec(launcherFD)
	}
	root := a.rootCommand()
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	a.progress.stop()
	if err == nil {
		return a.exit
	}
	code := exitCode(ctx, err)
	if !a.started {
		code = exitUsage
		err = hint.For(err).Default("see `%s --help`", command.CommandPath())
	} else if code == exitFailed && command.Name() == "exec" {
		code = exitExecFailed
	}
	a.printError(err)
	return cmp.Or(a.exit, code)
}

func exitCode(ctx context.Context, err error) int {
	switch usage := (*session.UsageError)(nil); {
	case errors.As(err, &usage):
		return exitUsage
	case errors.Is(err, session.ErrConflict):
		return exitConflict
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

func (a *app) printError(err error) {
	if err != nil {
		a.progress.lines(errorLines(a.err, err))
	}
}

func errorLines(s *screen, err error) string {
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	harmless := hint.Flat{Text: inert(err.Error())}
	for _, cure := range hint.All(err) {
		harmless.Lines = append(harmless.Lines, inert(cure))
	}
	text := hint.Format(harmless, func(cure string) string { return "\n" + s.style(yellow, hint.Label) + " " + cure })
	return s.style(red, "berth:") + " " + text + "\n"
}

// interruptible returns a context that ends at the first Ctrl-C, which leaves
// time to save the work. The third ends the program; finished steps are safe even then.
func (a *app) interruptible() (context.Context, func()) {
	ctx, cancel := context.WithCancel(context.Background())
	a.interrupt = cancel
	signals := make(chan os.Signal, 3)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		count := 0
		for received := range signals {
			if received == os.Interrupt && a.stopStep() {
				continue
			}
			switch count++; count {
			case 1:
				cancel()
			case 2:
				a.progress.note("saving the work; press Ctrl-C once more to leave at once")
			default:
				if console := a.console.Load(); console != nil {
					console.restore()
				}
				os.Exit(exitInterrupted)
			}
		}
	}()
	return ctx, func() {
		signal.Stop(signals)
		close(signals)
		cancel()
	}
}

func (a *app) stopStep() (stopped bool) {
	stop := a.step.Swap(nil)
	if stop != nil {
		(*stop)()
	}
	return stop != nil
}

func (a *app) rootCommand() *cobra.Command {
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
		a.chatCommand(), a.runCommand(), a.execCommand(), a.pipelineCommand(),
		a.shellCommand(), a.mcpCommand(),
		a.waitCommand(), a.attachCommand(), a.stopCommand(),
		a.lsCommand(), a.showCommand(), a.logCommand(), a.diffCommand(),
		a.mergeCommand(), a.applyCommand(), a.undoCommand(), a.discardCommand(), a.pruneCommand(),
		a.approvalsCommand(), a.approveCommand(), a.denyCommand(), a.policyCommand(),
		a.configCommand(), a.doctorCommand(), a.imageCommand(), a.manualCommand(),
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

func (a *app) options(observe func(agent.Record)) session.Options {
	options := session.Options{Dir: a.dir, ConfigFile: a.configFile, Set: a.set, Observe: observe}
	if a.attended() {
		options.Ask, options.Approve = a.ask, a.approve
	}
	return options
}

// withClient makes a command's action of a function that needs the sessions.
// Anything slow gets a spinner with the words in doing.
func (a *app) withClient(doing string, action func(context.Context, *session.Client, []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		client, err := session.Open(a.options(a.progress.notices))
		if err != nil {
			return err
		}
		a.progress.busy(doing)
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
