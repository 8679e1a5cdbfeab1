package agent

import (
	"fmt"
	"strings"
)

// Verify is one check of a session's work.
type Verify struct {
	Passed  bool `json:"passed"`
	Attempt int  `json:"attempt"`
	// Command is the command that failed, or else the last command. The last line of Output is its status.
	Command string `json:"command"`
	Output  string `json:"output"`
	// Denied says that the policy refused the command, which no change to the files can fix.
	Denied bool `json:"denied,omitempty"`
	// Missing is the program for lack of which the command has failed. MayBeWorks says that the lack may be the
	// work's doing, since the work has added or removed that name, or changed the dependencies.
	Missing    string `json:"missing,omitempty"`
	MayBeWorks bool   `json:"-"`
}

// Type implements [Event].
func (Verify) Type() string { return "verify" }

// Failure says in one line why the check did not pass.
func (v Verify) Failure() string {
	command, _, _ := strings.Cut(v.Command, "\n")
	status := v.Output[strings.LastIndexByte(v.Output, '\n')+1:]
	return fmt.Sprintf("%.200s %.400s", command, status)
}

// Hook is the verdict of one of the user's git hooks on the work.
type Hook struct {
	// Name is pre-commit or commit-msg.
	Name    string `json:"name"`
	Passed  bool   `json:"passed"`
	Attempt int    `json:"attempt"`
	Output  string `json:"output"`
	// Changed has the paths that the hook has changed.
	Changed []string `json:"changed,omitempty"`
}

// Type implements [Event].
func (Hook) Type() string { return "hook" }

// ChildStarted says that a subagent, a pipeline's step or an attempt has begun. The child's own events have
// the child's id as their session.
type ChildStarted struct {
	Child string `json:"child"`
	// Title is the beginning of the child's task.
	Title   string `json:"title"`
	Backend string `json:"backend"`
	Step    string `json:"step,omitempty"`
	Item    string `json:"item,omitempty"`
}

// Type implements [Event].
func (ChildStarted) Type() string { return "child_started" }

// ChildFinished says that a child session has ended.
type ChildFinished struct {
	Child      string     `json:"child"`
	StopReason StopReason `json:"stop_reason"`
	StopDetail string     `json:"stop_detail,omitempty"`
	// Files counts the files that the child changed. Merged says that the parent has taken the changes. Otherwise
	// they are on Branch.
	Files     int      `json:"files"`
	Merged    bool     `json:"merged"`
	Branch    string   `json:"branch,omitempty"`
	Conflicts []string `json:"conflicts,omitempty"`

	Step string `json:"step,omitempty"`
	Item string `json:"item,omitempty"`
	// Job is a digest of everything that a pipeline's step was given. Commit has the files that the step left.
	Job    string `json:"job,omitempty"`
	Commit string `json:"commit,omitempty"`
}

// Type implements [Event].
func (ChildFinished) Type() string { return "child_finished" }

// Step says that a pipeline's step has changed its state.
type Step struct {
	Step string `json:"step"`
	// State is pending, running, finished, failed or skipped.
	State  string `json:"state"`
	Reason string `json:"reason,omitempty"`
	// Needs has the steps that this step waits for.
	Needs []string `json:"needs,omitempty"`
}

// Type implements [Event].
func (Step) Type() string { return "step" }
