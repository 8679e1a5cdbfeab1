package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/berth/berth/agent/skills"
	"github.com/berth/berth/policy"
)

type skillManageArgs struct {
	Action      string  `json:"action"`
	Name        string  `json:"name"`
	Category    string  `json:"category"`
	Content     string  `json:"content"`
	File        string  `json:"file_path"`
	FileContent *string `json:"file_content"`
	edit
}

// tidy moves the text to write into Content, and drops a path that the action does not use.
func (a skillManageArgs) tidy() skillManageArgs {
	switch a.Action {
	case "create", "edit":
		a.File = ""
	case "delete":
		a.File, a.Content = "", ""
	case "write_file":
		if a.FileContent != nil {
			a.Content = cmp.Or(*a.FileContent, a.Content)
		}
	case "patch":
		a.New = cmp.Or(a.New, new(""))
		a.Content = *a.New
	}
	return a
}

func (a skillManageArgs) check() (_ policy.Request, err error) {
	switch a = a.tidy(); {
	case a.Action == "patch":
		err = a.edit.check()
	case strings.HasSuffix(a.Action, "_file") && a.File == "":
		err = errors.New(a.Action + ` needs "file_path"`)
	case a.Action == "write_file" && a.FileContent == nil && a.Content == "":
		err = errors.New(`write_file needs "file_content"`)
	}
	return policy.Request{Saves: strings.TrimSpace(fmt.Sprintf("%s %s %s\n%s", a.Action, a.Name, a.File, a.Content))}, err
}

func (a skillManageArgs) summary() string { return a.Action + " " + a.Name }

func skillManage(o Options) tool {
	return define(definition{
		name: "skill_manage", toolset: "skills", effect: policy.SavesSkill, missing: !o.Skills.Writable,
		description: "Save a procedure for later sessions, or change one. create and edit take content: Markdown that begins with YAML front matter, " +
			"with name and description. patch takes old_string and new_string. write_file takes file_path and file_content.",
		parameters: []parameter{
			{name: "action", kind: "string", required: true, choices: []string{"create", "edit", "patch", "delete", "write_file", "remove_file"}},
			{name: "name", kind: "string", required: true},
			{name: "category", kind: "string"},
			{name: "content", kind: "string"},
			{name: "file_path", kind: "string"},
			{name: "file_content", kind: "string"},
			{name: "old_string", kind: "string"},
			{name: "new_string", kind: "string"},
			{name: "replace_all", kind: "boolean"},
		},
	}, func(ctx context.Context, a skillManageArgs) (Result, error) {
		a = a.tidy()
		if err := o.refuseSecrets(a.Content); err != nil {
			return Result{}, err
		}
		skill, err := o.manage(a)
		if err != nil {
			return Result{}, fmt.Errorf("nothing was saved: %w", err)
		}
		o.Saved(Saved{
			Kind: "skill", Name: path.Join(skill.Name, a.File), Action: a.Action, Text: skill.Description,
			Scope: scopeOf(o.Skills.IsLocal(skill)), Path: filepath.Join(skill.Dir, a.File),
		})
		return Result{Text: fmt.Sprintf("Done: %s %s.", a.Action, path.Join(skill.Name, a.File)) + o.Skills.refresh(ctx, skill.Name, a.Action)}, nil
	})
}

// refresh updates the sandbox's copy of a skill after a write, and returns a note for the model.
func (s Skills) refresh(ctx context.Context, name, action string) string {
	skill, err := s.Find(name)
	if err != nil || skill.Name != name {
		return ""
	}
	note, err := s.provide(ctx, skill, false)
	if err != nil {
		note = err.Error()
	}
	if action == "delete" {
		note = "Another skill of that name now takes its place.\n" + note
	}
	return strings.TrimRight("\n"+note, "\n")
}

// manage carries out the action on the host's copy of the skill.
func (o Options) manage(a skillManageArgs) (skills.Skill, error) {
	skill, err := o.Skills.Find(a.Name)
	if err != nil || a.Action == "create" {
		skill = skills.Skill{Name: a.Name}
	}
	// The saved text must not name this sandbox's folder for the skill, since the next sandbox may use another.
	portable := func(text string) string { return skill.Portable(a.File, text, o.Skills.folder(skill)) }
	switch a.Action {
	case "create":
		return o.Skills.Create(a.Name, a.Category, portable(a.Content))
	case "delete", "remove_file":
		return o.Skills.Remove(a.Name, a.File)
	case "patch":
		a.Old, a.New = portable(a.Old), new(portable(*a.New))
		return o.Skills.Write(a.Name, a.File, func(text string) (patched string, err error) {
			patched, _, err = a.replace(portable(text), o.Secrets)
			return patched, err
		})
	}
	return o.Skills.Write(a.Name, a.File, func(string) (string, error) { return portable(a.Content), nil })
}
