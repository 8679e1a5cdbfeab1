package pipeline

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/berth/berth/internal/dev/expect"
)

// fake names a state of the files by the jobs that it has. A job answers with its task.
type fake struct {
	mu     sync.Mutex
	jobs   map[string]Job
	states map[string]State
	// meeting is where the jobs with the task "meet" wait for each other.
	meeting sync.WaitGroup
}

func union(a, b string) string {
	return strings.Join(slices.Compact(slices.Sorted(strings.FieldsSeq(a+" "+b))), " ")
}

func (f *fake) Do(_ context.Context, job Job) (Result, error) {
	if f.jobs == nil {
		return Result{Files: job.Step}, nil
	}
	f.mu.Lock()
	f.jobs[job.Step+job.Item] = job
	f.mu.Unlock()
	switch job.Task {
	case "fail":
		return Result{}, errors.New("broken")
	case "meet":
		f.meeting.Done()
		f.meeting.Wait()
	}
	return Result{job.Task, union(job.Files, job.Step+job.Item)}, nil
}

func (f *fake) Merge(_ context.Context, ours, theirs string, resolver *Step) (string, error) {
	if f.jobs != nil && resolver == nil && strings.Contains(ours, "left") && strings.Contains(theirs, "right") {
		return "", errors.New("conflict")
	}
	return union(ours, theirs), nil
}

func (f *fake) Report(s *Step, state State, _ error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.states != nil {
		f.states[s.ID] = state
	}
}

func newFake() *fake { return &fake{jobs: map[string]Job{}, states: map[string]State{}} }

func TestStepsStartFromWhatTheyNeed(t *testing.T) {
	f := newFake()
	f.meeting.Add(2)
	result, err := parse(t, `
inputs: [pkg]
steps:
  - {id: last, needs: [each, b], task: "{{steps.each.answer}} after {{steps.list.answer}}"}
  - {id: list, task: "x\n\n{{inputs.pkg}}\nx"}
  - {id: each, needs: list, for_each: "{{steps.list.answer}}", task: "do {{item}}", verify: "test {{item}}"}
  - {id: a, task: meet}
  - {id: b, task: meet}
`).Run(t.Context(), f, map[string]string{"pkg": "y"})
	expect.NoError(t, err)
	expect.Equal(t, "an item's files", f.jobs["eachy"].Files, "list")
	expect.Equal(t, "its check", f.jobs["eachy"].Verify[0], "test 'y'")
	expect.Equal(t, "the last step's files", f.jobs["last"].Files, "b eachx eachy list")
	expect.Equal(t, "the result", result, Result{"last: x: do x\ny: do y after x\n\ny\nx\na: meet", "a b eachx eachy last list"})
}

func TestAFailureStopsOnlyWhatDependsOnIt(t *testing.T) {
	f := newFake()
	result, err := parse(t, `
steps:
  - {id: first, task: x}
  - {id: far, needs: near, task: x}
  - {id: near, needs: bad, task: x}
  - {id: bad, needs: first, for_each: [good, fail], task: "{{item}}"}
  - {id: other, task: x}
`).Run(t.Context(), f, nil)
	expect.Equal(t, "the error", err.Error(), "the step bad failed: fail: broken")
	expect.Equal(t, "the files", result.Files, "first other")
	expect.Equal(t, "the states", f.states["bad"]+f.states["near"]+f.states["far"]+f.states["other"], Failed+Skipped+Skipped+Finished)
	expect.Equal(t, "jobs", len(f.jobs), 4)
}

func TestAConflictFailsOnlyAStepThatSaysSo(t *testing.T) {
	const two = "steps: [{id: left, task: x, on_conflict: fail}, {id: right, task: x}"
	for text, want := range map[string]string{
		"steps: [{id: s, for_each: [left, right], task: x, on_conflict: fail}]": "the step s failed: the work for right does not merge",
		two + ", {id: s, needs: [left, right], task: x}]":                       "the step s failed: the work of right does not merge",
		two + "]": "the step right failed: its work does not merge",
	} {
		_, err := parse(t, text).Run(t.Context(), newFake(), nil)
		expect.Contains(t, err.Error(), want)
		_, err = parse(t, strings.ReplaceAll(text, "fail", "resolve")).Run(t.Context(), newFake(), nil)
		expect.NoError(t, err)
	}
	_, err := Parse("file", []byte("steps: [{id: s, task: x, on_conflict: ours}]"), Names{})
	expect.Contains(t, err.Error(), "file:1: on_conflict must be resolve or fail")
}
