package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/hint"
	"github.com/berth/berth/session/internal/work"
)

// MergeOptions say how [Client.MergeAll] and [Client.MergeReady] land each session.
type MergeOptions struct {
	// Squash makes one commit of a session's work.
	Squash bool
	// Message, if set, is that of the last commit for each session. There is no fast-forward then.
	Message string
	// NoVerify runs no check.
	NoVerify bool
	// Update gives a session that conflicts or fails to [Client.Update], and then tries it once more.
	Update bool
	// Versions has, by a session's full id, the version of its work that is to land: see [Review.Work].
	// Work that has changed since is left out, with [ErrChanged], and so is work that Update has changed.
	Versions map[string]string
	// Branch, if set, is the ref that the checkout must be on: see [Review.Target].
	Branch string
	// Attended is as in [Start].
	Attended bool
	// Started and Ended, if set, are called around each session's merge, once [Options.Observe] has had all events so far.
	Started func(id string)
	Ended   func(MergeResult)
}

// MergeOutcome says whether a session has been merged, or why it was left out.
type MergeOutcome string

// The outcomes of a merge.
const (
	OutcomeMerged   MergeOutcome = "merged"
	OutcomeConflict MergeOutcome = "conflict"
	// OutcomeFailed says that the check has failed.
	OutcomeFailed MergeOutcome = "failed"
	// OutcomeFlagged is for a session that has got a review flag since [Client.MergeReady] chose it.
	OutcomeFlagged MergeOutcome = "flagged"
	// OutcomeError is for any other cause, such as a session that is running.
	OutcomeError MergeOutcome = "error"
)

// MergeResult is what has become of one session in a merge of several.
type MergeResult struct {
	Landed
	Outcome MergeOutcome `json:"outcome"`
	// Reason is the text of Err, which says why the session was left out.
	Reason string `json:"reason,omitempty"`
	Err    error  `json:"-"`
}

// MergeAll merges sessions in order, each as [Client.Merge] does. A session that cannot be merged is left out, and the rest go on.
// The error is for an id that names no session, and then nothing is merged, or for an interruption, beside the results so far.
func (c *Client) MergeAll(ctx context.Context, ids []string, options MergeOptions) (results []MergeResult, err error) {
	defer c.leave(&err)
	records, err := c.opener.FindAll(ctx, ids)
	if err != nil {
		return nil, err
	}
	return newMergeQueue(ctx, c, options).run(ctx, describeEach(records, describe))
}

// MergeReady is [Client.MergeAll] for the repository's sessions that are ready and have no review flag, oldest first.
// With [MergeOptions.Update], those that have passed their check and now conflict, or have failed it in a merge, are among them.
func (c *Client) MergeReady(ctx context.Context, options MergeOptions) (results []MergeResult, err error) {
	defer c.leave(&err)
	queue := newMergeQueue(ctx, c, options)
	queue.ready = true
	all, err := c.List(ctx, false, 0)
	if err != nil {
		return nil, err
	}
	slices.Reverse(all)
	return queue.run(ctx, slices.DeleteFunc(all, func(info Info) bool { return !queue.admits(info) }))
}

// A mergeQueue lands sessions on one branch, one after another. Each landing is whole or not at all, so the queue can be killed and begun again.
type mergeQueue struct {
	MergeOptions
	client *Client
	// branch is the ref that the checkout was on at the start.
	branch string
	// ready says that the queue has chosen the sessions itself. Nobody has looked at them, so none with a review flag may land.
	ready bool
}

func newMergeQueue(ctx context.Context, c *Client, options MergeOptions) *mergeQueue {
	return &mergeQueue{MergeOptions: options, client: c, branch: cmp.Or(options.Branch, c.opener.CurrentBranch(ctx))}
}

// admits reports whether a session counts as ready. It tells the user why a session that has passed its check does not.
func (q *mergeQueue) admits(info Info) bool {
	passed := info.Verify != nil && info.Verify.Passed
	conflicts := passed && info.Status == StatusConflict
	failsMerged := passed && info.Status == StatusFailed && info.MergeFailure != "" && info.hasCompleted()
	cutShort := q.Update && q.wasUpdating(info)
	switch {
	case info.Status != StatusReady && !conflicts && !failsMerged && !cutShort:
		return false
	case len(info.ReviewFlags) > 0:
		q.client.book.Remark(fmt.Sprintf("%s is not included, since it has review flags; `berth show %[1]s` lists them", info.Session))
		return false
	case conflicts && !q.Update:
		q.client.book.Remark(info.Session + " is not included, since it conflicts with your branch; --update has the model resolve that")
		return false
	case failsMerged && !q.Update:
		q.client.book.Remark(info.Session + " is not included, since it has failed its check on your branch; --update has the model mend that")
		return false
	}
	return true
}

func (q *mergeQueue) run(ctx context.Context, sessions []Info) ([]MergeResult, error) {
	book := q.client.book
	results := []MergeResult{}
	for _, info := range sessions {
		if ctx.Err() != nil {
			return results, ctx.Err()
		}
		book.Flush()
		if q.Started != nil {
			q.Started(info.Session)
		}
		landed, err := q.landOrUpdate(ctx, info.Session)
		if err != nil && ctx.Err() != nil {
			return results, ctx.Err()
		}
		if landed.Session == "" { // it could not be taken
			landed.Info = info
			landed.setChangedFiles([]ChangedFile{})
		}
		result := newMergeResult(landed, publicError(book.Mask.Error(err)))
		results = append(results, result)
		book.Flush()
		if q.Ended != nil {
			q.Ended(result)
		}
	}
	return results, nil
}

func newMergeResult(landed Landed, err error) MergeResult {
	result := MergeResult{Landed: landed, Outcome: OutcomeError, Err: err}
	switch {
	case err == nil:
		result.Outcome = OutcomeMerged
		return result
	case errors.Is(err, ErrConflict):
		result.Outcome = OutcomeConflict
	case errors.Is(err, ErrCheckFailed):
		result.Outcome = OutcomeFailed
	case errors.Is(err, work.ErrFlagged):
		result.Outcome = OutcomeFlagged
	}
	result.Reason = hint.Cause(err)
	return result
}

// landOrUpdate merges a session. If that fails in a way that an update may cure, and the user has asked for it, it updates the session and merges again.
func (q *mergeQueue) landOrUpdate(ctx context.Context, id string) (Landed, error) {
	defer func() {
		if ctx.Err() == nil {
			_ = os.Remove(q.updatingFile(id)) // there is mostly none
		}
	}()
	landed, err := q.land(ctx, id)
	failed, _ := errors.AsType[*work.CheckError](err)
	conflict, _ := errors.AsType[*git.ConflictError](err)
	curable := failed != nil && canBeMended(failed.Verdict) || conflict != nil && !conflict.Uncommitted
	if !q.Update || !curable || q.client.opener.CurrentBranch(ctx) != q.branch {
		return landed, err
	}
	if q.ready {
		if err := os.WriteFile(q.updatingFile(id), nil, 0o600); err != nil {
			return landed, err
		}
	}
	options := UpdateOptions{NoVerify: q.NoVerify, Attended: q.Attended}
	updated, updateErr := updater{UpdateOptions: options, client: q.client, known: failed}.run(ctx, id)
	if updated.Session != "" {
		landed = Landed{Info: updated.Info}
		landed.setChangedFiles([]ChangedFile{})
	}
	switch {
	case updateErr == nil:
		return q.land(ctx, id)
	case errors.Is(updateErr, ErrConflict), errors.Is(updateErr, ErrCheckFailed):
		return landed, updateErr
	case failed != nil:
		return landed, fmt.Errorf("%w\nit cannot be updated: %w", failed, hint.Flatten(updateErr))
	}
	return landed, fmt.Errorf("%w\nit cannot be updated: %w", conflict, hint.Flatten(updateErr))
}

// updatingFile exists while a queue of ready sessions updates a session. An update takes the pass away,
// so without the file, a queue that is begun again after a crash would no longer count the session as ready.
func (q *mergeQueue) updatingFile(id string) string {
	return filepath.Join(q.client.book.Home.Session(id), "updating")
}

// wasUpdating reports whether an earlier queue was cut short while it updated a session.
func (q *mergeQueue) wasUpdating(info Info) bool {
	_, err := os.Stat(q.updatingFile(info.Session))
	return err == nil && (info.State == Finished || info.State == Crashed)
}

// land merges the session that the user means.
func (q *mergeQueue) land(ctx context.Context, id string) (Landed, error) {
	s, err := q.client.take(ctx, id)
	if err != nil {
		return Landed{}, err
	}
	landed, err := q.landTaken(ctx, s)
	return landed, errors.Join(err, s.Close())
}

// landTaken merges a session that this process has.
func (q *mergeQueue) landTaken(ctx context.Context, s *work.Session) (Landed, error) {
	way := work.Merge
	if q.Squash {
		way = work.Squash
	}
	terms := work.Terms{Message: q.Message, Branch: q.branch, Unflagged: q.ready, Version: q.Versions[s.ID()]}
	checked := false
	if !q.NoVerify {
		terms.Check = func(ctx context.Context, commit string) (agent.Verify, error) {
			checked = true
			return q.check(ctx, s, commit)
		}
	}
	passed := s.Record().Passed()
	var conflicts []string
	result, err := s.LandOnTerms(ctx, way, terms)
	if failed, ok := errors.AsType[*work.CheckError](err); ok {
		s.Ledger.Note("not merged, since " + err.Error() + "\n" + failed.Verdict.Output)
		err = hint.For(err).Hint("`berth merge --update %s` has the model mend the work, and --no-verify merges it as it is", s.ID())
	} else if conflict, ok := errors.AsType[*git.ConflictError](err); ok && !conflict.Uncommitted {
		s.Ledger.Note("not merged, since it conflicts in " + strings.Join(conflict.Paths, ", "))
		conflicts = describeEach(conflict.Paths, q.client.Mask)
	}
	landed := q.client.describeLanding(s.Record(), result)
	landed.setConflicts(conflicts)
	landed.Unchecked = passed && !s.Record().Passed()
	landed.Checked = checked && s.Record().Passed()
	return landed, err
}

// check runs a session's check on a commit of the merged files.
// A failure says nothing of the session's own files, so it is shown, and not stored as their verdict.
func (q *mergeQueue) check(ctx context.Context, s *work.Session, commit string) (agent.Verify, error) {
	verdict, err := restingSession{q.client, s, q.Attended}.check(ctx, commit)
	if err != nil && ctx.Err() == nil {
		err = hint.For(err).Hint("`berth merge --no-verify %s` merges the work without a check", s.ID())
	}
	if err == nil && !verdict.Passed {
		verdict.Attempt = 1
		s.Ledger.Show(verdict)
	}
	return verdict, err
}
