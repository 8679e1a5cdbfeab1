package store

import (
	"encoding/json"
	"time"

	"github.com/berth/berth/backends"
)

// Session is the state of a session. Its JSON form is part of the store's
// format: fields may be added, but none changes its name or meaning.
type Session struct {
	number int64

	ID      string    `json:"id"`
	Created time.Time `json:"created"`
	// Title is the beginning of the first task or command.
	Title string `json:"title"`
	State State  `json:"state"`

	// Parent is the session that this one belongs to, and Role says as what. Only [Store.Promote] changes Parent.
	Parent      string `json:"-"`
	HasChildren bool   `json:"-"`
	Role        Role   `json:"role,omitempty"`
	// Step and Item place a session in its parent's pipeline.
	Step string `json:"step,omitempty"`
	Item string `json:"item,omitempty"`
	// Pipeline is set for a session that runs one.
	Pipeline *Pipeline `json:"pipeline,omitempty"`
	// Aside says that a chat has started the session beside itself.
	Aside bool `json:"aside,omitempty"`
	// Worked says that a command or a tool has changed the session's files, whatever is left of that.
	Worked bool `json:"worked,omitempty"`
	// Winner is the attempt that has taken the place of a [Contest].
	Winner string `json:"winner,omitempty"`

	// Repo is the repository's git directory or, with Private, the folder that was in none.
	Repo    string `json:"repo"`
	Private bool   `json:"private,omitempty"`
	// FirstRepo is what Repo was before the repository was moved.
	FirstRepo string `json:"first_repo,omitempty"`
	// Lender is the session whose private repository this one uses.
	Lender string `json:"lender,omitempty"`
	// Checkout is the user's folder, and Dir where commands start, relative to it.
	Checkout string `json:"checkout"`
	Dir      string `json:"dir,omitempty"`
	// InPlace and Project are the stored form of [Session.Location]. Project is the folder on the SSH host.
	InPlace bool   `json:"in_place,omitempty"`
	Project string `json:"project,omitempty"`
	// Image is the one that the repository asks for, and DevImage the one in its devcontainer.json.
	Image    string `json:"image,omitempty"`
	DevImage string `json:"dev_image,omitempty"`
	// Prepare is set only by the command line. Each turn reads the repository's own from the checkout.
	Prepare Script `json:"prepare,omitzero"`
	Setup   Script `json:"setup,omitzero"`
	Check   Script `json:"check,omitzero"`
	// FirstBase is the commit that the user has begun with: this session, or the session that it comes from.
	FirstBase string `json:"first_base,omitempty"`
	// Unprepared has the preparation's commands that have failed on that commit, so that their failure says nothing about the work.
	Unprepared []string `json:"unprepared,omitempty"`
	// LeftBehind names some of the checkout's ignored files, which no sandbox gets.
	LeftBehind []string `json:"left_behind,omitempty"`

	// Agent names the agent of the last turn that had a model. It is empty for Berth's own.
	Agent string `json:"agent,omitempty"`
	// Hosted is what lets that agent go on with its own conversation.
	Hosted Hosted `json:"hosted,omitzero"`
	Model  string `json:"model,omitempty"`
	// Pinned are the settings, as KEY=VALUE, by which a command line chose the model.
	Pinned   []string      `json:"pinned,omitempty"`
	Toolsets []string      `json:"toolsets,omitempty"`
	Backend  backends.Name `json:"backend"`
	Confined bool          `json:"confined"`
	Network  string        `json:"network"`
	// Terminal holds the settings that a later turn's sandbox keeps.
	Terminal []Setting `json:"terminal,omitempty"`
	// Sandboxes are those that may still exist, with the one in use last.
	// MovedAt counts the checkpoints that there were when that took over.
	Sandboxes []Sandbox `json:"sandboxes,omitempty"`
	MovedAt   int       `json:"moved_at,omitempty"`
	// Detached is set once the session has had a turn on another machine.
	Detached *Detached `json:"detached,omitempty"`
	// Unsaved says that the sandbox in use may hold commits or files that no checkpoint has.
	Unsaved bool `json:"unsaved,omitempty"`
	// Unpublished says that the branch may lack the last checkpoint, though no turn is running.
	Unpublished bool `json:"unpublished,omitempty"`

	Base string `json:"base"`
	// Snapshot says that Base holds the checkout's uncommitted changes.
	Snapshot bool `json:"snapshot,omitempty"`
	// BaseBranch is the ref that the checkout was on when the session began.
	BaseBranch string `json:"base_branch,omitempty"`
	// WorkBase is the commit that Changed counts from: Base, until a rebase moves it.
	// CommittedBase is the commit below the uncommitted changes in WorkBase, or else WorkBase itself.
	WorkBase      string `json:"work_base,omitempty"`
	CommittedBase string `json:"committed_base,omitempty"`

	Head     string `json:"head"`
	Branch   string `json:"branch,omitempty"`
	Worktree string `json:"worktree,omitempty"`
	// MergedHead was last merged, as the commit MergedInto.
	MergedHead string `json:"merged_head,omitempty"`
	MergedInto string `json:"merged_into,omitempty"`
	// FailedMerge is the last merge, if its files have failed the check. See [Session.MergeHasFailed].
	FailedMerge FailedMerge `json:"failed_merge,omitzero"`
	// Removed says that the session's files and checkpoints are gone.
	Removed bool `json:"removed,omitempty"`
	// Rescued is the folder that has the files of a session which was discarded after its repository had gone.
	Rescued string `json:"rescued,omitempty"`
	// StartsAt is the checkpoint from which the work counts.
	StartsAt int `json:"starts_at,omitempty"`
	// Known counts the checkpoints that the model has made or been told of.
	Known int `json:"known,omitempty"`

	StopReason string `json:"stop_reason,omitempty"`
	StopDetail string `json:"stop_detail,omitempty"`
	Answer     string `json:"answer,omitempty"`
	// Error is that of the last turn, whole. ExitCode is set if that ran the user's own command.
	Error    string `json:"error,omitempty"`
	ExitCode *int   `json:"exit_code,omitempty"`
	// Verified is the last check's outcome. One that passed holds only until the files change.
	Verified *Verified `json:"verified,omitempty"`
	// PassedTree is the tree on which the check has last passed. Where it is empty, that was the tree of Head.
	PassedTree string    `json:"passed_tree,omitempty"`
	Changed    []Changed `json:"changed,omitempty"`
	// BeganWith is the user's uncommitted changes, which a merge commits too.
	BeganWith []Changed `json:"began_with,omitempty"`
	// LeftOut is the work that is not on the branch.
	LeftOut []LeftOut `json:"left_out,omitempty"`
	Flags   []Flag    `json:"flags,omitempty"`
	// FailedHooks and OneSided are among the Flags, though the files alone do not show them.
	// FailedHooks has the user's git hooks that failed when they last ran.
	FailedHooks []Flag     `json:"failed_hooks,omitempty"`
	OneSided    []OneSided `json:"one_sided,omitempty"`
	// MessagesDueAfter, if set, is the commit after which the messages have yet to pass the commit-msg hook.
	MessagesDueAfter string `json:"messages_due_after,omitempty"`

	// Granted has digests of what the user has approved for the whole session.
	Granted []string `json:"granted,omitempty"`
	Denied  []Denial `json:"denied,omitempty"`
	// Skills are those whose files a sandbox of the session's must have.
	Skills []string `json:"skills,omitempty"`
	// Saved counts the writes to memory and skills, which the events hold.
	Saved int `json:"saved,omitempty"`

	Turns        int `json:"turns"`
	InputTokens  int `json:"input_tokens"`
	OutputTokens int `json:"output_tokens"`
	CachedTokens int `json:"cached_tokens"`
	// Cost is in dollars, and nil where none is known. Seconds counts the time of all turns with a model.
	Cost    *float64 `json:"cost,omitempty"`
	Seconds float64  `json:"seconds,omitempty"`
	// Said counts the user's messages in the conversation, and SaidAt is the time of its latest message.
	Said   int       `json:"said,omitempty"`
	SaidAt time.Time `json:"said_at,omitzero"`
	// RetryAt is when a model that is down, or at its rate limit, will be asked again.
	RetryAt time.Time `json:"retry_at,omitzero"`
	// CutOff counts the session's sandboxes, those of its checks included, whose connections it is waiting for.
	CutOff int `json:"cut_off,omitempty"`
	// Queued says that the session is stored as running, but waits for a slot among those that were started with it.
	Queued bool `json:"queued,omitempty"`
	// Kept says that whoever holds the session is idle, and lets go when asked.
	Kept bool `json:"kept,omitempty"`
	// Pending is a task that the conversation does not have yet.
	Pending string `json:"pending,omitempty"`
	// Heard is the position of the last told message that has gone to Pending, and from there to the conversation.
	Heard int64 `json:"heard,omitempty"`
	// PendingImages are the pictures that go with that task.
	PendingImages []Image `json:"pending_images,omitempty"`
}

// OwnAgent is the name of Berth's own agent.
const OwnAgent = "berth"

// AgentName returns the name of the session's agent, or nothing if no model has worked in the session.
func (s Session) AgentName() string {
	if s.Agent == "" && s.Model != "" {
		return OwnAgent
	}
	return s.Agent
}

// SetAgent notes the agent of a turn. An agent that takes over from another has no conversation of its own yet.
func (s *Session) SetAgent(name string) {
	if name != s.Agent {
		s.Agent = name
		s.Hosted = Hosted{}
	}
}

// Hosted says where a hosted agent's own conversation is.
type Hosted struct {
	// Session is the agent's id for the conversation.
	Session string `json:"session,omitempty"`
	// Mark is also in the sandbox that the agent last ran in, which has the agent's latest state.
	Mark string `json:"mark,omitempty"`
	// Saved counts the session's messages that the host's copy of that state has. It is zero without a copy.
	Saved int `json:"saved,omitempty"`
}

// Image describes a picture, as a message of the conversation does. Its data is in a file of the session's.
type Image struct {
	Name   string `json:"name"`
	Type   string `json:"media_type"`
	Width  int    `json:"width"`
	Height int    `json:"height"`
	ID     string `json:"sha256"`
}

// Role is what a session was started for. It is empty for the user's own task or command.
type Role string

// The roles.
const (
	Subagent Role = "subagent"
	// Command is a pipeline's step without a model.
	Command Role = "command"
	// Attempt is one of several at the same task, which a Contest starts.
	Attempt Role = "attempt"
	Contest Role = "contest"
	// Checker runs its parent's check, and Preparer prepares an environment.
	Checker  Role = "checker"
	Preparer Role = "preparer"
	// Scratch runs the commands of a model that is only to make a plan.
	Scratch Role = "scratch"
	// Resolver resolves a conflict of its parent's. Its files may hold conflict markers, so it has no branch.
	Resolver Role = "resolver"
)

// Throwaway reports whether nothing that such a session writes is work. It is deleted when it has ended.
func (r Role) Throwaway() bool { return r == Checker || r == Preparer || r == Scratch }

// Pipeline is what a pipeline needs to go on. Its events have the steps that have finished.
type Pipeline struct {
	File string `json:"file"`
	// Inputs leaves out those that hold a secret.
	Inputs map[string]string `json:"inputs,omitempty"`
	// Start is the commit that steps without needs begin with, and Result the one with the work so far.
	Start  string `json:"start,omitempty"`
	Result string `json:"result,omitempty"`
}

// Verified is the outcome of a turn's checks.
type Verified struct {
	Passed   bool `json:"passed"`
	Attempts int  `json:"attempts"`
}

// FailedMerge is a merge that was not made, because the merged files had failed the session's check.
type FailedMerge struct {
	// Head was to be merged into the user's commit Into.
	Head string `json:"head"`
	Into string `json:"into,omitempty"`
	// Reason says how the check has failed.
	Reason string `json:"reason"`
}

// MergeHasFailed reports whether the session's present work has failed its check in a merge.
func (s Session) MergeHasFailed() bool {
	return s.State == Finished && s.FailedMerge.Head != "" && s.FailedMerge.Head == s.Head
}

// Script is commands that Berth runs for a session.
type Script struct {
	Lines []string `json:"lines,omitempty"`
	// Typed says that they are the user's own, and Masked that a secret was taken out of them.
	Typed  bool `json:"typed,omitempty"`
	Masked bool `json:"masked,omitempty"`
	// AtTop has them run at the top of the workspace, and not where commands start.
	AtTop bool `json:"at_top,omitempty"`
}

// Setting is one key with its value. Typed says that it was on the command line.
type Setting struct {
	Key   string `json:"key"`
	Value string `json:"value"`
	Typed bool   `json:"typed,omitempty"`
}

// Sandbox is a place where a session has run.
type Sandbox struct {
	Backend backends.Name `json:"backend"`
	// Address and Shape are in forms of the backend's own. A sandbox of another shape replaces this one.
	Address json.RawMessage `json:"address,omitempty"`
	Shape   json.RawMessage `json:"shape,omitempty"`
	// Expires says that the sandbox removes itself.
	Expires bool `json:"expires,omitempty"`
}

// Is reports whether both are the same place.
func (s Sandbox) Is(other Sandbox) bool {
	return s.Backend == other.Backend && string(s.Address) == string(other.Address)
}

// Changed is one file of a session's work.
type Changed struct {
	Path       string `json:"path"`
	Status     string `json:"status"`
	Insertions int    `json:"insertions,omitempty"`
	Deletions  int    `json:"deletions,omitempty"`
}

// LeftOut is a file, a branch or a stash that the session's branch does not have.
type LeftOut struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
	// Copy is a file on this machine that holds it.
	Copy string `json:"copy,omitempty"`
}

// Flag is a change that deserves a look before it is merged.
type Flag struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
	// Blob is the content in which a secret of that Kind was found.
	Blob string `json:"blob,omitempty"`
	Kind string `json:"kind,omitempty"`
}

// OneSided is a file whose conflict a model has resolved by keeping only one side.
type OneSided struct {
	Path string `json:"path"`
	// Resolver is the child that did so.
	Resolver string `json:"resolver"`
	// Base is the commit that an update has put the work on. It is empty for a conflict within a pipeline.
	Base string `json:"base,omitempty"`
}

// Denial is a command that the policy did not let run.
type Denial struct {
	Command string `json:"command"`
	Reason  string `json:"reason"`
	// Unattended says that nobody was there to approve the command.
	Unattended bool `json:"unattended,omitempty"`
}
