package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// Runner does the work of steps. It names a state of the files by a string,
// and the empty one is where the pipeline starts. It is called concurrently.
type Runner interface {
	// Do does a job, or returns what the same job has given before.
	Do(context.Context, Job) (Result, error)
	// Merge joins two states, and gives the same one for them each time. It joins those that do not conflict even after ctx has ended.
	// A conflict is resolved with the settings of the step resolver. If that is nil, the conflict is an error.
	Merge(ctx context.Context, ours, theirs string, resolver *Step) (string, error)
	// Report hears how a step stands. Of the items of a step, Do alone hears.
	Report(step *Step, state State, why error)
}

// Job is a step, or one item of it, with its values filled in.
type Job struct {
	Step, Item string
	Task, Run  string
	Verify     []string
	Settings
	// Files is the state that it starts from.
	Files string
}

// Result is what a job, a step or a whole pipeline gives.
type Result struct{ Answer, Files string }

// State is how a step stands.
type State string

// The states.
const (
	Pending  State = "pending"
	Running  State = "running"
	Finished State = "finished"
	Failed   State = "failed"
	// Skipped is a step that needs one that has not finished.
	Skipped State = "skipped"
)

type run struct {
	*Pipeline
	runner Runner
	inputs map[string]string
	ends   map[string]*end
}

// end is how a step has ended, once done is closed.
type end struct {
	done chan struct{}
	Result
	err error
}

var errSkipped = errors.New("skipped")

// Run does all steps that it can. The result has the files of those that have
// finished, also beside an error, which is that of the first step that failed.
func (p *Pipeline) Run(ctx context.Context, runner Runner, inputs map[string]string) (Result, error) {
	r := run{p, runner, inputs, map[string]*end{}}
	for _, s := range p.Steps {
		r.ends[s.ID] = &end{done: make(chan struct{})}
		runner.Report(s, Pending, nil)
	}
	var all sync.WaitGroup
	for _, s := range p.Steps {
		all.Go(func() { r.settle(ctx, s) })
	}
	all.Wait()
	return r.conclude(ctx)
}

func (r run) settle(ctx context.Context, s *Step) {
	e := r.ends[s.ID]
	defer close(e.done)
	for _, need := range s.Needs {
		if <-r.ends[need].done; r.ends[need].err != nil {
			e.err = errSkipped
			r.runner.Report(s, Skipped, fmt.Errorf("it needs %s", need))
			return
		}
	}
	if e.Result, e.err = r.do(ctx, s); e.err != nil {
		r.runner.Report(s, Failed, e.err)
	} else {
		r.runner.Report(s, Finished, nil)
	}
}

func (r run) do(ctx context.Context, s *Step) (_ Result, err error) {
	files := ""
	var joined []*Step
	for _, need := range s.Needs {
		joined = append(joined, r.step(need))
		if files, err = r.merge(ctx, files, r.ends[need].Files, s, joined); err != nil {
			return Result{}, fmt.Errorf("the work of %s does not merge with that of the other steps that it needs: %w", need, err)
		}
	}
	if !s.fansOut() {
		return r.runner.Do(ctx, r.job(s, "", files))
	}
	items, err := r.items(s)
	if err != nil {
		return Result{}, err
	}
	r.runner.Report(s, Running, nil)
	results, failures := make([]Result, len(items)), make([]error, len(items))
	var all sync.WaitGroup
	for i, item := range items {
		all.Go(func() { results[i], failures[i] = r.runner.Do(ctx, r.job(s, item, files)) })
	}
	all.Wait()
	answers := make([]string, len(items))
	for i, item := range items {
		if failures[i] != nil {
			return Result{}, fmt.Errorf("%s: %w", item, failures[i])
		}
		if files, err = r.merge(ctx, files, results[i].Files, s, nil); err != nil {
			return Result{}, fmt.Errorf("the work for %s does not merge with that for the items before it: %w", item, err)
		}
		answers[i] = item + ": " + results[i].Answer
	}
	return Result{strings.Join(answers, "\n"), files}, nil
}

// merge joins two states for a step. A conflict is resolved, unless that step or one of those whose work is joined says otherwise.
func (r run) merge(ctx context.Context, ours, theirs string, s *Step, joined []*Step) (string, error) {
	if ours == "" || theirs == "" {
		return ours + theirs, nil
	}
	if s.failsOnConflict || slices.ContainsFunc(joined, func(other *Step) bool { return other.failsOnConflict }) {
		return r.runner.Merge(ctx, ours, theirs, nil)
	}
	return r.runner.Merge(ctx, ours, theirs, s)
}

// items leaves out repeated and empty ones.
func (r run) items(s *Step) (items []string, err error) {
	all := strings.Split(s.lines.fill(r.values("")), "\n")
	for _, t := range s.items {
		all = append(all, t.fill(r.values("")))
	}
	for _, item := range all {
		if item = strings.TrimSpace(item); item != "" && !slices.Contains(items, item) {
			items = append(items, item)
		}
		if len(items) > maxItems {
			return nil, fmt.Errorf("for_each has more than %d items", maxItems)
		}
	}
	return items, nil
}

func (r run) job(s *Step, item, files string) Job {
	values := r.values(item)
	job := Job{Step: s.ID, Item: item, Task: s.task.fill(values), Run: s.run.fill(values), Settings: s.Settings, Files: files}
	for _, check := range s.verify {
		job.Verify = append(job.Verify, check.fill(values))
	}
	return job
}

func (r run) values(item string) func(name string) string {
	return valuesOf(r.inputs, item, func(step string) string { return r.ends[step].Answer })
}

// conclude joins the finished steps that no other finished one needs.
func (r run) conclude(ctx context.Context) (result Result, failure error) {
	var last []*Step
	for _, s := range r.Steps {
		needs := func(other *Step) bool { return r.ends[other.ID].err == nil && slices.Contains(other.Needs, s.ID) }
		if err := r.ends[s.ID].err; err == nil && !slices.ContainsFunc(r.Steps, needs) {
			last = append(last, s)
		} else if failure == nil && err != nil && !errors.Is(err, errSkipped) {
			failure = fmt.Errorf("the step %s failed: %w", s.ID, err)
		}
	}
	var answers []string
	for i, s := range last {
		e := r.ends[s.ID]
		if files, err := r.merge(ctx, result.Files, e.Files, s, last[:i]); err == nil {
			result.Files = files
		} else {
			err = fmt.Errorf("its work does not merge with that of the steps before it: %w", err)
			r.runner.Report(s, Failed, err)
			failure = errors.Join(failure, fmt.Errorf("the step %s failed: %w", s.ID, err))
		}
		if len(last) == 1 {
			answers = append(answers, e.Answer)
		} else if e.Answer != "" {
			answers = append(answers, s.ID+": "+e.Answer)
		}
	}
	result.Answer = strings.Join(answers, "\n")
	return result, failure
}
