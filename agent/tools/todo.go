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

func todo(o Options) tool {
	parameters := []parameter{{name: "todos", kind: "array", items: []parameter{
		{name: "id", kind: "string"},
		{name: "content", kind: "string", required: true},
		{name: "status", kind: "string", choices: []string{"pending", "in_progress", "completed", "cancelled"}},
	}}}
	var list []todoItem
	for _, message := range o.History {
		for _, call := range message.Calls {
			var a todoArgs
			if call.Name == "todo" && decode([]byte(call.Arguments), parameters, &a) == nil && a.Todos != nil {
				list = a.Todos
			}
		}
	}
	return define("todo", "todo",
		"Keep a plan for work of several steps. Give todos to replace the whole list, or nothing to read it.",
		parameters,
		func(_ context.Context, a todoArgs) (Result, error) {
			if a.Todos != nil {
				list = a.Todos
			}
			var text strings.Builder
			for i, item := range list {
				fmt.Fprintf(&text, "%s. [%s] %s\n", cmp.Or(item.ID, fmt.Sprint(i+1)), cmp.Or(item.Status, "pending"), item.Content)
			}
			return Result{Text: cmp.Or(text.String(), "The list is empty.")}, nil
		})
}
