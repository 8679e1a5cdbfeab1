// Package session runs a model's work on a repository in a sandbox, and brings it back as a branch.
// It is what the berth command is made of, and the way in for other Go programs:
//
//	client, err := session.Open(session.Options{Dir: repository})
//	info, err := client.Run(ctx, "fix the failing test", session.Start{})
//	_, err = client.Merge(ctx, info.Session, false)
//
// Where a method takes an id, that may also be a unique prefix of an id, or
// "last" for the repository's newest task, chat or pipeline. An error gives its
// cause, and its cure on a last line that begins with "hint: ".
//
// The package itself only picks a driver for each kind of work, and describes the
// result. The parts that do the work are below internal; docs/dev/architecture.md has a map.
package session

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/awake"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/redact"
	"github.com/berth/berth/policy/secret"
	"github.com/berth/berth/session/internal/cleanup"
	"github.com/berth/berth/session/internal/detach"
	"github.com/berth/berth/session/internal/gate"
	"github.com/berth/berth/session/internal/home"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/mcptools"
	"github.com/berth/berth/session/internal/site"
	"github.com/berth/berth/session/internal/turn"
	"github.com/berth/berth/session/internal/usage"
	"github.com/berth/berth/session/internal/work"
)

// Options say where a [Client] works and which settings it uses.
type Options struct {
	// Dir is the folder to work in. The default is the current folder.
	Dir string
	// ConfigFile replaces both homes' config.yaml.
	ConfigFile string
	// Set holds KEY=VALUE pairs that beat all other settings.
	Set []string
	// Observe, if set, is told all that happens, in order and one record at a time. An event that is kept has been stored by then.
	// Sessions do not wait for it. A method that changes a session returns only after Observe has had its events, so Observe must not call such a method.
	Observe func(agent.Record)
	// Ask, if set, puts a question to the user, such as whether to trust a host's
	// key. A secret answer must not be shown. It returns when ctx ends.
	Ask func(ctx context.Context, question string, secret bool) (string, error)
	// Approve, if set, asks the user about a request of an attended session. It returns when ctx ends.
	Approve func(ctx context.Context, request Request) (Answer, error)
	// Program is the path of the berth command, which [Start.Detach] sends to its host. Without it, the host must have Berth installed.
	Program string
}

// Client starts and manages sessions. Its methods may be called at the same time.
type Client struct {
	settings *config.Config
	book     *ledger.Book
	opener   *work.Opener
	planner  *site.Planner
	queue    *gate.Queue
	cleaner  *cleanup.Cleaner
	runner   *turn.Runner
	servers  *mcptools.Pool
	hosts    *detach.Hosts
	// stopClock ends the watch for sleep.
	stopClock func()
}

// UsageError is a mistake in a request or in the settings. Nothing was started.
type UsageError struct{ Err error }

func (e *UsageError) Error() string { return e.Err.Error() }
func (e *UsageError) Unwrap() error { return e.Err }

// publicError returns an error as the package's callers get it.
func publicError(err error) error {
	if usage.Is(err) && !errors.As(err, new(*UsageError)) {
		return &UsageError{err}
	}
	return err
}

// leave ends each method that changes a session. It waits for the observer, and makes the method's error public.
func (c *Client) leave(err *error) {
	c.book.Flush()
	*err = publicError(*err)
}

// Open reads the settings and opens the store. The caller closes the client.
func Open(options Options) (*Client, error) {
	dir, err := filepath.Abs(options.Dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir + "/.")
	}
	if err != nil {
		return nil, &UsageError{hint.Errorf("cannot work in the folder %q: %w", cmp.Or(options.Dir, "."), err).Hint("give one that exists")}
	}
	return open(options, config.Options{File: options.ConfigFile, Set: options.Set, Dir: dir})
}

func open(options Options, sources config.Options) (*Client, error) {
	dir := sources.Dir
	settings, err := config.Load(sources)
	if err != nil {
		return nil, &UsageError{err}
	}
	mask := redact.New(settings.Home, func() []secret.Value { return site.Secrets(settings) })
	book, err := ledger.Open(home.Dir(settings.Home), mask, options.Observe)
	if err != nil {
		return nil, err
	}

	c := &Client{settings: settings, book: book, stopClock: awake.Start()}
	c.opener = &work.Opener{Book: book, Settings: settings, Dir: dir}
	c.planner = &site.Planner{Settings: settings, Ask: c.askWith(options.Ask)}
	c.queue = &gate.Queue{Book: book, Settings: settings, Prompt: promptWith(options.Approve)}
	c.cleaner = &cleanup.Cleaner{Opener: c.opener, Planner: c.planner}
	c.runner = &turn.Runner{Settings: settings, Book: book, Planner: c.planner, Queue: c.queue, Cleaner: c.cleaner}
	c.servers = &mcptools.Pool{Settings: settings, Mask: mask, Dir: dir, Notify: book.Notify}
	c.hosts = detach.New(c.opener, c.cleaner, options.Program)
	c.opener.Fetch = c.hosts.FetchNamed
	c.queue.Forward = c.hosts.Answer
	c.cleaner.RemoveFromHost = c.hosts.Remove
	for _, warning := range settings.Warnings {
		book.Notify(warning)
	}
	book.Flush()
	return c, nil
}

// askWith returns a function that asks once the observer has had the events which lead to the question.
func (c *Client) askWith(ask func(context.Context, string, bool) (string, error)) func(context.Context, string, bool) (string, error) {
	if ask == nil {
		return nil
	}
	return func(ctx context.Context, question string, secret bool) (string, error) {
		c.book.AwaitObserver(ctx)
		return ask(ctx, question, secret)
	}
}

// Close ends the MCP servers and the connections to hosts, and closes the store and the log.
func (c *Client) Close() error {
	c.servers.Close()
	c.hosts.Close()
	c.stopClock()
	return c.book.Close()
}

// Compact reports whether the settings ask for terse output.
func (c *Client) Compact() bool { return c.settings.Display.Compact }

// Mask replaces the secrets in a text that is to go to a model, as they are replaced in a tool's result.
func (c *Client) Mask(text string) string { return c.book.Mask.Text(text) }
