package agent

import (
	"fmt"
	"strings"
)

// Verify is one check of a session's work.
type Verify struct {
	Passed  bool `json:"passed"`
	Attempt int  `json:"attempt"`
	// Command is the one that has failed, or else the last. Output ends with how it did.
	Command string `json:"command"`
	Output  string `json:"output"`
	// Denied says that the policy did not let it run, which no change to the files can mend.
	Denied bool `json:"denied,omitempty"`
}

// Failure says in one line why a check has not passed.
func (v Verify) Failure() string {
	return fmt.Sprintf("%.200s %.400s", firstLine(v.Command), v.Output[strings.LastIndexByte(v.Output, '\n')+1:])
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// ChildStarted is a subagent, a pipeline's step or an attempt that has begun. Its own events name it as their session.
type ChildStarted struct {
	Child string `json:"child"`
	// Title is the beginning of its task.
	Title   string `json:"title"`
	Backend string `json:"backend"`
	Step    string `json:"step,omitempty"`
	Item    string `json:"item,omitempty"`
}

// ChildFinished is the end of such a session.
type ChildFinished struct {
	Child      string     `json:"child"`
	StopReason StopReason `json:"stop_reason"`
	StopDetail string     `json:"stop_detail,omitempty"`
	// Files counts those that it has changed. Merged says that its parent has taken them. Otherwise they are on Branch.
	Files     int      `json:"files"`
	Merged    bool     `json:"merged"`
	Branch    string   `json:"branch,omitempty"`
	Conflicts []string `json:"conflicts,omitempty"`

	Step string `json:"step,omitempty"`
	Item string `json:"item,omitempty"`
	// Job is a digest of all that a step was given, and Commit has its files.
	Job    string `json:"job,omitempty"`
	Commit string `json:"commit,omitempty"`
}

// Step is a change in how a pipeline's step stands.
type Step struct {
	Step string `json:"step"`
	// State is pending, running, finished, failed or skipped.
	State  string `json:"state"`
	Reason string `json:"reason,omitempty"`
}

// Type implements [Event].
func (Verify) Type() string { return "verify" }

// Type implements [Event].
func (ChildStarted) Type() string { return "child_started" }

// Type implements [Event].
func (ChildFinished) Type() string { return "child_finished" }

// Type implements [Event].
func (Step) Type() string { return "step" }
