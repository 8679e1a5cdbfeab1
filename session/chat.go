package session

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/attach"
	"github.com/berth/berth/session/internal/command"
	"github.com/berth/berth/session/internal/dialogue"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/native"
	"github.com/berth/berth/session/internal/usage"
	"github.com/berth/berth/session/internal/work"
)

// Chat is a session whose sandbox stays up from one message to the next, with
// its shell's state and its background commands. The session is made or taken
// at first use. In between, another process may take it, as `berth merge` does;
// the next use takes it back, with a new sandbox.
//
// Its methods may be called at the same time. The methods that take a context wait for each other.
type Chat struct {
	client *Client
	driver *dialogue.Driver
	// refusal is the error for every call of another agent, if that agent may run nothing in the session.
	refusal error

	// busy is held during each use, and guards the fields below it. The turn is nil while the chat does not hold the session.
	// Where the session's files come from changes in start only while mu is held too.
	busy         sync.Mutex
	start        Start
	turn         *activeTurn
	conversation *dialogue.Conversation
	// spoken says that the user has said something since the model's last chance to save.
	spoken bool

	planning atomic.Bool
	seen     attach.Seen

	mu     sync.Mutex
	status Status
	inbox  []model.Message
}

// Status is the state of a chat.
type Status struct {
	// Session is empty until the first use has made a session.
	Session, Agent, Model, Backend string
	// Tokens is the size of the conversation, and Window is the most tokens that the model takes.
	Tokens, Window int
	// Usage includes the usage of the session's children.
	Usage model.Usage
	// InPlace says that the session works in the user's own folder.
	InPlace bool
	// NoRepository says that the session began outside any repository, so that there is nothing to merge into.
	NoRepository bool
}

// Chat validates the settings, and starts nothing yet. The caller closes the chat.
func (c *Client) Chat(ctx context.Context, start Start) (_ *Chat, err error) {
	defer c.leave(&err)
	if start.Attempts > 1 {
		return nil, usage.Errorf("--attempts is not for a chat").Hint("use `berth run`")
	}
	if err := start.validate(c.settings); err != nil {
		return nil, err
	}
	chat := &Chat{client: c, start: start, driver: &dialogue.Driver{Kind: drive.Driven, Agent: native.Agent{}}}
	if start.Resume == "" {
		chat.describeNew(ctx)
	} else if err := chat.describeResumed(ctx); err != nil {
		return nil, err
	}
	if start.Driven {
		return chat, nil
	}
	chosen, err := c.chooseAgent(ctx, cmp.Or(chat.start.Resume, start.Fork))
	if err != nil {
		return nil, err
	}
	chosen.Model = chosen.Model.Watched()
	chat.driver = chosen.Driver(drive.Chat)
	chat.driver.Inbox = chat.takeInbox
	chat.driver.Seen = &chat.seen
	chat.status.Agent = chosen.Name
	chat.status.Model = chosen.Model.Endpoint.Model
	chat.status.Window = chosen.Model.Routes[0].Window.Known()
	return chat, nil
}

func (c *Chat) describeNew(ctx context.Context) {
	settings := c.client.settings
	repo, err := git.Find(ctx, c.client.opener.Dir) // the first use reports any error but the lack of a repository
	repo.Close()
	record := store.Session{ID: "chat"}
	record.Checkout, record.Dir = c.client.opener.Checkout(ctx)
	c.client.opener.Locate(&record)
	c.status = Status{
		Backend: string(c.client.planner.BackendFor(ctx, record)), InPlace: !settings.Worktree && c.start.Fork == "", NoRepository: errors.Is(err, git.ErrNoRepository),
	}
}

func (c *Chat) describeResumed(ctx context.Context) error {
	client := c.client
	record, err := client.find(ctx, c.start.Resume)
	if err = cmp.Or(err, ledger.RequireFiles(record), ledger.RequireOwnWork(record)); err != nil {
		return err
	}
	if c.start.Driven {
		if err := client.requireCopy(record); err != nil {
			return err
		}
		c.refusal = publicError(client.requireSameSandbox(record))
	}
	total, _ := client.book.TotalUsage(record) // it has the session's own usage in any case
	c.start.Resume = record.ID
	c.status = Status{
		Session: record.ID, Backend: string(record.Backend), Usage: total, InPlace: record.InPlace, NoRepository: record.Private,
		Tokens: native.StoredTokens(client.book, client.settings, record),
	}
	return nil
}

// Status returns the chat's state at the end of its last use.
func (c *Chat) Status() Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.status
}

// ID returns the session's id, which is empty before the first use of a new session.
func (c *Chat) ID() string { return c.Status().Session }

// Reserve returns the id of the chat's session, or the id that the session will have once its first use has made it. It is not for a fork.
func (c *Chat) Reserve() string {
	c.busy.Lock()
	defer c.busy.Unlock()
	c.start.id = cmp.Or(c.ID(), c.start.id, ledger.NameAhead())
	return c.start.id
}

// SetPlanning says whether later messages ask for a plan. While they do, nothing that the model does changes the session's files, a memory or a skill.
func (c *Chat) SetPlanning(planning bool) { c.planning.Store(planning) }

// NoteSeen takes a message as the user has seen it, and the pastes that were folded away in it.
// With [Start.Attended], each picture on this machine whose path the user has seen goes along with a message that names it.
func (c *Chat) NoteSeen(shown string, folded ...string) { c.seen.Note(shown, folded) }

// Say has the model work on a message with any pictures, and puts the work on the branch. Its results are as those of [Client.Run].
// Each of the session's files that the text names as @PATH goes along.
func (c *Chat) Say(ctx context.Context, text string, images ...Image) (Info, error) {
	text = c.client.book.Mask.Typed(text)
	if text == "" || c.driver.Kind == drive.Driven {
		return Info{}, publicError(usage.Errorf("the message is empty, or there is no model to hear it").Hint("say what to do"))
	}
	if name := c.driver.Agent.Name(); name != "" && c.planning.Load() {
		return Info{}, publicError(usage.Errorf("nothing can keep %s from changing files, so it has no plan mode", name).
			Hint("turn plan mode off, and ask for a plan in words; undo takes back any change"))
	}
	if err := checkImages(images); err != nil {
		return Info{}, publicError(err)
	}
	return c.use(ctx, text, func(ctx context.Context, env *drive.Env) drive.Result {
		text := env.Mask(text) // the session may know more secrets
		if rule := resetRule(env.Settings.SessionReset, env.Record().SaidAt, time.Now()); rule != "" {
			env.Ledger().Notify("this is a fresh conversation on the same files, as session_reset says (" + rule + ")")
			if err := c.reset(ctx, rule); err != nil {
				return drive.Failed(err)
			}
		}
		if err := env.Ledger().AddPendingImages(slices.Concat(c.start.Images, images)); err != nil {
			return drive.Failed(err)
		}
		c.start.Images = nil
		err := env.Ledger().Update(func(r *store.Session) {
			r.Answer = ""
			r.Pending = strings.TrimSpace(r.Pending + "\n\n" + text)
		})
		if err != nil {
			return drive.Failed(err)
		}
		c.spoken = true
		env.NoteAddresses(text)
		return c.conversation.Work(ctx)
	})
}

// Steer leaves a message, with any pictures, that the model gets at its next step.
func (c *Chat) Steer(text string, images ...Image) {
	text = c.client.book.Mask.Typed(text)
	c.mu.Lock()
	defer c.mu.Unlock()
	if text != "" {
		c.inbox = append(c.inbox, model.Message{Text: text, Images: images})
	}
}

// Unheard takes back the messages of Steer that the model has not had, and returns their texts.
func (c *Chat) Unheard() (texts []string) {
	for _, message := range c.takeInbox() {
		texts = append(texts, message.Text)
	}
	return texts
}

func (c *Chat) takeInbox() (messages []model.Message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	messages, c.inbox = c.inbox, nil
	return messages
}

// Exec runs the user's own line in the sandbox, as [Client.Exec] does, but in a shell apart from the model's.
func (c *Chat) Exec(ctx context.Context, line string, output io.Writer) (e Execution, err error) {
	driver := command.Exec(backends.Command{Line: []byte(line), Isolated: true}, output, output)
	task := "Run " + c.client.book.Mask.Typed(line)
	e.Info, err = c.use(ctx, task, func(ctx context.Context, env *drive.Env) drive.Result {
		c.turn.AwaitAdvice()
		result := driver.Drive(ctx, env, task)
		e.ExitCode = *result.ExitCode
		return drive.Result{Outcome: result.Outcome} // the chat has no exit code of its own
	})
	e.Output = driver.Output
	return e, err
}

// Undo does as [Client.Undo]. The sandbox starts anew.
func (c *Chat) Undo(ctx context.Context, to int) (info Info, err error) {
	defer c.client.leave(&err)
	c.busy.Lock()
	defer c.busy.Unlock()
	if err := c.releaseSession(); err != nil {
		return info, err
	}
	return c.client.Undo(ctx, c.ID(), to)
}

// Merge does as [Client.Merge], and leaves the sandbox up where it can.
func (c *Chat) Merge(ctx context.Context, squash bool) (landed Landed, err error) {
	defer c.client.leave(&err)
	c.busy.Lock()
	defer c.busy.Unlock()
	queue := newMergeQueue(ctx, c.client, MergeOptions{Squash: squash, Attended: c.start.Attended})
	merge := func(s *work.Session) { landed, err = queue.landTaken(ctx, s) }
	if c.turn != nil && !holdsPortsOfCheck(c.turn.Env) && c.turn.WhilePaused(ctx, merge) {
		return landed, err
	}
	if err := c.releaseSession(); err != nil {
		return landed, err
	}
	return queue.land(ctx, c.ID())
}

// holdsPortsOfCheck reports whether the services of a turn's sandbox are in the way of those that a check would start.
func holdsPortsOfCheck(env *drive.Env) bool {
	return len(env.Record().Check.Lines) > 0 && len(env.Environment.Services) > 0 && env.Site.Place().SharedLoopback
}

// releaseSession frees the chat's session for one of the client's methods.
func (c *Chat) releaseSession() error {
	if c.ID() == "" {
		return usage.Errorf("there is no session yet").Hint("it begins with your first message")
	}
	return c.endTurn()
}

// Close ends the sandbox, with all its work on the branch.
func (c *Chat) Close() (err error) {
	defer c.client.leave(&err)
	c.busy.Lock()
	defer c.busy.Unlock()
	return c.endTurn()
}
