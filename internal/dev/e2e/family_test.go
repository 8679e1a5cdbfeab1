package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/berth/berth/internal/dev/expect"
	"github.com/berth/berth/internal/dev/scripted"
)

// cast has a script for each conversation, by the first word of its task. The top one's is "the".
type cast map[string]scripted.Script

func partOf(request scripted.Request) string { return strings.Fields(request.Messages[0].Text)[0] }

func (w *world) serveCast(parts cast) *scripted.Server {
	return w.serve(func(request scripted.Request) scripted.Reply {
		if script := parts[partOf(request)]; script != nil {
			return script(request)
		}
		return scripted.Reply{Status: 400, Text: "no part for " + request.Messages[0].Text}
	})
}

// doing is a model that runs commands, and then says "done".
func doing(commands ...string) scripted.Script {
	return summingUp(scripted.Steps(thenDone(terminals(commands...))...))
}

func calling(calls ...scripted.Reply) scripted.Script {
	return summingUp(scripted.Steps(thenDone(calls)...))
}

// delegating takes goals, or whole tasks.
func delegating(tasks ...any) scripted.Reply {
	for i, task := range tasks {
		if goal, ok := task.(string); ok {
			tasks[i] = args{"goal": goal}
		}
	}
	return scripted.Use("delegate_task", args{"tasks": tasks})
}

// lastOf returns the latest request of a part.
func lastOf(model *scripted.Server, part string) (last scripted.Request) {
	for _, request := range model.Requests() {
		if partOf(request) == part {
			last = request
		}
	}
	return last
}

func toldIn(request scripted.Request) (results []string) {
	for _, message := range request.Messages {
		if message.Role == "tool" {
			results = append(results, message.Text)
		}
	}
	return results
}

// finding is what a parent is told of a child.
type finding struct {
	Session, Error, Work, Branch, Check, Summary string
	StopReason                                   string `json:"stop_reason"`
	Merged                                       bool
	Conflicts                                    []string
	Changed                                      []string `json:"files_changed"`
	Denied                                       []string `json:"denied_commands"`
}

func findingsIn(request scripted.Request) (findings []finding) {
	for line := range strings.Lines(strings.Join(toldIn(request), "\n")) {
		var f finding
		if json.Unmarshal([]byte(line), &f) == nil && f.StopReason != "" {
			findings = append(findings, f)
		}
	}
	return findings
}

// fates returns those of a session's children, as "merged completed, finished max_turns".
func (i info) fates() string {
	var list []string
	for _, child := range i.Children {
		list = append(list, fmt.Sprint(child.State, " ", *child.StopReason))
	}
	return strings.Join(list, ", ")
}

func (i info) checked() string {
	if i.Verify == nil {
		return "unchecked"
	}
	return fmt.Sprint(i.Verify.Passed, " ", i.Verify.Attempts)
}

// wantOnly checks that no other sessions have a folder, a worktree, a ref or a sandbox.
func (w *world) wantOnly(ids ...string) {
	w.Helper()
	left := strings.Fields(w.git("for-each-ref", "--format=%(refname)", "refs/berth", "refs/heads/berth"))
	for _, pattern := range []string{w.berthHome + "/sessions/*", w.berthHome + "/worktrees/*", w.dir + "/.git/worktrees/*"} {
		found, _ := filepath.Glob(pattern)
		left = append(left, found...)
	}
	if w.host != nil {
		left = append(left, w.onHost("sessions/*")...)
	}
	if w.engine != nil {
		for _, c := range w.containers() {
			left = append(left, c.Labels["berth.session"])
		}
	}
next:
	for _, name := range left {
		for _, id := range ids {
			if strings.Contains(name, id) {
				continue next
			}
		}
		w.Errorf("%s is left", name)
	}
}

// gateway holds a model's reply back until it is opened.
type gateway struct {
	w       *world
	reached chan struct{}
	opened  chan struct{}
}

func (w *world) gateway() *gateway {
	return &gateway{w, make(chan struct{}, 1000), make(chan struct{})}
}

// at has a script wait before its reply at a step.
func (g *gateway) at(step int, script scripted.Script) scripted.Script {
	return func(request scripted.Request) scripted.Reply {
		if request.Step() == step {
			g.reached <- struct{}{}
			select {
			case <-g.opened:
			case <-g.w.Context().Done():
			}
		}
		return script(request)
	}
}

func (g *gateway) await(count int) {
	g.w.Helper()
	g.w.until("the model's pause", func() bool { return len(g.reached) >= count })
}

func (g *gateway) open() { close(g.opened) }

func (w *world) copyExample(name string) string {
	w.Helper()
	text, err := os.ReadFile("../../../examples/" + name)
	expect.NoError(w, err)
	w.write(w.root+"/"+name, string(text))
	return w.root + "/" + name
}
