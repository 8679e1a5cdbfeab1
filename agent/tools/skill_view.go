package tools

import (
	"context"
	"fmt"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/berth/berth/agent/skills"
	"github.com/berth/berth/policy"
)

// Skills gives the skill tools their library, and a way to copy a skill into the sandbox.
type Skills struct {
	skills.Library
	// Readable says that there are skills to read. Writable says that the model may create and change skills.
	Readable, Writable bool
	// Dir is the folder in the sandbox below which Provide puts each skill's files.
	Dir     string
	Provide func(ctx context.Context, skill string, files []skills.File) error
}

// folder returns a skill's folder in the sandbox.
func (s Skills) folder(skill skills.Skill) string { return path.Join(s.Dir, skill.Name) }

type skillViewArgs struct {
	Name   string `json:"name"`
	File   string `json:"file_path"`
	Offset int    `json:"offset"`
}

func (skillViewArgs) check() (policy.Request, error) { return policy.Request{}, nil }

func (a skillViewArgs) summary() string { return a.Name }

var skillViewParameters = []parameter{
	{name: "name", kind: "string", required: true},
	{name: "file_path", kind: "string", help: "Relative to the skill's folder."},
	{name: "offset", kind: "integer", help: "Where to go on in a long file."},
}

func skillView(o Options) tool {
	return define(definition{
		name: "skill_view", toolset: "skills", effect: policy.Indirect, onlyReads: true, missing: !o.Skills.Readable,
		description: "Read a skill, or another file of it. This also puts its scripts into the sandbox.",
		parameters:  skillViewParameters,
	}, func(ctx context.Context, a skillViewArgs) (Result, error) {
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
		o.given.noteSkill(skill.Name)
		return Result{Text: note + pageOf(o.Secrets.Mask(strings.ToValidUTF8(text, "\ufffd")), a.Offset, maxBody-len(note))}, nil
	})
}

// pageOf returns at most size bytes of a masked text from an offset on, in whole lines if it can, and says where to go on.
func pageOf(text string, offset, size int) string {
	if offset > 0 && offset >= len(text) {
		return fmt.Sprintf("[the file has only %d bytes]", len(text))
	}
	for offset > 0 && !utf8.RuneStart(text[offset]) {
		offset--
	}
	page := text[offset:]
	if size = max(size, maxLine); len(page) <= size {
		return page
	}
	page = strings.ToValidUTF8(page[:size], "")
	if end := strings.LastIndexByte(page, '\n'); end > 0 {
		page = page[:end+1]
	}
	return fmt.Sprintf("%s\n[cut here: the file has %d bytes; go on with offset %d]", page, len(text), offset+len(page))
}

// provide copies a skill into the sandbox, and returns a note for the model that says where. A skill that has
// only its main file is copied only if needed is set.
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

// firstOf lists the first names, and counts the rest.
func firstOf(names []string) string {
	const most = 50
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
