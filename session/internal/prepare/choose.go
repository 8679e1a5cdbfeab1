package prepare

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/filelock"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/session/internal/home"
	"github.com/berth/berth/session/internal/site"
)

// A Chooser finds or builds the environment for one sandbox.
type Chooser struct {
	Plan Plan
	Site *site.Site
	// Build has a sandbox of its own follow the plan on a commit, and keeps that sandbox under a key.
	Build func(ctx context.Context, commit, key string) Built
	// Busy tells the user what is going on.
	Busy func(what string)
	// Retry builds an environment whose last preparation has failed, and Rebuild builds it in any case.
	Retry, Rebuild bool
}

// Built is the result of a preparation.
type Built struct {
	// Failure is that of a command. The environment is kept in spite of it, unless the plan is required.
	Failure error
	// Denied says that the policy has stopped a command, which a later session may be allowed to run.
	Denied bool
	// Err says why nothing has been kept, other than for a required command.
	Err error
}

// A Choice says what a new sandbox starts with.
type Choice struct {
	// Key names the environment, or is empty for none.
	Key string
	// Complete says that the environment is the plan's. Otherwise it has only caches of use, and the paths in Stale must go.
	Complete bool
	Stale    Plan
	// Fresh says that the environment has just been built.
	Fresh bool
	// Failure is how the plan has failed on the user's commit. The sandbox does not try again.
	Failure error
	// Excused says that the user's commit cannot be prepared, so that a failure is not the work's fault.
	Excused bool
	// NotKept says why an environment that should have been kept was not.
	NotKept error
	// Remember, if set, is to be called with the failure of a sandbox that prepares the user's inputs itself.
	Remember func(failure error)
}

// Choose has the site's backend start from the right environment, and builds that if need be. An error ends the turn.
func (c Chooser) Choose(ctx context.Context) (choice Choice, err error) {
	survey, err := c.survey(ctx)
	if err != nil || survey.Resumes || c.Site.Layout.Borrowed {
		return choice, err
	}
	own, err := c.Plan.Digest()
	if err != nil {
		return choice, err
	}
	// Only the user's own files make an environment that other sessions get.
	var others []candidate
	for _, commit := range c.usersCommits() {
		found := candidate{plan: c.Plan, digest: own}
		if commit != c.Plan.files.commit {
			found.plan = c.Plan.settings.Plan(c.Plan.files.repo, commit)
			if found.digest, err = found.plan.Digest(); err != nil {
				return choice, err
			}
		}
		found.note = c.noteFor(survey, found.digest)
		if found.digest == own {
			choice, err = c.obtain(ctx, survey, found)
			c.startFrom(choice.Key)
			return choice, err
		}
		others = append(others, found)
	}
	choice = c.borrowCaches(survey, others)
	c.startFrom(choice.Key)
	return choice, nil
}

// A candidate is the environment of one of the user's commits.
type candidate struct {
	plan   Plan
	digest string
	note   *note
}

func (c Chooser) survey(ctx context.Context) (backends.Survey, error) {
	if environments, keeps := c.Site.Backend.(backends.Environments); keeps && !c.Site.Record.Private {
		return environments.Survey(ctx)
	}
	return backends.Survey{}, nil
}

func (c Chooser) startFrom(key string) {
	if key != "" {
		c.Site.Backend.(backends.Environments).StartFrom(key)
	}
}

// usersCommits returns the checkout's commit, and the commit that the session began on. The checkout's comes
// first, so that a session on somebody else's branch prepares nothing there that the user's other sessions would get.
func (c Chooser) usersCommits() []string {
	r := c.Site.Record
	if r.Private {
		return nil
	}
	commits := slices.Compact([]string{c.Plan.files.repo.Resolve("HEAD"), r.UsersBase})
	return slices.DeleteFunc(commits, func(commit string) bool { return commit == "" || !c.Plan.files.repo.HasCommit(commit) })
}

func (c Chooser) noteFor(survey backends.Survey, inputs string) *note {
	r := c.Site.Record
	sandbox := r.Sandboxes[len(r.Sandboxes)-1]
	place := []string{c.Site.Settings.Home, r.Repo, string(sandbox.Backend), string(sandbox.Address), survey.Fingerprint}
	if survey.Fingerprint == "" { // the key then serves only to remember a failure
		place = append(place, r.Image, string(sandbox.Shape))
	}
	return &note{
		key: digest(place, inputs), dir: notesDir(home.Dir(c.Site.Settings.Home), r.Repo),
		Repo: r.Repo, Checkout: r.Checkout, Sandbox: sandbox, Settings: c.Plan.settings, Inputs: inputs,
		Network: digest(r.Network, append([]string{}, c.Site.Settings.Terminal.NetworkAllow...)),
	}
}

// borrowCaches is for files whose inputs differ from the user's. A detected plan can tell what is
// installed from what is cached, so the sandbox may start with the caches of the user's environment.
func (c Chooser) borrowCaches(survey backends.Survey, users []candidate) (choice Choice) {
	for _, found := range users {
		choice.Excused = choice.Excused || found.note.stored().failure() != nil
		if len(c.Plan.Script.Lines) == 0 && slices.Contains(survey.Keys, found.note.key) {
			choice.Key = found.note.key
			choice.Stale = found.plan
		}
	}
	return choice
}

// obtain returns a candidate's environment. Of the sessions that lack it at one time, one builds it and the others wait.
func (c Chooser) obtain(ctx context.Context, survey backends.Survey, found candidate) (Choice, error) {
	asked, n := time.Now(), found.note
	if choice, settled := c.existing(survey, n, asked); settled {
		return choice, c.fatal(choice)
	}
	if survey.Fingerprint == "" {
		n.forget()
		return Choice{Remember: n.save}, nil
	}
	unlock, err := c.lock(ctx, n)
	if err != nil {
		return Choice{}, err
	}
	defer unlock()
	if survey, err = c.survey(ctx); err != nil {
		return Choice{}, err
	}
	if choice, settled := c.existing(survey, n, asked); settled {
		return choice, c.fatal(choice)
	}

	built := c.Build(ctx, found.plan.files.commit, n.key)
	choice := Choice{Key: n.key, Complete: true, Fresh: true, Failure: built.Failure}
	switch {
	case ctx.Err() != nil:
		return Choice{}, ctx.Err()
	case built.Denied:
		choice = Choice{Failure: built.Failure}
	case built.Err != nil:
		return Choice{NotKept: built.Err}, nil
	default:
		n.save(built.Failure)
	}
	return choice, c.fatal(choice)
}

func (c Chooser) fatal(choice Choice) error {
	if c.Plan.Required {
		return choice.Failure
	}
	return nil
}

// existing returns what an earlier preparation has left, and false if there is to be another.
func (c Chooser) existing(survey backends.Survey, n *note, asked time.Time) (choice Choice, settled bool) {
	if slices.Contains(survey.Keys, n.key) {
		choice = Choice{Key: n.key, Complete: true}
	}
	stored := n.stored()
	failure := stored.failure()
	switch {
	case c.Rebuild:
		return choice, false
	case failure == nil || c.Plan.Required && choice.Complete: // a rebuild that fails leaves the environment before it
		if choice.Complete {
			n.touch()
		}
		return choice, choice.Complete
	case stored.FailedAt.After(asked): // while this session has waited
		choice.Failure = failure
		return choice, true
	}
	choice.Failure = failure
	return choice, !c.Retry && !c.Plan.Required && stored.Network == n.Network
}

func (c Chooser) lock(ctx context.Context, n *note) (unlock func(), err error) {
	file, err := n.openLock()
	if err != nil {
		return nil, hint.Errorf("cannot prepare the environment: %w", err).Hint("check that Berth's home can be written")
	}
	wait := filelock.Wait{
		What: "the preparation", Patience: 24 * time.Hour, // each of its commands has a timeout
		Waiting: func() { c.Busy("waiting for another session to prepare the environment") },
	}
	// Preparing twice does no harm, so a session that is stopped keeps no other from it.
	if err := wait.Lock(ctx, file, filelock.Exclusive); err != nil && !filelock.IsStopped(err) {
		return nil, errors.Join(err, file.Close())
	}
	return func() { _ = file.Close() }, nil // nothing is written to it
}
