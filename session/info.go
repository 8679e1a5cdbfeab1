package session

import (
	"time"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/model"
)

// State is where a session stands.
type State string

// The states of a session.
const (
	Running State = "running"
	// Waiting is a running session with a request that waits for a person.
	Waiting  State = "waiting"
	Finished State = "finished"
	// Crashed is a session whose process died. It can be resumed.
	Crashed   State = "crashed"
	Merged    State = "merged"
	Discarded State = "discarded"
)

// Info describes a session. Its JSON form is that of the command line.
type Info struct {
	Session    string            `json:"session"`
	State      State             `json:"state"`
	StopReason *agent.StopReason `json:"stop_reason"`
	StopDetail *string           `json:"stop_detail"`
	Answer     string            `json:"answer"`

	Backend  string `json:"backend"`
	Confined bool   `json:"confined"`
	Network  string `json:"network"`

	// Branch and Worktree are nil where there is none.
	Branch       *string       `json:"branch"`
	Worktree     *string       `json:"worktree"`
	Base         string        `json:"base"`
	Head         string        `json:"head"`
	ChangedFiles []ChangedFile `json:"changed_files"`
	// BeganWith is the uncommitted changes of [Start.Dirty], which a merge commits too.
	BeganWith []ChangedFile `json:"began_with,omitempty"`
	// LeftOut is the work that the branch does not have, that of subagents and steps included.
	LeftOut     []LeftOut    `json:"left_out"`
	ReviewFlags []ReviewFlag `json:"review_flags"`

	Turns    int           `json:"turns"`
	Usage    model.Usage   `json:"usage"`
	Verify   *Verification `json:"verify"`
	Denied   []Denial      `json:"denied"`
	Children []Info        `json:"children"`

	// Saved are its writes to memory and skills.
	Saved []agent.Saved `json:"saved,omitempty"`
	// Error is what the last turn has failed with. Exit is the exit code of one that ran the user's own command.
	Error string `json:"error,omitempty"`
	Exit  *int   `json:"exit_code,omitempty"`
	// Parent is the session that this one belongs to, and Role says as what: subagent, command or attempt.
	// The role contest is that of a session whose attempts have no winner, or none yet.
	Parent string `json:"parent,omitempty"`
	Role   string `json:"role,omitempty"`
	// Pipeline is the file that it runs. Step and Item place it in its parent's.
	Pipeline string `json:"pipeline,omitempty"`
	Step     string `json:"step,omitempty"`
	Item     string `json:"item,omitempty"`
	// Seconds is the time of its turns, apart from the user's own commands.
	Seconds float64 `json:"seconds"`

	// Title is the beginning of the first task.
	Title   string    `json:"title"`
	Created time.Time `json:"created"`
	Model   string    `json:"model,omitempty"`
	// Checkout is the user's folder, and InPlace says that the session works in it.
	Checkout string `json:"checkout"`
	InPlace  bool   `json:"in_place"`
	// RemoteFolder is the one on an SSH host that it works in, in place of that.
	RemoteFolder string `json:"remote_folder,omitempty"`
	// Insertions and Deletions count the lines of ChangedFiles.
	Insertions int `json:"insertions"`
	Deletions  int `json:"deletions"`
	// Notices are those since the last turn began. [Client.Show], [Client.Wait] and the end of a turn fill them in.
	Notices []string `json:"notices,omitempty"`
	// Checkpoints are filled in by [Client.Show] and [Client.Undo].
	Checkpoints []agent.Checkpoint `json:"checkpoints,omitempty"`
}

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
	// Path is that of a file, or the name of a branch or a stash in the sandbox.
	Path   string `json:"path"`
	Reason string `json:"reason"`
	// Copy is a file on this machine with the content, or a git bundle with the commits. Without one, only the sandbox has the work.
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
}
