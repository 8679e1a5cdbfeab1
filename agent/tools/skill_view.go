package tools

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/berth/berth/agent/skills"
	"github.com/berth/berth/policy"
)

// Skills are the procedures that the model can use.
type Skills struct {
	skills.Library
	// Readable says that there are some, and Writable that the model may change them.
	Readable, Writable bool
	// Dir is the folder in the sandbox that has a folder for each skill, once Provide has put its files there.
	Dir     string
	Provide func(ctx context.Context, skill string, files []skills.File) error
}

// folder is that of a skill in the sandbox.
func (s Skills) folder(skill skills.Skill) string { return path.Join(s.Dir, skill.Name) }

type noArgs struct{}

func (noArgs) check() (policy.Request, error) { return policy.Request{}, nil }

func skillsList(o Options) tool {
	return define("skills", "skills_list", "List the skills as they are now.", nil,
		func(context.Context, noArgs) (Result, error) {
			found, _ := o.Skills.List()
			return Result{Text: cmp.Or(skills.Index(found, maxBody), "There are no skills.")}, nil
		})
}

type skillViewArgs struct {
	Name string `json:"name"`
	File string `json:"file_path"`
}

func (skillViewArgs) check() (policy.Request, error) { return policy.Request{}, nil }

func skillView(o Options) tool {
	return define("skills", "skill_view",
		"Read a skill, or another file of it. This also puts its scripts into the sandbox.",
		[]parameter{{name: "name", kind: "string", required: true}, {name: "file_path", kind: "string", help: "Relative to the skill's folder."}},
		func(ctx context.Context, a skillViewArgs) (Result, error) {
			skill, err := o.Skills.Find(a.Name)
			if err != nil {
				return Result{}, fmt.Errorf("%w; skills_list has their names", err)
			}
			dir := o.Skills.folder(skill)
			file := strings.TrimPrefix(a.File, dir+"/")
			text, err := skill.Text(file)
			if err != nil {
				return Result{}, err
			}
			text = skill.Shown(file, text, dir)
			note, err := o.Skills.provide(ctx, skill, len(text) > maxBody/2 || strings.Contains(text, dir))
			if err != nil {
				return Result{}, err
			}
			if !utf8.ValidString(text) {
				note += "[This file has bytes that are not UTF-8, which are shown as \ufffd.]\n\n"
			}
			return Result{Text: note + strings.ToValidUTF8(text, "\ufffd")}, nil
		})
}

// provide copies a skill to the sandbox if it has more than its text, or that is needed there. It returns what to tell the model of that.
func (s Skills) provide(ctx context.Context, skill skills.Skill, needed bool) (string, error) {
	files, left, err := skill.Files()
	if err != nil || len(files)+len(left) == 1 && !needed {
		return "", err
	}
	if err := s.Provide(ctx, skill.Name, files); err != nil {
		return "", fmt.Errorf("cannot copy the skill into the sandbox: %w", err)
	}
	var names []string
	for _, file := range files {
		names = append(names, file.Path)
	}
	note := fmt.Sprintf("[The skill's folder in the sandbox is %s\nUse that wherever the text means its folder. It has: %s",
		s.folder(skill), firstOf(names))
	if len(left) > 0 {
		note += "\nThese could not be copied: " + firstOf(left)
	}
	return note + "]\n\n", nil
}

func firstOf(names []string) string {
	const most = 50
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
