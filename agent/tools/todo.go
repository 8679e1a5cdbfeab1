package tools

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/berth/berth/policy"
)

type todoArgs struct {
	Todos []todoItem `json:"todos"`
}

type todoItem struct {
	ID      string `json:"id"`
	Content string `json:"content"`
	Status  string `json:"status"`
}

func (todoArgs) check() (policy.Request, error) { return policy.Request{}, nil }

func (a todoArgs) summary() string {
	if len(a.Todos) == 0 {
		return ""
	}
	return countOf(len(a.Todos), "item")
}

var todoParameters = []parameter{{name: "todos", kind: "array", items: []parameter{
	{name: "id", kind: "string"},
	{name: "content", kind: "string", required: true},
	{name: "status", kind: "string", choices: []string{"pending", "in_progress", "completed", "cancelled"}},
}}}

func todo(o Options) tool {
	return define(definition{
		name: "todo", toolset: "todo", effect: policy.Indirect,
		description: "Keep a plan for work of several steps. Give todos to replace the whole list, or nothing to read it.",
		parameters:  todoParameters,
	}, func(_ context.Context, a todoArgs) (Result, error) {
		if a.Todos != nil {
			*o.plan = a.Todos
		}
		return Result{Text: cmp.Or(o.plan.String(), "The list is empty.")}, nil
	})
}

type plan []todoItem

func (p plan) String() string {
	var text strings.Builder
	for i, item := range p {
		fmt.Fprintf(&text, "%s. [%s] %s\n", cmp.Or(item.ID, fmt.Sprint(i+1)), cmp.Or(item.Status, "pending"), item.Content)
	}
	return text.String()
}

// Plan returns the todo list, with a line for each item.
func (s Set) Plan() string { return s.options.plan.String() }
