package prepare

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/berth/berth/backends"
	"github.com/berth/berth/internal/filelock"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/internal/userfile"
	"github.com/berth/berth/session/internal/home"
	"github.com/berth/berth/session/internal/site"
	"github.com/berth/berth/worktree"
)

// A Chooser finds or builds the environment for one sandbox.
type Chooser struct {
	Plan Plan
	Site *site.Site
	// Included returns the paths of the checkout's ignored files that a sandbox gets.
	Included func(context.Context) ([]string, error)
	// Build has a sandbox of its own follow the plan.
	Build func(context.Context, Order) Built
	// Busy tells the user what is going on.
	Busy func(what string)
	// Retry builds an environment whose last preparation has failed, and Rebuild builds it in any case.
	Retry, Rebuild bool
}

// An Order asks for the sandbox that has prepared a commit to be kept under a key.
type Order struct {
	Commit, Key string
	// Whole has nothing kept after a failure. Otherwise, what the other commands have installed is kept.
	Whole bool
}

// Built is the result of an [Order].
type Built struct {
	Failures Failures
	Kept     bool
	// Repeats is as in [Choice].
	Repeats bool
	// Err is why Berth itself could not prepare or keep the sandbox.
	Err error
}

// A Choice says what a new sandbox starts with, and what is left for it to do.
type Choice struct {
	// Key names the environment, or is empty for none.
	Key string
	// Tried says that the plan's commands have run for these inputs, with those Failures. Otherwise the sandbox runs them itself.
	Tried    bool
	Failures Failures
	// Fresh says that they have just run.
	Fresh bool
	// Repeats has the sandbox run a dev container's script again, since that builds from the project's own files.
	Repeats bool

	// OwnInputs says that the sandbox's inputs are not the user's. Its environment then serves only for its
	// caches: Stale is that environment's plan, and Excused has the commands that have failed in it.
	OwnInputs bool
	Stale     Plan
	Excused   []string

	// NotKept says why an environment that should have been kept was not.
	NotKept error
	// Remember, if set, is to be called with the failures of a sandbox that prepares the user's inputs itself.
	Remember func(Failures)
}

// Choose has the site's backend start from the right environment, and builds that if need be. An error ends the turn.
func (c Chooser) Choose(ctx context.Context) (Choice, error) {
	choice, err := c.choose(ctx)
	if err == nil && c.Plan.Required {
		err = choice.Failures.Err()
	}
	if choice.Key != "" {
		c.Site.Backend.(backends.Environments).StartFrom(choice.Key)
	}
	return choice, err
}

func (c Chooser) choose(ctx context.Context) (Choice, error) {
	asked := time.Now()
	survey, err := c.survey(ctx)
	if err != nil || survey.Resumes || c.Site.Layout.Borrowed {
		return Choice{}, err
	}
	own, err := c.noteFor(ctx, survey, c.Plan)
	if err != nil {
		return Choice{}, err
	}
	if choice, settled := c.existing(survey, own, asked); settled {
		return choice, nil
	}
	// Only the user's own files make an environment that other sessions get.
	choice := Choice{OwnInputs: true}
	for _, commit := range c.usersCommits(ctx) {
		plan := c.Plan.settings.Plan(c.Plan.files.repo, commit)
		users, err := c.noteFor(ctx, survey, plan)
		if err != nil {
			return Choice{}, err
		}
		if users.key == own.key {
			return c.obtain(ctx, survey, own, commit, asked)
		}
		choice.Excused = append(choice.Excused, users.stored().Failures.Lines()...)
		// A detected plan can tell what is installed from what is cached.
		if len(c.Plan.Script.Lines) == 0 && slices.Contains(survey.Keys, users.key) {
			choice.Key = users.key
			choice.Stale = plan
		}
	}
	return choice, nil
}

func (c Chooser) survey(ctx context.Context) (backends.Survey, error) {
	if environments, keeps := c.Site.Backend.(backends.Environments); keeps && !c.Site.Record.Private {
		return environments.Survey(ctx)
	}
	return backends.Survey{}, nil
}

// usersCommits returns the checkout's commit, and the commit that the user has begun with. The checkout's comes
// first, so that a session on somebody else's branch prepares nothing there that the user's other sessions would get.
func (c Chooser) usersCommits(ctx context.Context) []string {
	r, repo := c.Site.Record, c.Plan.files.repo
	if r.Private {
		return nil
	}
	return slices.DeleteFunc(slices.Compact([]string{repo.Resolve("HEAD"), r.FirstBase}), func(commit string) bool {
		return commit == "" || !repo.HasCommit(commit) || worktree.IsSessionsWork(ctx, repo, commit)
	})
}

// noteFor returns the note of a plan's environment in the sandbox's place, as it would be written now.
func (c Chooser) noteFor(ctx context.Context, survey backends.Survey, plan Plan) (*note, error) {
	inputs, err := plan.Digest()
	if err != nil {
		return nil, err
	}
	included, err := c.includedInputs(ctx, plan)
	r, settings := c.Site.Record, c.Site.Settings
	sandbox := r.Sandboxes[len(r.Sandboxes)-1]
	place := []string{settings.Home, r.Repo, string(sandbox.Backend), string(sandbox.Address), survey.Fingerprint}
	if survey.Fingerprint == "" { // the key then serves only to remember a failure
		place = append(place, r.Image, string(sandbox.Shape))
	}
	return &note{
		key: digest(place, inputs, included), dir: notesDir(home.Dir(settings.Home), r.Repo),
		Repo: r.Repo, Checkout: r.Checkout, Sandbox: sandbox, Settings: plan.settings, Inputs: inputs,
		Limits: digest(r.Network, append([]string{}, settings.Terminal.NetworkAllow...), settings.Terminal.SetupTimeout),
	}, err
}

// includedInputs returns a digest for each input among the ignored files that a sandbox gets, such as an .npmrc.
func (c Chooser) includedInputs(ctx context.Context, plan Plan) (digests []string, err error) {
	paths, err := c.Included(ctx)
	if len(paths) == 0 {
		return nil, err
	}
	isInput := plan.inputs()
	for _, name := range slices.Sorted(slices.Values(paths)) {
		if isInput(name) {
			content, _ := userfile.ReadFile(filepath.Join(plan.files.repo.Top, name), largestManifest) // a sandbox gets no more of it
			digests = append(digests, digest(name, content))
		}
	}
	return digests, err
}

// obtain builds an environment on a commit. Of the sessions that lack it at one time, one builds it and the others wait.
func (c Chooser) obtain(ctx context.Context, survey backends.Survey, n *note, commit string, asked time.Time) (Choice, error) {
	if survey.Fingerprint == "" {
		n.forget()
		return Choice{Remember: func(failures Failures) { n.save(Built{Failures: failures}) }}, nil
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
		return choice, nil
	}

	replacesGoodOne := slices.Contains(survey.Keys, n.key) && n.stored().Failures == nil
	built := c.Build(ctx, Order{Commit: commit, Key: n.key, Whole: c.Plan.Required || replacesGoodOne})
	switch {
	case ctx.Err() != nil:
		return Choice{}, ctx.Err()
	case built.Err != nil:
		return Choice{NotKept: built.Err}, nil
	case built.Kept || !replacesGoodOne && !built.Failures.HasDenial():
		n.save(built)
	}
	choice := Choice{Tried: true, Fresh: true, Failures: built.Failures, Repeats: built.Repeats}
	if built.Kept {
		choice.Key = n.key
	}
	return choice, nil
}

// existing returns what an earlier preparation has left, and false if there is to be another.
func (c Chooser) existing(survey backends.Survey, n *note, asked time.Time) (choice Choice, settled bool) {
	stored := n.stored()
	choice = Choice{Tried: true, Failures: stored.Failures, Repeats: stored.Repeats}
	if slices.Contains(survey.Keys, n.key) {
		choice.Key = n.key
	}
	switch {
	case c.Rebuild:
		return choice, false
	case stored.FailedAt.After(asked): // while this session has waited
		return choice, true
	case stored.Failures != nil:
		return choice, !c.Retry && !c.Plan.Required && stored.Limits == n.Limits
	case choice.Key != "":
		n.touch()
	}
	return choice, choice.Key != ""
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
