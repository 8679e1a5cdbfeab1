package session

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/delegate"
	"github.com/berth/berth/agent/guard"
	"github.com/berth/berth/session/internal/dialogue"
	"github.com/berth/berth/session/internal/drive"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/turn"
	"github.com/berth/berth/session/internal/usage"
	"github.com/berth/berth/session/internal/work"
)

// MaxTasks is the most tasks of one [Client.RunEach].
const MaxTasks = 1000

// Each says how [Client.RunEach] runs its sessions.
type Each struct {
	// Jobs is the most sessions that work at a time.
	Jobs int
	// Started, if set, is called once all sessions are stored. It takes the place of [Start.Started].
	Started func([]Info)
}

// RunEach runs a new session for each task, in their order and under one budget, and returns them once all have ended.
// A session that has no slot yet is [Waiting], and can be stopped or told like any other. One session's failure
// stops no other, and is in its [Info.Error]. An error without sessions means that no model was asked.
// With [Start.Detach], it returns once all are stored on the host.
func (c *Client) RunEach(ctx context.Context, tasks []string, start Start, each Each) (infos []Info, err error) {
	defer c.leave(&err)
	b := &batch{client: c, start: start, slots: delegate.NewSlots(each.Jobs)}
	if err := b.validate(tasks, each); err != nil {
		return nil, err
	}
	if start.Detach {
		return c.eachOnHost(ctx, tasks, start, each)
	}
	if err := b.draft(ctx, tasks); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	first, err := b.beginFirst(ctx)
	if err != nil {
		return nil, err
	}
	if err := b.enqueueRest(); err != nil {
		cancel() // the sessions that are stored end as interrupted
		b.run(ctx, first)
		return nil, err
	}
	if each.Started != nil {
		c.book.AwaitObserver(ctx)
		each.Started(describeEach(b.jobs, func(j *job) Info { return describe(c.book.Current(j.session.Record())) }))
	}
	b.run(ctx, first)
	return describeEach(b.jobs, func(j *job) Info { return j.info }), nil
}

// A batch is the sessions of one [Client.RunEach].
type batch struct {
	client *Client
	start  Start
	slots  *delegate.Slots
	jobs   []*job
	// spent names the budget that has had no room for a session's first request, or could not be counted.
	spent atomic.Pointer[string]
}

// A job is one task of a batch.
type job struct {
	task    string
	session *work.Session
	driver  *dialogue.Driver
	// info describes the session once it has ended.
	info Info
}

func (b *batch) validate(tasks []string, each Each) error {
	c, start := b.client, b.start
	switch {
	case len(tasks) == 0 || len(tasks) > MaxTasks:
		return usage.Errorf("there are %d tasks", len(tasks)).Hint("give from 1 to %d", MaxTasks)
	case slices.ContainsFunc(tasks, func(task string) bool { return c.book.Mask.Typed(task) == "" }):
		return usage.Errorf("one of the tasks is empty").Hint("leave it out")
	case each.Jobs < 1:
		return usage.Errorf("--jobs is %d", each.Jobs).Hint("give 1 or more")
	case start.Resume != "":
		return usage.Errorf("--each starts new sessions, so it cannot resume one").Hint("--fork ID starts them from its work")
	case start.Attempts > 1 || len(start.Publish) > 0:
		return usage.Errorf("--each takes neither --attempts nor --publish").Hint("leave it out")
	case !c.settings.Worktree && start.Fork == "":
		return usage.Errorf("with worktree: false, the sessions would overwrite each other's files").Hint("add --worktree")
	}
	return start.validate(c.settings)
}

// draft gives each task a session, or else none. So all begin on the files of now, however long they wait.
func (b *batch) draft(ctx context.Context, tasks []string) error {
	c := b.client
	chosen, err := c.chooseAgent(ctx, b.start.Fork)
	if err != nil {
		return err
	}
	for _, task := range tasks {
		j := &job{task: c.book.Mask.Typed(task), driver: chosen.Driver(drive.Task)}
		if j.session, err = c.openSession(ctx, j.task, b.start); err != nil {
			b.abandonFrom(0)
			return err
		}
		j.session.Repo.Close() // its git process starts again when it is needed
		b.jobs = append(b.jobs, j)
		chosen = chosen.Afresh()
	}
	return nil
}

// abandonFrom drops the jobs from an index on, whose sessions are not stored.
func (b *batch) abandonFrom(index int) {
	for _, j := range b.jobs[index:] {
		j.session.Abandon()
	}
	b.jobs = b.jobs[:index]
}

// beginFirst comes before any other session is stored, since a mistake in the settings or a backend that is out of reach would fail them all.
func (b *batch) beginFirst(ctx context.Context) (*activeTurn, error) {
	b.start.Started = nil
	b.start.budget = turn.NewBudget(b.client.settings, guard.Amount{})
	j, t := b.jobs[0], &activeTurn{client: b.client}
	j.driver.Images = b.start.Images
	start, started := b.start, false
	start.Started = func(Info) { started = true }
	err := t.begin(ctx, j.session, j.task, start, j.driver)
	if err == nil && !started {
		_, err = t.finish(t.Drive())
	}
	if !started {
		b.abandonFrom(1)
		return nil, err
	}
	return t, nil
}

func (b *batch) enqueueRest() error {
	first := b.jobs[0].session.Record()
	for i, j := range b.jobs[1:] {
		j.task = b.client.Mask(j.task) // the first session has learnt the secrets in ignored files
		err := j.session.Ledger.AddPendingImages(b.start.Images)
		if err == nil {
			err = turn.Enqueue(j.session, j.task, first)
		}
		if err != nil {
			b.abandonFrom(i + 1)
			return err
		}
	}
	return b.client.book.Store.Sync()
}

// run returns once every session has ended.
func (b *batch) run(ctx context.Context, first *activeTurn) {
	admit := make([]func() bool, len(b.jobs))
	for i, j := range b.jobs[1:] {
		admit[i+1] = b.watchForStop(ctx, j)
	}
	var running sync.WaitGroup
	for i, j := range b.jobs {
		slot, _ := b.slots.Take(ctx) // if ctx has ended, each session sees that for itself
		ended := make(chan struct{})
		running.Go(func() {
			defer close(ended)
			defer slot.Free()
			if i == 0 {
				b.drive(j, first)
			} else if admit[i]() {
				b.work(ctx, j)
			}
		})
		// Until a reply has shown what a request costs, any number of first requests would seem to fit.
		select {
		case <-b.start.budget.Countable():
		case <-ended:
		}
	}
	running.Wait()
}

// watchForStop ends a queued session when it is stopped. The function that it returns ends the watch, and reports whether the session still waits.
func (b *batch) watchForStop(ctx context.Context, j *job) (admit func() bool) {
	watching, endWatch := context.WithCancel(ctx)
	stillWaits := make(chan bool, 1)
	go func() {
		l := j.session.Ledger
		stopped := l.AwaitSignal(watching, ledger.Stop) || l.TakeSignal(ledger.Stop) || ctx.Err() != nil
		if stopped {
			b.noteUnstarted(j, turn.Dequeue(j.session, agent.Outcome{Reason: agent.Interrupted}))
		}
		stillWaits <- !stopped
	}()
	return func() bool {
		endWatch()
		return <-stillWaits
	}
}

// work runs the turn of a queued session, unless the budget is used up.
func (b *batch) work(ctx context.Context, j *job) {
	if rule := b.spentBudget(); rule != "" {
		b.noteUnstarted(j, turn.Dequeue(j.session, agent.Outcome{Reason: agent.Budget, Rule: rule}))
		return
	}
	start, t := b.start, &activeTurn{client: b.client}
	start.queued = true
	if err := t.begin(ctx, j.session, j.task, start, j.driver); err != nil {
		b.noteUnstarted(j, err)
		return
	}
	b.drive(j, t)
}

// drive takes a turn that has begun to its end.
func (b *batch) drive(j *job, t *activeTurn) {
	result := t.Drive()
	j.info, _ = t.finish(result) // the record has the error
	if result.Reason == agent.Budget && (j.info.Turns == 0 || result.Err != nil) {
		b.spent.Store(&result.Rule)
	}
}

// spentBudget names the budget that leaves no room for another session, if any.
func (b *batch) spentBudget() string {
	if rule := b.spent.Load(); rule != nil {
		return *rule
	}
	if finding := b.start.budget.UsedUp(); finding != nil {
		return finding.Rule
	}
	return ""
}

// noteUnstarted describes a session that has ended without a turn, and tells notify.command.
func (b *batch) noteUnstarted(j *job, err error) {
	c := b.client
	j.info = c.conclusion(j.session.Record())
	if err != nil && j.info.Error == "" && !errors.Is(err, context.Canceled) {
		j.info.Error = c.Mask(err.Error())
	}
	if c.settings.Notify.Command != "" {
		c.runNotifyCommand(j.info)
	}
}
