package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/agent/delegate"
	"github.com/berth/berth/agent/model"
	"github.com/berth/berth/policy"
)

type delegateArgs struct {
	delegate.Task
	Tasks []delegate.Task `json:"tasks"`
}

// tasks takes the arguments beside a list for the defaults of its tasks.
func (a delegateArgs) tasks() (tasks []delegate.Task) {
	if len(a.Tasks) == 0 {
		return []delegate.Task{a.Task}
	}
	for _, t := range a.Tasks {
		t.Context, t.Verify = cmp.Or(t.Context, a.Context), cmp.Or(t.Verify, a.Verify)
		if len(t.Toolsets) == 0 {
			t.Toolsets = a.Toolsets
		}
		tasks = append(tasks, t)
	}
	return tasks
}

func (a delegateArgs) check() (policy.Request, error) { //nolint:unparam // the interface has it
	switch i := slices.IndexFunc(a.tasks(), func(t delegate.Task) bool { return strings.TrimSpace(t.Goal) == "" }); {
	case len(a.Tasks) > 0 && strings.TrimSpace(a.Goal) != "":
		return policy.Request{}, errors.New(`give either a "goal" or "tasks"; what all tasks must know goes into "context"`)
	case i >= 0 && len(a.Tasks) == 0:
		return policy.Request{}, errors.New(`give a "goal", or a list of "tasks" that each have one`)
	case i >= 0:
		return policy.Request{}, fmt.Errorf(`task %d has no "goal"`, i+1)
	}
	return policy.Request{}, nil
}

var delegateParameters = []parameter{
	{name: "goal", kind: "string", help: "The whole task. A subagent sees none of this conversation."},
	{name: "context", kind: "string", help: "Paths, errors and rules that it needs."},
	{name: "toolsets", kind: "array", help: "Fewer than yours: terminal, file, todo."},
	{name: "verify", kind: "string", help: "A command that must pass in a new sandbox before the work is merged."},
	{name: "tasks", kind: "array", help: "Several tasks side by side, in place of goal.", items: []parameter{
		{name: "goal", kind: "string", required: true},
		{name: "context", kind: "string"},
		{name: "toolsets", kind: "array"},
		{name: "verify", kind: "string"},
	}},
}

func delegateTask(o Options) tool {
	return define("delegation", "delegate_task",
		"Have subagents do self-contained work, and wait for them. Each gets its own copy of your files, without ignored ones. "+
			"Finished work is merged into your files unless it conflicts, so give each task different files. Do small things yourself.",
		delegateParameters,
		func(ctx context.Context, a delegateArgs) (Result, error) {
			reports, err := o.Delegate(ctx, a.tasks())
			if err != nil {
				return Result{}, err
			}
			failed := !slices.ContainsFunc(reports, func(r delegate.Report) bool { return r.Merged })
			return Result{Text: delegate.Text(reports, o.MaxSummary, maxResult), Failed: failed}, nil
		})
}

// Subagents returns how many a call of delegate_task would start.
func Subagents(call model.Call) int {
	var a delegateArgs
	if decode([]byte(call.Arguments), delegateParameters, &a) != nil {
		return 1 // so that wrong calls come to an end too
	}
	return len(a.tasks())
}
