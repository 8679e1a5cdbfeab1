package session

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/session/internal/ledger"
	"github.com/berth/berth/session/internal/standing"
	"github.com/berth/berth/session/internal/work"
)

// State is where a session stands.
type State string

// The states of a session.
const (
	Running State = "running"
	// Waiting is a running session with a request that waits for a person, with a model that is down, with a sandbox that is out of reach, or without a slot yet in [Client.RunEach]. [Info.WaitingFor] says which.
	Waiting  State = "waiting"
	Finished State = "finished"
	// Crashed is a session whose process died. It can be resumed.
	Crashed   State = "crashed"
	Merged    State = "merged"
	Discarded State = "discarded"
)

// The values of [Info.WaitingFor].
const (
	forApproval = "approval"
	forModel    = "model"
	forSandbox  = "sandbox"
	forSlot     = "slot"
)

// Role says what a session was started for. It is empty for the user's own task or command.
type Role string

// The roles of a session.
const (
	RoleSubagent Role = "subagent"
	// RoleCommand is a pipeline's step without a model.
	RoleCommand Role = "command"
	RoleAttempt Role = "attempt"
	// RoleContest is a session whose attempts have no winner, or none yet.
	RoleContest Role = "contest"
	// RoleResolver has resolved a conflict for its parent, or has tried to.
	RoleResolver Role = "resolver"
)

// Info describes a session. Its JSON form is that of the command line.
type Info struct {
	Session    string            `json:"session"`
	State      State             `json:"state"`
	Status     WorkStatus        `json:"status"`
	StopReason *agent.StopReason `json:"stop_reason"`
	StopDetail *string           `json:"stop_detail"`
	Answer     string            `json:"answer"`

	Backend  string `json:"backend"`
	Confined bool   `json:"confined"`
	Network  string `json:"network"`

	// Branch and Worktree are nil for a session that has no branch, or no worktree.
	Branch       *string       `json:"branch"`
	Worktree     *string       `json:"worktree"`
	Base         string        `json:"base"`
	Head         string        `json:"head"`
	ChangedFiles []ChangedFile `json:"changed_files"`
	// BeganWith is the uncommitted changes of [Start.Dirty], which a merge commits too.
	BeganWith []ChangedFile `json:"began_with,omitempty"`
	// LeftOut is the work that the branch does not have, with the work of subagents and steps.
	LeftOut     []LeftOut    `json:"left_out"`
	ReviewFlags []ReviewFlag `json:"review_flags"`

	// Turns counts the model's replies, as agent.max_turns does.
	Turns    int           `json:"turns"`
	Usage    model.Usage   `json:"usage"`
	Verify   *Verification `json:"verify"`
	Denied   []Denial      `json:"denied"`
	Children []Info        `json:"children"`

	// WaitingFor is approval, model, sandbox or slot, while the state is [Waiting].
	WaitingFor string `json:"waiting_for,omitempty"`
	// Saved has the session's writes to memory and skills.
	Saved []agent.Saved `json:"saved,omitempty"`
	// Error is the last turn's error. Exit is the exit code, if the last turn ran the user's own command.
	Error string `json:"error,omitempty"`
	Exit  *int   `json:"exit_code,omitempty"`
	// Parent is the session that has started this session.
	Parent string `json:"parent,omitempty"`
	Role   Role   `json:"role,omitempty"`
	// Pipeline is the file that the session runs. Step and Item place the session in its parent's pipeline.
	Pipeline string `json:"pipeline,omitempty"`
	Step     string `json:"step,omitempty"`
	Item     string `json:"item,omitempty"`
	// Seconds is the time that the session has worked, apart from the user's own commands.
	Seconds float64 `json:"seconds"`

	// Title is the beginning of the first task.
	Title   string    `json:"title"`
	Created time.Time `json:"created"`
	// Agent is berth, or the name of a hosted agent. It is empty for a session in which no model has worked.
	Agent string `json:"agent,omitempty"`
	Model string `json:"model,omitempty"`
	// Checkout is the user's folder, and InPlace says that the session works in it.
	Checkout string `json:"checkout"`
	InPlace  bool   `json:"in_place"`
	// RemoteFolder is the folder on an SSH host that the session works in, in place of the checkout.
	RemoteFolder string `json:"remote_folder,omitempty"`
	// Host is the SSH host that has run the last turn by itself, as [Start.Detach] asks.
	// HostSilent says that it runs the session, and has not answered just now, so the session may have got further.
	Host       string `json:"host,omitempty"`
	HostSilent bool   `json:"host_silent,omitempty"`
	// Insertions and Deletions count the lines of ChangedFiles.
	Insertions int `json:"insertions"`
	Deletions  int `json:"deletions"`
	// Behind counts the commits of the user's current branch that the session's base lacks, and Conflicts has the
	// paths at which a merge would conflict. [Client.List], [Client.Show], [Client.Wait] and the end of a run fill them in.
	Behind    int      `json:"behind"`
	Conflicts []string `json:"conflicts,omitempty"`
	// MergeFailure says how the check has failed on the files of the last merge. It is empty once the work has changed,
	// or the user's branch lacks the commit that the merge was made on. [Info.Verify] is for the session's own files.
	MergeFailure string `json:"merge_failure,omitempty"`
	// Notices has the notices since the last turn began. [Client.Show], [Client.Wait] and the end of a turn fill them in.
	Notices []string `json:"notices,omitempty"`
	// Unheard has the messages of [Client.Tell] that the model has yet to get. It is filled in as Notices is.
	Unheard []string `json:"unheard,omitempty"`
	// Checkpoints are filled in by [Client.Show] and [Client.Undo].
	Checkpoints []agent.Checkpoint `json:"checkpoints,omitempty"`
}

// IsQueued reports whether the session waits for a slot in [Client.RunEach].
func (i Info) IsQueued() bool { return i.WaitingFor == forSlot }

// ChangedFile is a file that the session added, modified or deleted.
type ChangedFile struct {
	Path   string `json:"path"`
	Status string `json:"status"`
	// Source is set only after a merge, on a file that has come along with the
	// session's work. It is uncommitted or upstream.
	Source string `json:"source,omitempty"`

	Insertions int `json:"-"`
	Deletions  int `json:"-"`
}

// LeftOut is work that does not reach the session's branch.
type LeftOut struct {
	// Path is a file's path, or the name of a branch or a stash in the sandbox.
	Path   string `json:"path"`
	Reason string `json:"reason"`
	// Copy is a file on this machine with the content, or a git bundle with the commits. Without a copy, only the sandbox has the work.
	Copy string `json:"copy,omitempty"`
	// Session is set for the work of a subagent or a step.
	Session string `json:"session,omitempty"`
}

// ReviewFlag names a change that deserves a look before it is merged.
type ReviewFlag struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// Verification is the outcome of checking a session's work.
type Verification struct {
	Passed   bool `json:"passed"`
	Attempts int  `json:"attempts"`
}

// Denial is a command that the policy did not let run.
type Denial struct {
	Command string `json:"command"`
	Reason  string `json:"reason"`
	// Unattended says that the command needed an approval, and that nobody was there to ask.
	Unattended bool `json:"-"`
}

// describe returns what a session's own record says.
func describe(s store.Session) Info {
	info := Info{
		Session: s.ID, State: State(s.State), Status: storedStatus(s), Answer: s.Answer,
		StopReason: optional(agent.StopReason(s.StopReason)), StopDetail: optional(s.StopDetail),
		Backend: string(s.Backend), Confined: s.Confined, Network: s.Network,
		Branch: optional(s.Branch), Worktree: optional(s.Worktree), Base: cmp.Or(s.WorkBase, s.Base), Head: s.Head,
		Turns: s.Turns, Usage: ledger.Usage(s),
		Children: []Info{},
		Title:    s.Title, Created: s.Created, Agent: s.AgentName(), Model: s.Model, Checkout: s.Checkout, InPlace: s.InPlace, RemoteFolder: s.Project,
		Error: s.Error, Exit: s.ExitCode, Parent: s.Parent, Role: Role(s.Role), Step: s.Step, Item: s.Item, Seconds: math.Round(s.Seconds*1000) / 1000,
		Verify: (*Verification)(s.Verified),
	}
	if info.State == Waiting {
		info.WaitingFor = waitingFor(s)
	}
	if s.Detached != nil && !s.Detached.RanHere {
		info.Host = s.Detached.Host
	}
	if s.MergeHasFailed() {
		info.MergeFailure = s.FailedMerge.Reason
	}
	if s.Pipeline != nil {
		info.Pipeline = s.Pipeline.File
	}
	info.setChangedFiles(describeEach(s.Changed, changedFile))
	if len(s.BeganWith) > 0 {
		info.BeganWith = describeEach(s.BeganWith, changedFile)
	}
	info.LeftOut = describeEach(s.LeftOut, func(item store.LeftOut) LeftOut { return leftOutItem(ledger.LeftOut{LeftOut: item}) })
	info.Denied = describeEach(s.Denied, func(denial store.Denial) Denial { return Denial(denial) })
	info.ReviewFlags = describeEach(s.Flags, func(flag store.Flag) ReviewFlag { return ReviewFlag{flag.Path, flag.Reason} })
	return info
}

// waitingFor returns [Info.WaitingFor] for a session that waits.
func waitingFor(s store.Session) string {
	switch {
	case s.Queued:
		return forSlot
	case s.CutOff > 0:
		return forSandbox
	case ledger.WaitsForModel(s):
		return forModel
	}
	return forApproval
}

// describeEach returns the public form of each item. The list is never nil, so that its JSON is never null.
func describeEach[Item, Public any](items []Item, describe func(Item) Public) []Public {
	described := make([]Public, len(items))
	for i, item := range items {
		described[i] = describe(item)
	}
	return described
}

func changedFile(file store.Changed) ChangedFile {
	return ChangedFile{Path: file.Path, Status: file.Status, Insertions: file.Insertions, Deletions: file.Deletions}
}

func (i *Info) setChangedFiles(files []ChangedFile) {
	i.ChangedFiles = files
	i.Insertions, i.Deletions = 0, 0
	for _, file := range files {
		i.Insertions += file.Insertions
		i.Deletions += file.Deletions
	}
}

func optional[T ~string](value T) *T {
	if value == "" {
		return nil
	}
	return &value
}

func leftOutItem(item ledger.LeftOut) LeftOut {
	return LeftOut{Path: item.Path, Reason: item.Reason, Copy: item.Copy, Session: item.Child}
}

// describeTree describes a session that this process has, with its children.
func (c *Client) describeTree(r store.Session) Info {
	d := newDescriber(c.opener)
	defer d.Close()
	return d.withChildren(context.Background(), describe(r), r)
}

// A describer describes sessions as they stand now. It serves one goroutine, which closes it.
type describer struct {
	*standing.Reader
	book *ledger.Book
}

func newDescriber(opener *work.Opener) describer {
	return describer{standing.NewReader(opener), opener.Book}
}

// tree describes a session with its children.
func (d describer) tree(ctx context.Context, r store.Session) Info {
	return d.withChildren(ctx, describeStanding(d.Read(ctx, r)), r)
}

// withChildren completes the description of a session. A session counts as waiting if one of its children waits.
func (d describer) withChildren(ctx context.Context, info Info, r store.Session) Info {
	// The session's own record is worth having even if its events or its children cannot be read.
	if r.Saved > 0 {
		info.Saved, _ = ledger.Events[agent.Saved](d.book, r)
	}
	if !r.HasChildren {
		return info
	}
	info.LeftOut = describeEach(d.book.LeftOut(r), leftOutItem)
	below, _ := d.book.Store.Children(r.ID)
	for _, child := range slices.DeleteFunc(below, store.Session.Internal) {
		described := d.child(ctx, d.book.Current(child))
		if described.State == Waiting && (info.State == Running || info.WaitingFor == forModel || info.WaitingFor == forSandbox) { // a person can act on an approval
			info.State = Waiting
			info.Status = StatusWaiting
			info.WaitingFor = described.WaitingFor
		}
		info.Children = append(info.Children, described)
	}
	if info.Status == StatusEmpty && (len(info.LeftOut) > 0 || slices.ContainsFunc(info.Children, Info.holdsWork)) {
		info.Status = StatusUnchecked
	}
	return info
}

// child leaves alone the files of a child that its parent has open, and may be about to remove.
func (d describer) child(ctx context.Context, r store.Session) Info {
	if r.Removed || r.IsAway() || d.book.Locked(r.ID) {
		return d.withChildren(ctx, describe(r), r)
	}
	return d.tree(ctx, r)
}

// conclusion describes a session in full, or the attempt that has taken its place.
func (c *Client) conclusion(record store.Session) Info {
	if record.Winner != "" {
		if winner, err := c.book.Lookup(record.Winner); err == nil {
			record = winner
		}
	}
	d := newDescriber(c.opener)
	defer d.Close()
	info := d.tree(context.Background(), record) // an interrupted run is described too
	info.HostSilent = c.hosts.IsSilent(record)
	info.Notices = c.book.LastNotices(record)
	info.Unheard = c.book.Unheard(record)
	return info
}
