package tools

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/policy"
)

const jobPrefix = "proc_"

type processArgs struct {
	Action    string `json:"action"`
	SessionID string `json:"session_id"`
	Data      string `json:"data"`
	Timeout   int    `json:"timeout"`
}

// job returns the number in the session id, or zero if the id is not valid.
func (a processArgs) job() int {
	number, _ := strconv.Atoi(strings.TrimPrefix(a.SessionID, jobPrefix))
	return number
}

func (a processArgs) check() (policy.Request, error) {
	if a.Action != "list" && a.job() == 0 {
		return policy.Request{}, errors.New(`"session_id" must be one that terminal returned, such as proc_1; the action "list" shows them`)
	}
	return policy.Request{Command: a.Data}, refusePlaceholder(a.Data)
}

func (a processArgs) summary() string { return a.Action + " " + a.SessionID }

func process(o Options) tool {
	return define(definition{
		name: "process", toolset: "terminal", effect: policy.SendsInput,
		description: "Manage commands started with background=true. poll returns new output, wait blocks until the command ends or the timeout passes, " +
			"write sends input, and kill ends it with its children. All of them end with your turn.",
		parameters: []parameter{
			{name: "action", kind: "string", required: true, choices: []string{"list", "poll", "wait", "write", "kill"}},
			{name: "session_id", kind: "string", help: "As terminal returned it."},
			{name: "data", kind: "string", help: `Input for write. Include the newline. A final \u0004 closes the input.`},
			{name: "timeout", kind: "integer", help: "Seconds to wait."},
		},
	}, func(ctx context.Context, a processArgs) (Result, error) {
		jobs, err := o.Sandbox.Job(ctx, a.Action, a.job(), a.Data, o.timeout(a.Timeout))
		switch {
		case err != nil:
			return Result{}, err
		case len(jobs) == 0:
			return Result{Text: "No background processes."}, nil
		case a.Action != "list":
			result := o.jobs.result(jobs[0], o.Secrets)
			result.Failed = result.Failed && !jobs[0].Stopped
			result.Waiting = jobs[0].Running && a.Action != "write"
			return result, nil
		}
		var list strings.Builder
		for _, job := range jobs {
			fmt.Fprintf(&list, "%s: %q\n", join(job.status(), job.Note), job.Line)
		}
		return Result{Text: list.String(), Waiting: slices.ContainsFunc(jobs, func(p Process) bool { return p.Running })}, nil
	})
}
