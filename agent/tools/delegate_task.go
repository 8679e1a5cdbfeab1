package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/agent/delegate"
	"github.com/berth/berth/policy"
)

type delegateArgs struct {
	delegate.Task
	Tasks []delegate.Task `json:"tasks"`
}

// tasks returns the tasks of a call. With a list of tasks, the other arguments are the defaults for each task.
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

func (a delegateArgs) check() (policy.Request, error) {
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
	return define(definition{
		name: "delegate_task", toolset: "delegation", effect: policy.Indirect, missing: o.Delegate == nil,
		description: "Have subagents do self-contained work, and wait for them. Each gets its own copy of your files, without ignored ones. " +
			"Finished work is merged into your files unless it conflicts, so give each task different files. Do small things yourself.",
		parameters: delegateParameters,
	}, func(ctx context.Context, a delegateArgs) (Result, error) {
		reports, err := o.Delegate(ctx, a.tasks())
		if err != nil {
			return Result{}, err
		}
		failed := !slices.ContainsFunc(reports, func(r delegate.Report) bool { return r.Merged })
		return Result{Text: delegate.Text(reports, o.MaxSummary, maxResult), Failed: failed, Cause: "nothing was merged"}, nil
	})
}

func (a delegateArgs) summary() string {
	if len(a.Tasks) > 0 {
		return countOf(len(a.Tasks), "task")
	}
	return a.Goal
}

// usage counts at least one subagent, so that a series of invalid calls reaches the cap too.
func (a delegateArgs) usage() Usage { return Usage{Subagents: len(a.tasks())} }
