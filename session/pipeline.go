package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/pipeline"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/internal/store"
)

// Pipeline checks a pipeline file and runs it. The work of its steps comes back
// as one branch. With [Start.Resume], steps that have finished are not done
// again, and the file and the inputs are the earlier ones unless they are given.
// Its results are as those of [Client.Run].
func (c *Client) Pipeline(ctx context.Context, file string, inputs map[string]string, start Start) (Info, error) {
	if start.Attempts > 1 || len(start.Publish) > 0 {
		return Info{}, usage("a pipeline takes neither --attempts nor --publish\nhint: leave it out")
	}
	given, err := c.recallPipeline(ctx, file, inputs, start.Resume)
	if err != nil {
		return Info{}, err
	}
	p, err := c.readPipeline(given)
	if err != nil {
		return Info{}, &UsageError{err}
	}
	chosen, err := c.pipelineModel(ctx, p, start.Resume)
	if err != nil {
		return Info{}, err
	}
	start.Attended, start.lead = false, func(t *turn) error { return t.takePipeline(ctx, p, given) }
	t, err := c.begin(ctx, "Run the pipeline "+filepath.Base(given.File), chosen, start)
	if err != nil {
		return Info{}, err
	}
	if t.failure != nil {
		return t.finish(agent.Outcome{})
	}
	t.noteAddresses(p.UserText(given.Inputs))
	return t.finish(t.runPipeline(p, given.Inputs))
}

func (c *Client) recallPipeline(ctx context.Context, file string, inputs map[string]string, resume string) (store.Pipeline, error) {
	given := store.Pipeline{Inputs: map[string]string{}}
	if resume != "" {
		record, err := c.find(ctx, resume)
		if err != nil {
			return given, err
		}
		if record.Pipeline == nil {
			return given, usage("the session %s has run no pipeline\nhint: `berth run -r %[1]s` goes on with it", record.ID)
		}
		given.File = record.Pipeline.File
		maps.Copy(given.Inputs, record.Pipeline.Inputs)
	}
	if filepath.IsAbs(file) {
		given.File = file
	} else if file != "" {
		given.File = filepath.Join(c.dir, file)
	}
	if maps.Copy(given.Inputs, inputs); given.File == "" {
		return given, usage("no pipeline file is given\nhint: berth pipeline FILE")
	}
	return given, nil
}

func (c *Client) readPipeline(given store.Pipeline) (*pipeline.Pipeline, error) {
	file, err := os.Open(given.File)
	var text []byte
	if err == nil {
		defer file.Close()
		text, err = io.ReadAll(io.LimitReader(file, pipeline.MaxSize+1))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the pipeline: %w\nhint: give the path of a YAML file", err)
	}
	names := pipeline.Names{
		Backends: slices.Sorted(maps.Keys(allBackends)),
		Toolsets: slices.Concat(c.allToolsets(), slices.Sorted(maps.Keys(c.config.MCPServers)), slices.Sorted(maps.Keys(presets))), Tools: tools.Names(),
	}
	p, err := pipeline.Parse(given.File, text, names)
	if err != nil {
		return nil, err
	}
	return p, p.CheckInputs(given.Inputs)
}

// pipelineModel chooses none for a pipeline of commands alone.
func (c *Client) pipelineModel(ctx context.Context, p *pipeline.Pipeline, resume string) (chosen choice, err error) {
	for _, step := range p.Steps {
		if step.IsTask() && chosen.settings == nil {
			chosen, err = c.chooseModel(ctx, resume)
		}
		if step.IsTask() && err == nil {
			_, err = chosen.forChild(step.Model)
		}
		if err != nil {
			return chosen, err
		}
	}
	return chosen, nil
}

// takePipeline makes the session that of a pipeline, if each step can have the sandbox that it asks for.
func (t *turn) takePipeline(ctx context.Context, p *pipeline.Pipeline, given store.Pipeline) error {
	r := &t.record
	if r.Project != "" {
		return usage("a pipeline needs copies of the files, and with worktree: false on ssh there are none\nhint: add --worktree")
	}
	tried := map[string]bool{"": true, r.Backend: true}
	for _, step := range p.Steps {
		backend := cmp.Or(step.Backend, t.client.config.Delegation.Backend)
		var err error
		if step.Backend == "local" && r.Backend != "local" {
			err = usage("local is weaker than %s, which the settings choose\nhint: take backend out of the step", r.Backend)
		} else if !tried[backend] && t.failure == nil {
			tried[backend], err = true, t.tryBackend(ctx, backend)
		}
		if err == nil && len(step.Toolsets) > 0 && slices.Equal(t.toolsetsFor(step.Toolsets), noToolsets) {
			err = usage("none of its toolsets is one that this session has\nhint: see -t and platform_toolsets")
		}
		if err != nil {
			return fmt.Errorf("%s:%d: the step %s cannot run: %w", given.File, step.Line, step.ID, err)
		}
	}
	kept := *cmp.Or(r.Pipeline, &store.Pipeline{})
	kept.File, kept.Inputs = given.File, maps.Clone(given.Inputs)
	maps.DeleteFunc(kept.Inputs, func(_, value string) bool { return t.client.mask.text(value) != value })
	r.Pipeline = &kept
	return nil
}

func (t *turn) tryBackend(ctx context.Context, name string) error {
	s := t.siteOfChild(t.site(), name)
	s.record.InPlace = false
	backend, layout, err := s.plan(ctx)
	if err != nil {
		return err
	}
	return errors.Join(t.checkRights(name, layout), backend.Close())
}

func (t *turn) runPipeline(p *pipeline.Pipeline, inputs map[string]string) agent.Outcome {
	runner, err := t.newStepRunner()
	if err != nil {
		return agent.Outcome{Reason: agent.SandboxError, Err: err}
	}
	result, err := p.Run(t.ctx, runner, inputs)
	commit := cmp.Or(result.Files, runner.start.Commit)
	if unsaved := t.takeResult(commit); unsaved != nil {
		err = errors.Join(err, unsaved)
	} else {
		err = errors.Join(err, runner.tidy(commit))
	}
	outcome := agent.Outcome{Reason: agent.Completed, Answer: result.Answer}
	switch failed, ok := errors.AsType[*stepError](err); {
	case err != nil && t.interrupted():
		outcome.Reason = agent.Interrupted
	case ok:
		outcome.Reason, outcome.Rule, outcome.Err = failed.reason, failed.rule, err
	case err != nil:
		outcome.Reason, outcome.Err = agent.StepFailed, err
	case len(t.record.Check.Lines) > 0:
		return t.checkOnce(outcome, t.checkFiles)
	}
	return outcome
}

// takeResult makes the joined work of the finished steps the session's own.
func (t *turn) takeResult(commit string) error {
	p := *t.record.Pipeline
	if err := t.files.Replace(context.WithoutCancel(t.ctx), cmp.Or(p.Result, p.Start), commit); err != nil {
		return fmt.Errorf("cannot join the steps' work with the session's own: %w", err)
	}
	p.Result = commit
	t.record.Pipeline = &p
	return t.save()
}
