package session

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/berth/berth/agent"
	"github.com/berth/berth/agent/skills"
	"github.com/berth/berth/agent/tools"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/store"
)

const (
	// skillsFolder is in the sandbox's state.
	skillsFolder = "skills"
	// maxSkillsIndex bounds the bytes that skills add to every request.
	maxSkillsIndex = 24_000
)

func (c *Client) library(scope saveScope) skills.Library {
	library := skills.Library{
		Local: filepath.Join(scope.local, "skills"), LocalOnly: scope.localOnly,
		Own: c.path("skills"), Others: []string{filepath.Join(c.config.HermesHome, "skills")}, Disabled: c.config.Skills.Disabled, System: "linux",
	}
	for _, dir := range c.config.Skills.ExternalDirs {
		if filepath.IsAbs(dir) {
			library.Others = append(library.Others, dir)
		} else { // never the repository, which is not trusted
			library.Others = append(library.Others, c.path(dir), filepath.Join(c.config.HermesHome, dir))
		}
	}
	if c.config.Terminal.Backend == "local" {
		library.System = runtime.GOOS
	}
	return library
}

// Skills returns those that a session can use. Notices tell of the broken ones.
func (c *Client) Skills() []skills.Skill { return c.listSkills(c.scopeHere()) }

func (c *Client) listSkills(scope saveScope) []skills.Skill {
	const most = 5
	found, problems := c.library(scope).List()
	for _, problem := range problems[:min(len(problems), most)] {
		c.show("", agent.Notice("a skill is left out: "+problem.Error()))
	}
	if len(problems) > most {
		c.show("", agent.Notice(fmt.Sprintf("%d more skills are left out; `berth doctor` names them", len(problems)-most)))
	}
	return found
}

func (c *Client) skillsPrompt(scope saveScope) string {
	found := c.listSkills(scope)
	if len(found) == 0 {
		return ""
	}
	return "\n# Skills\nThese are the user's procedures. If one fits the task, read it with skill_view before you begin.\n" + skills.Index(found, maxSkillsIndex)
}

func (t *turn) equipSkills(options *tools.Options, readable bool) {
	options.Skills = tools.Skills{
		Library: t.client.library(t.saveScope()), Readable: readable, Writable: t.maySave(), Dir: path.Join(t.layout.State, skillsFolder), Provide: t.provideSkill,
	}
}

// provideSkill copies a skill's files into the sandbox, and notes it for any that takes its place.
func (t *turn) provideSkill(ctx context.Context, name string, files []skills.File) error {
	_, err := use(ctx, t.tools, func(box *backends.Sandbox) (any, error) { return nil, box.Provide(ctx, skillFiles(name, files)) })
	if err != nil || slices.Contains(t.snapshot().Skills, name) {
		return err
	}
	return t.change(func(r *store.Session) { r.Skills = append(slices.Clip(r.Skills), name) })
}

// provideSkills gives a sandbox those that the model has been told it has, as far as they still exist.
func (t *turn) provideSkills(ctx context.Context, box *backends.Sandbox) {
	names := t.snapshot().Skills
	if len(names) == 0 {
		return
	}
	found, _ := t.client.library(t.saveScope()).List()
	for _, skill := range found {
		if !slices.Contains(names, skill.Name) {
			continue
		}
		files, _, err := skill.Files()
		if err = errors.Join(err, box.Provide(ctx, skillFiles(skill.Name, files))); err != nil && ctx.Err() == nil {
			t.notify(fmt.Sprintf("cannot copy the skill %s into the sandbox: %v", skill.Name, err))
		}
	}
}

func skillFiles(name string, files []skills.File) change.Source {
	return func(visit change.Visit) error {
		for _, file := range files {
			f := change.File{Path: path.Join(skillsFolder, name, file.Path), Mode: change.Regular}
			if file.Executable {
				f.Mode = change.Executable
			}
			if err := visit(f, bytes.NewReader(file.Content)); err != nil {
				return err
			}
		}
		return nil
	}
}

func (c *Client) checkSkills() Check {
	found, problems := c.library(c.scopeHere()).List()
	for _, dir := range c.config.Skills.ExternalDirs {
		if _, err := os.Stat(dir); err != nil && filepath.IsAbs(dir) {
			problems = append(problems, fmt.Errorf("skills.external_dirs: %w", err))
		}
	}
	if len(problems) > 0 {
		return warn("skills", "%d can be used. %s", len(found), strings.ReplaceAll(errors.Join(problems...).Error(), "\n", "; "))
	}
	return ok("skills", "%d can be used", len(found))
}
