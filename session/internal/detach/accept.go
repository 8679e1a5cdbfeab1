package detach

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/internal/git"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/gate"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/toolset"
	"github.com/berth/berth/session/internal/work"
	"github.com/berth/berth/worktree"
)

// This file says what is believed of a host's records. Whatever names a path, a command, a setting or a sandbox on this machine stays as it is here.

// The most that is taken of one session's requests, and of its pictures or its left-out work.
const (
	maxRequests = 100
	maxFiles    = 1000
)

// An invalidError says that a host has sent what no Berth would.
type invalidError string

func (e invalidError) Error() string { return string(e) }

func invalidf(format string, args ...any) error { return invalidError(fmt.Sprintf(format, args...)) }

var idPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z]{1,20}-[a-z]{1,20}(-[0-9]{1,6})?$`) })

var (
	childRoles        = []store.Role{store.Subagent, store.Command, store.Attempt, store.Resolver}
	checkpointReasons = []worktree.Reason{worktree.Start, worktree.Setup, worktree.Work, worktree.Child, worktree.Steps, worktree.Edit}
	stopReasons       = []agent.StopReason{
		agent.Completed, agent.MaxTurns, agent.GuardrailStop, agent.Budget, agent.Timeout, agent.VerifyFailed,
		agent.StepFailed, agent.ProviderError, agent.AgentError, agent.SandboxError, agent.Interrupted,
	}
	defaultPorts = map[string]string{"http": "80", "https": "443"}
)

// decodeEvents also returns the commit of the last checkpoint among the events, if any.
func decodeEvents(rows []store.Event, record store.Session) (events []ledger.Copied, last string, err error) {
	for _, row := range rows {
		copied, err := ledger.Decode(row)
		if err != nil {
			return nil, "", invalidf("%.200s", err)
		}
		switch event := copied.Event.(type) {
		case agent.Checkpoint:
			if !git.IsID(event.Commit) || !slices.Contains(checkpointReasons, worktree.Reason(event.Reason)) {
				return nil, "", invalidf("a checkpoint has the commit %.80q and the reason %.20q", event.Commit, event.Reason)
			}
			last = event.Commit
		case agent.SessionStarted: // the host's local backend is this machine's ssh
			event.Backend = string(record.Backend)
			copied.Event = event
		case agent.ChildStarted:
			event.Backend = string(record.Backend)
			copied.Event = event
		}
		events = append(events, copied)
	}
	return events, last, nil
}

// childOf returns the first record of a child's replica, on its parent's base.
func childOf(parent, theirs store.Session, toolsets toolset.Catalog) (store.Session, error) {
	if !slices.Contains(childRoles, theirs.Role) || (theirs.Role == store.Attempt) != (parent.Role == store.Contest) || !git.IsID(theirs.Base) {
		return store.Session{}, invalidf("the child %s has the role %.20q and the base %.80q", theirs.ID, theirs.Role, theirs.Base)
	}
	child := work.Derive(parent, theirs.Title, work.BaseOf(parent))
	child.ID = theirs.ID
	child.Created = theirs.Created
	child.Parent = parent.ID
	child.Role = theirs.Role
	child.State = store.Running
	child.Step = theirs.Step
	child.Item = theirs.Item
	child.Backend = parent.Backend
	child.Confined = parent.Confined
	child.Toolsets = toolsets.ForChild(parent.Toolsets, theirs.Toolsets)
	child.Removed = theirs.Removed
	if child.Role == store.Attempt {
		child.Check = parent.Check
	}
	there := parent.Detached
	child.Detached = &store.Detached{Sandbox: there.Sandbox, Host: there.Host, Agents: there.Agents, Away: true, Checkpoint: theirs.Base}
	return child, nil
}

// copyProgress copies what changes while a session runs.
func copyProgress(r *store.Session, theirs store.Session, mask func(string) string) {
	// A resume sends the keys of the session's agent, so the host must not get to choose another.
	isForeign := func(name string) bool { return !slices.Contains(r.Detached.Agents, name) }
	if !slices.ContainsFunc(strings.Split(theirs.AgentName(), ","), isForeign) {
		r.Model = theirs.Model
		r.SetAgent(theirs.Agent)
	}
	r.Turns = theirs.Turns
	r.InputTokens = theirs.InputTokens
	r.OutputTokens = theirs.OutputTokens
	r.CachedTokens = theirs.CachedTokens
	r.Cost = theirs.Cost
	r.Seconds = theirs.Seconds
	r.Said = theirs.Said
	r.SaidAt = theirs.SaidAt
	r.RetryAt = theirs.RetryAt
	r.Queued = theirs.Queued
	r.Denied = theirs.Denied
	r.Pending = mask(theirs.Pending)
	r.PendingImages = theirs.PendingImages
	r.OneSided = slices.DeleteFunc(theirs.OneSided, func(file store.OneSided) bool { return file.Base != "" })
}

// copyOutcome copies how a turn has ended. The session has so many checkpoints on this machine.
func copyOutcome(r *store.Session, theirs store.Session, checkpoints int, mask func(string) string) error {
	switch {
	case theirs.State == store.Crashed:
		return nil // it stays stored as running
	case !slices.Contains(stopReasons, agent.StopReason(theirs.StopReason)) && (!r.Removed || theirs.StopReason != ""):
		return invalidf("%.40q is no stop reason", theirs.StopReason)
	case theirs.State == store.Merged && r.Parent != "", r.MergedHead == r.Head:
		r.State = store.Merged
	case r.Removed:
		r.State = store.Discarded
	default:
		r.State = store.Finished
	}
	if r.Removed && git.IsID(theirs.Head) { // the child's work counts only as a part of its parent's, which is worked out here
		r.Head = theirs.Head
		r.Changed = theirs.Changed
	}
	r.StopReason = theirs.StopReason
	r.StopDetail = mask(theirs.StopDetail)
	r.Answer = mask(theirs.Answer)
	r.Error = mask(theirs.Error)
	r.ExitCode = theirs.ExitCode
	r.Verified = theirs.Verified
	r.PassedTree = ""
	if git.IsID(theirs.PassedTree) {
		r.PassedTree = theirs.PassedTree
	}
	r.Known = min(max(theirs.Known, 0), checkpoints)
	return nil
}

// localRequest returns a request of the host's as it waits on this machine.
func (r *replica) localRequest(theirs gate.Request) gate.Request {
	record, mask := r.record(), r.book().Mask
	request := gate.Request{
		Session: record.ID, Command: mask.Text(theirs.Command), Reason: mask.Text(theirs.Reason), Created: theirs.Created,
		Where: fmt.Sprintf("%s %s,%s", record.Backend, r.link.host, strings.TrimPrefix(theirs.Where, "local,")), File: r.hosts.Opener.Settings.File(),
	}
	for parent := record.Parent; parent != ""; parent = record.Parent {
		request.Above = append(request.Above, parent)
		record, _ = r.book().Lookup(parent) // a failure ends the list
	}
	isWide := func(rule string) bool { return !isNarrow(rule, theirs.Setting, request.Command) }
	if len(theirs.Always) > 0 && !slices.ContainsFunc(theirs.Always, isWide) {
		request.Setting = theirs.Setting
		request.Always = theirs.Always
	}
	return request
}

// isNarrow reports whether a rule for a setting has no wildcard, and names only what the request does. An approval for always adds the rule to this machine's settings.
func isNarrow(rule, setting, request string) bool {
	switch setting {
	case "command_allowlist":
		if strings.ContainsAny(strings.NewReplacer("[*]", "", "[?]", "", "[[]", "").Replace(rule), "*?[") || strings.Contains(rule, "${") {
			return false
		}
		asked, words := wordsOf(request), wordsOf(strings.NewReplacer("[*]", "*", "[?]", "?", "[[]", "[").Replace(rule))
		return len(words) > 0 && !slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(asked, word) })
	case "terminal.network_allow":
		return request == "connect to "+rule && !strings.ContainsAny(rule, "*/$") && strings.Contains(rule, ":")
	case "terminal.upload_allow":
		_, address, _ := strings.Cut(strings.TrimPrefix(request, "upload: "), " ")
		u, err := url.Parse(address)
		return err == nil && rule == net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPorts[u.Scheme])) && !strings.ContainsAny(rule, "*$")
	}
	return false
}

// wordsOf splits a shell line at its spaces, quotes and operators.
func wordsOf(line string) []string {
	return strings.FieldsFunc(line, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("'\"`\\;&|()<>", r) })
}
