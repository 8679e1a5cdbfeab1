package session

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/shell"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/cleanup"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/toolset"
	"github.com/berth/berth/session/internal/turn"
	"github.com/berth/berth/session/internal/usage"
	"github.com/berth/berth/session/internal/work"
)

// Start says how a turn begins. The zero value starts a new session from HEAD.
type Start struct {
	// Resume is the id of a session to go on with.
	Resume string
	// From is a commit to start from. Dirty adds the checkout's uncommitted changes to HEAD.
	From  string
	Dirty bool
	// Fork is the id of a session whose latest files, sandbox and check a new session starts with.
	Fork string
	// Aside, with Fork, keeps the new session from becoming "last", as for a task that a chat starts beside itself.
	Aside bool
	// Prepare has the commands that install the dependencies, in place of those in .berth.yaml or those detected. The one line "none" turns that off.
	Prepare []string
	// Setup has the commands that run once in each new sandbox, in place of those in .berth.yaml.
	Setup []string
	// Verify has the commands that check the work, in place of those in .berth.yaml.
	Verify []string
	// Attempts, if there are several, work on the task side by side. The first to pass its check is returned.
	Attempts int
	// Images are pictures that go with the task, or with a chat's first message.
	Images []Image
	// Toolsets are offered to the model, in place of those in the settings.
	Toolsets []string
	// Publish puts ports of the sandbox on the host's loopback for this turn. Each is PORT or HOST:SANDBOX.
	Publish []string
	// Attended says that a person sees the notices. Only then may a session go
	// on unconfined without the settings saying so.
	Attended bool
	// Background makes platform_toolsets.background the default for Toolsets.
	Background bool
	// Detach moves the run to the host of the ssh backend, and returns once it has begun there. It implies Background.
	// A session whose model has last worked there is resumed there too, unless Here is set. Without Detach or Background, the call then waits for it.
	Detach, Here bool
	// Started, if set, is called once the session is stored as running.
	Started func(Info)

	// Driven makes a [Chat] for another agent, which makes the calls itself. Title becomes the session's title.
	Driven bool
	Title  string

	// id is from [Chat.Reserve].
	id string
	// clean says that the user has been asked about [Start.Dirty], and has said no.
	clean bool
	// budget and queued are for the sessions of [Client.RunEach], and become those of the [turn.Spec].
	budget *guard.Budget
	queued bool
	// draft, if set, takes the place of the drafting of each new session.
	draft func(context.Context) (*work.Session, error)
}

const maxAttempts = 100

// validate refuses a start whose fields contradict each other or the settings.
func (s Start) validate(settings *config.Config) error {
	if err := (toolset.Catalog{Settings: settings}).Check(s.Toolsets); err != nil {
		return err
	}
	if err := checkImages(s.Images); err != nil {
		return err
	}
	switch namesBase := s.From != "" || s.Dirty; {
	case s.From != "" && s.Dirty:
		return usage.Errorf("--from and --dirty cannot go together, since uncommitted changes belong to HEAD").Hint("drop one of them")
	case s.Fork != "" && (namesBase || s.Resume != ""):
		return usage.Errorf("--fork starts a new session from another's files").Hint("drop --from, --dirty and --resume")
	case namesBase && s.Resume != "":
		return usage.Errorf("a session that is resumed already has its base").Hint("drop --from and --dirty")
	case slices.ContainsFunc(s.Verify, func(line string) bool { return strings.TrimSpace(line) == "" }):
		return usage.Errorf("--verify is empty, and would pass anything").Hint("give it a command, or leave it out")
	case len(s.Prepare) > 1 && slices.Contains(s.Prepare, "none"):
		return usage.Errorf("--prepare none turns the preparation off, and so takes no other").Hint("drop one of them")
	case s.Detach && len(s.Publish) > 0:
		return usage.Errorf("a detached run cannot put a port on this machine").Hint("drop --publish")
	case s.Driven && len(s.Images) > 0:
		return errNoModelForImages()
	case s.Attempts < 0 || s.Attempts > maxAttempts:
		return usage.Errorf("--attempts is %d", s.Attempts).Hint("give a number from 1 to %d", maxAttempts)
	case s.Attempts <= 1: // the rest is about several attempts
	case s.Resume != "":
		return usage.Errorf("attempts are new sessions, so they cannot resume one").
			Hint("--from berth/ID starts them from its work")
	case !settings.Worktree && s.Fork == "":
		return usage.Errorf("with worktree: false, attempts would overwrite each other's files").Hint("add --worktree")
	case len(s.Publish) > 0:
		return usage.Errorf("attempts cannot share a published port").Hint("drop --publish")
	}
	return nil
}

// An activeTurn is a turn that the user has started. It also tells notify.command when it waits and when it ends.
type activeTurn struct {
	*turn.Turn
	client *Client
	// notifying counts the runs of notify.command in the background.
	notifying sync.WaitGroup
}

// begin takes or makes a session, and begins a turn of the driver in it. After an error, nothing was started.
func (c *Client) begin(ctx context.Context, task string, start Start, driver drive.Driver) (*activeTurn, error) {
	if start.Detach {
		return nil, usage.Errorf("--detach is for a task, a pipeline or a command").Hint("leave it out")
	}
	if err := start.validate(c.settings); err != nil {
		return nil, err
	}
	s, err := c.openSession(ctx, task, start)
	if err != nil {
		return nil, err
	}
	t := &activeTurn{client: c}
	return t, t.begin(ctx, s, task, start, driver)
}

// begin begins the turn in a session that is open. After an error, the session is closed.
func (t *activeTurn) begin(ctx context.Context, s *work.Session, task string, start Start, driver drive.Driver) (err error) {
	c := t.client
	spec := c.specFor(s, task, start)
	if c.settings.Notify.Command != "" {
		spec.OnWait = func() { t.notifyOfWait(s.Record()) }
	}
	if start.Started != nil {
		spec.OnStart = func() {
			c.book.AwaitObserver(ctx)
			start.Started(describe(s.Record()))
		}
	}
	t.Turn, err = c.runner.Begin(ctx, s, spec, driver)
	return err
}

func (c *Client) specFor(s *work.Session, task string, start Start) turn.Spec {
	spec := turn.Spec{
		Task: task, Resumed: start.Resume != "", Origin: start.origin(), Prepare: start.Prepare, Setup: start.Setup, Verify: start.Verify,
		Toolsets: start.Toolsets, Publish: start.Publish, Attended: start.Attended, Budget: start.budget, Queued: start.queued,
	}
	if (start.Background || start.Detach) && len(start.Toolsets) == 0 && len(s.Record().Toolsets) == 0 {
		spec.Toolsets = toolset.Catalog{Settings: c.settings}.Background()
	}
	return spec
}

// origin counts a fork as clean, since its files owe nothing to the checkout.
func (s Start) origin() work.Origin {
	return work.Origin{From: s.From, Dirty: s.Dirty, Clean: s.clean || s.Fork != ""}
}

// openSession drafts a new session or a fork, or takes the session that is to be resumed.
func (c *Client) openSession(ctx context.Context, task string, start Start) (*work.Session, error) {
	if start.draft != nil {
		return start.draft(ctx)
	}
	if start.Resume == "" && start.Fork == "" {
		return c.opener.DraftAs(ctx, start.id, task, start.origin())
	}
	record, err := c.opener.Find(ctx, cmp.Or(start.Resume, start.Fork))
	if err != nil {
		return nil, err
	}
	if !c.settings.HoldFor(record.Checkout) && cleanup.Existing(record.Checkout) != "" {
		return nil, usage.Errorf("the session %s works in %s, for which your settings under repositories differ from this folder's", record.ID, record.Checkout).
			Hint("add -C %s", shell.Quote(record.Checkout))
	}
	if start.Fork != "" {
		s, err := c.opener.DraftFork(ctx, task, record)
		if err == nil {
			s.Ledger.Edit(func(r *store.Session) { r.Aside = start.Aside })
		}
		return s, err
	}
	s, err := c.opener.Take(ctx, record)
	if err != nil {
		return nil, err
	}
	if err := ledger.RequireOwnWork(s.Record()); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// finish ends the turn, closes its session, and describes the session.
func (t *activeTurn) finish(result drive.Result) (Info, error) {
	s := t.Env.Session
	sendNotice := t.prepareEndNotice()
	endErr := t.End(result)
	closeErr := s.Close()
	info := t.client.conclusion(s.Record())
	sendNotice(info)
	return info, t.client.book.Mask.Error(cmp.Or(endErr, closeErr)) // after a failed end, closing fails for the same cause
}

// Resuming returns the start for going on with a session that this start has begun.
func (s Start) Resuming(id string) Start {
	s.Resume = id
	s.From = ""
	s.Dirty = false
	s.Fork = ""
	return s
}
