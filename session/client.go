// Package session joins one worktree, one sandbox and one loop. It is what the
// berth command is made of, and the way in for other Go programs:
//
//	client, err := session.Open(session.Options{Dir: repository})
//	info, err := client.Run(ctx, "fix the failing test", session.Start{})
//	_, err = client.Merge(ctx, info.Session, false)
//
// Where a method takes an id, that may also be a unique prefix of one, or
// "last" for the repository's newest task, chat or pipeline. An error gives its
// cause, and its cure on a last line that begins with "hint: ".
package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/backends/ssh"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/worktree"
)

// Options say where a [Client] works and which settings it uses.
type Options struct {
	// Dir is the folder to work in. The default is the current one.
	Dir string
	// ConfigFile replaces both homes' config.yaml.
	ConfigFile string
	// Set holds KEY=VALUE pairs that beat all other settings.
	Set []string
	// Observe, if set, is told all that happens, one record at a time.
	// An event that is kept has been stored by then.
	Observe func(agent.Record)
	// Ask, if set, puts a question to the user, such as whether to trust a host's
	// key. A secret answer must not be shown. It returns when ctx ends.
	Ask func(ctx context.Context, question string, secret bool) (string, error)
	// Approve, if set, asks the user about a request of an attended session. It returns when ctx ends.
	Approve func(ctx context.Context, request Request) (Answer, error)
}

// Client starts and manages sessions. Its methods may be called at the same time.
type Client struct {
	dir    string
	config *config.Config
	// sources are where config came from. Its File is absolute, or empty.
	sources config.Options
	store   *store.Store
	log     *eventLog
	ask     func(ctx context.Context, question string, secret bool) (string, error)
	approve func(ctx context.Context, request Request) (Answer, error)
	logins  ssh.Logins
	mask    *masker
	mcp     mcpServers

	// activities has the *activity of each running turn, by its session.
	activities sync.Map
	early      earlyNotices

	observing sync.Mutex
	observe   func(agent.Record)
}

// UsageError is a mistake in a request or in the settings. Nothing was started.
type UsageError struct{ Err error }

func (e *UsageError) Error() string { return e.Err.Error() }
func (e *UsageError) Unwrap() error { return e.Err }

func usage(format string, args ...any) error { return &UsageError{fmt.Errorf(format, args...)} }

// Open reads the settings and opens the store. The caller closes the client.
func Open(options Options) (*Client, error) {
	dir, err := filepath.Abs(options.Dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir + "/.")
	}
	if err != nil {
		return nil, usage("cannot work in the folder %q: %w\nhint: give one that exists", cmp.Or(options.Dir, "."), err)
	}
	c := &Client{dir: dir, sources: config.Options{File: options.ConfigFile, Set: options.Set, Dir: dir}, observe: options.Observe, ask: options.Ask, approve: options.Approve}
	if c.config, err = config.Load(c.sources); err != nil {
		return nil, &UsageError{err}
	}
	c.mask = newMasker(c.config)
	if options.ConfigFile != "" {
		c.sources.File, _ = filepath.Abs(options.ConfigFile) // it has just been read by that name
	}
	if err := os.MkdirAll(c.config.Home, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make Berth's home: %w\nhint: set BERTH_HOME to a folder that you can write to", err)
	}
	if c.store, err = store.Open(c.path("berth.db")); err != nil {
		return nil, err
	}
	c.log = newEventLog(c.path("logs", "agent.log"))
	for _, warning := range c.config.Warnings {
		c.show("", agent.Notice(warning))
	}
	return c, nil
}

// Close ends the MCP servers, and closes the store and the log.
func (c *Client) Close() error {
	c.closeMCP()
	return errors.Join(c.store.Close(), c.log.close())
}

// Compact reports whether the settings ask for terse output.
func (c *Client) Compact() bool { return c.config.Display.Compact }

func (c *Client) path(names ...string) string {
	return filepath.Join(c.config.Home, filepath.Join(names...))
}

// show passes on an event that no turn's journal has. Of those, only a notice is stored.
func (c *Client) show(session string, event agent.Event) {
	if notice, ok := event.(agent.Notice); ok {
		c.notify(session, notice)
		return
	}
	c.announce(agent.Record{Session: session, Time: time.Now().UTC(), Event: c.mask.event(event)})
}

func (c *Client) announce(record agent.Record) {
	if a, ok := c.activities.Load(record.Session); ok {
		a.(*activity).touch()
	}
	c.observing.Lock()
	defer c.observing.Unlock()
	c.log.write(record)
	if c.observe != nil {
		c.observe(record)
	}
}

// repoKey returns what the sessions started from the client's folder are filed under.
func (c *Client) repoKey(ctx context.Context) (string, error) {
	repo, err := worktree.Find(ctx, c.dir)
	if errors.Is(err, worktree.ErrNoRepository) {
		return c.dir, nil
	}
	if err != nil {
		return "", err
	}
	defer repo.Close()
	return repo.Common, c.followIfMoved(ctx, repo)
}

// newest returns the stored sessions of this repository, or of all. A negative limit is none.
func (c *Client) newest(ctx context.Context, all bool, limit int) ([]store.Session, error) {
	if all {
		return c.store.Newest("", limit)
	}
	key, err := c.repoKey(ctx)
	if err != nil {
		return nil, err
	}
	return c.store.Newest(key, limit)
}

// find returns the session that the user means. For a contest, that is its winner.
func (c *Client) find(ctx context.Context, id string) (store.Session, error) {
	record, err := c.lookup(ctx, id)
	if record.Winner != "" {
		return c.lookup(ctx, record.Winner)
	}
	return record, err
}

func (c *Client) lookup(ctx context.Context, id string) (store.Session, error) {
	if id == "last" {
		return c.last(ctx)
	}
	prefix := strings.TrimPrefix(id, worktree.BranchName(""))
	matches, err := c.store.WithPrefix(prefix, 6)
	switch {
	case err != nil:
		return store.Session{}, err
	case len(matches) == 0 || prefix == "":
		return store.Session{}, usage("there is no session %q\nhint: `berth ls --all` lists them", id)
	case len(matches) == 1 || matches[0].ID == prefix:
		return matches[0], nil
	}
	names := make([]string, len(matches))
	for i, match := range matches {
		names[i] = match.ID
	}
	return store.Session{}, usage("%q is ambiguous: it begins %s\nhint: type more of the id", id, strings.Join(names, ", "))
}
