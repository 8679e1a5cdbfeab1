package session

import (
	"slices"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/standing"
)

// WorkStatus says what there is to do about a session.
type WorkStatus string

// The statuses of a session.
const (
	StatusRunning WorkStatus = "running"
	// StatusWaiting is for the state [Waiting].
	StatusWaiting WorkStatus = "waiting"
	// StatusReady is for work that has passed its check, and has not changed since.
	StatusReady WorkStatus = "ready"
	// StatusUnchecked is for work on which no check has passed or failed.
	StatusUnchecked WorkStatus = "unchecked"
	// StatusFailed says that the check or the run has failed, or the check of a merge: see [Info.MergeFailure].
	StatusFailed WorkStatus = "failed"
	// StatusStopped says that a limit, an interrupt or a crash has ended the last turn.
	StatusStopped WorkStatus = "stopped"
	// StatusConflict is for work that would be ready or unchecked, but conflicts with the user's current branch. [Info.Verify] says which.
	StatusConflict WorkStatus = "conflict"
	// StatusEmpty says that the session has no work, on its branch or anywhere else.
	StatusEmpty     WorkStatus = "empty"
	StatusMerged    WorkStatus = "merged"
	StatusDiscarded WorkStatus = "discarded"
)

// WorkStatuses returns all statuses.
func WorkStatuses() []WorkStatus {
	return []WorkStatus{
		StatusRunning, StatusWaiting, StatusReady, StatusUnchecked, StatusFailed,
		StatusStopped, StatusConflict, StatusEmpty, StatusMerged, StatusDiscarded,
	}
}

// statusOfState has the states that decide the status by themselves.
var statusOfState = map[store.State]WorkStatus{
	store.Running: StatusRunning, store.Waiting: StatusWaiting, store.Crashed: StatusStopped,
	store.Merged: StatusMerged, store.Discarded: StatusDiscarded,
}

// failureReasons are the stop reasons of a turn that has failed.
var failureReasons = []agent.StopReason{agent.VerifyFailed, agent.StepFailed, agent.ProviderError, agent.AgentError, agent.SandboxError}

// storedStatus returns the status that a session's own record shows.
func storedStatus(r store.Session) WorkStatus {
	if status, decided := statusOfState[r.State]; decided {
		return status
	}
	// A command that the user has run to look at a model's work says nothing about that work.
	commandFailed := r.ExitCode != nil && *r.ExitCode != 0 && r.Model == "" && !r.Passed()
	switch reason := agent.StopReason(r.StopReason); {
	case slices.Contains(failureReasons, reason):
		return StatusFailed
	case reason != agent.Completed && reason != "":
		return StatusStopped
	case commandFailed, r.Verified != nil && !r.Passed(), r.MergeHasFailed():
		return StatusFailed
	case len(r.Changed) == 0 && !mayHaveOtherWork(r):
		return StatusEmpty
	case r.Passed() && len(r.Changed) > 0 && r.Location() == store.InWorktree: // the user's own folder changes unseen
		return StatusReady
	}
	return StatusUnchecked
}

// mayHaveOtherWork reports whether a session may have work that its changed files do not show.
func mayHaveOtherWork(r store.Session) bool {
	return len(r.LeftOut) > 0 || r.Unsaved && !r.Kept || r.Unpublished || !r.Location().HasCheckpoints()
}

// holdsWork reports whether discarding the session could lose something.
func (i Info) holdsWork() bool {
	return i.Status != StatusMerged && i.Status != StatusDiscarded && i.Status != StatusEmpty
}

// hasCompleted reports whether the session's last turn has come to its end without a failure or a limit.
func (i Info) hasCompleted() bool { return i.StopReason != nil && *i.StopReason == agent.Completed }

// setConflicts notes the paths at which the work conflicts with the user's branch, if there are any.
func (i *Info) setConflicts(paths []string) {
	i.Conflicts = paths
	if len(paths) > 0 && (i.Status == StatusReady || i.Status == StatusUnchecked) {
		i.Status = StatusConflict
	}
}

// describeStanding describes a session as its files and the user's current branch are now.
func describeStanding(s standing.Standing) Info {
	info := describe(s.Record)
	info.Behind = s.Behind
	info.setConflicts(s.Conflicts)
	switch {
	case s.Landed:
		info.Status = StatusMerged
	case info.Status == StatusReady && s.Unreadable:
		info.Status = StatusUnchecked
	}
	return info
}
