package delegate

import "strings"

// Task is what a model asks of a subagent.
type Task struct {
	Goal    string `json:"goal"`
	Context string `json:"context"`
	// Toolsets narrow the parent's, unless there are none.
	Toolsets []string `json:"toolsets"`
	// Verify is a command that must pass before the work is merged.
	Verify string `json:"verify"`
}

// Message returns the task as the subagent gets it.
func (t Task) Message() string {
	if strings.TrimSpace(t.Context) == "" {
		return strings.TrimSpace(t.Goal)
	}
	return strings.TrimSpace(t.Goal) + "\n\nContext:\n" + strings.TrimSpace(t.Context)
}
