// Package knowledge finds the memories and the skills that a session has, and makes their part of the system prompt.
package knowledge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/berth/berth/agent/memory"
	"github.com/berth/berth/agent/skills"
	"github.com/berth/berth/backends"
	"github.com/berth/berth/backends/change"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/session/internal/home"
	"github.com/berth/berth/session/internal/site"
)

// A Scope says which memories and skills a session has, and where those go that it saves.
type Scope struct {
	settings *config.Config
	// Local is the folder of the memories and skills that stay with one repository.
	Local string
	// localOnly keeps every write in that folder. What nobody has watched must not steer other repositories.
	localOnly bool
}

// NewScope returns the scope of a session in a repository.
func NewScope(settings *config.Config, repo string, attended bool) Scope {
	return Scope{settings: settings, Local: home.Dir(settings.Home).Path("repositories", home.RepoKey(repo)), localOnly: !attended}
}

// Memories returns the files of memories that are in use, by the model's names for them.
func (s Scope) Memories() map[string]memory.File {
	file := func(name string, limit int) memory.File {
		return memory.File{
			Path: filepath.Join(s.settings.Home, "memories", name), Seed: filepath.Join(s.settings.HermesHome, "memories", name), Limit: limit,
			Local: filepath.Join(s.Local, "memories", name), LocalOnly: s.localOnly,
		}
	}
	limits, files := s.settings.Memory, map[string]memory.File{}
	if limits.MemoryEnabled {
		files["memory"] = file("MEMORY.md", limits.MemoryCharLimit)
	}
	if limits.UserProfileEnabled {
		files["user"] = file("USER.md", limits.UserCharLimit)
	}
	return files
}

// Library returns the folders of skills.
func (s Scope) Library() skills.Library {
	settings := s.settings
	library := skills.Library{
		Local: filepath.Join(s.Local, "skills"), LocalOnly: s.localOnly,
		Own: filepath.Join(settings.Home, "skills"), Others: []string{filepath.Join(settings.HermesHome, "skills")},
		Disabled: settings.Skills.Disabled, System: "linux",
	}
	for _, dir := range settings.Skills.ExternalDirs {
		if filepath.IsAbs(dir) {
			library.Others = append(library.Others, dir)
		} else { // never below the repository, which is not trusted
			library.Others = append(library.Others, filepath.Join(settings.Home, dir), filepath.Join(settings.HermesHome, dir))
		}
	}
	if settings.Backend.OnThisSystem {
		library.System = runtime.GOOS
	}
	return library
}

// Skills returns the skills that can be used, and tells notify of the first few that are broken.
func (s Scope) Skills(notify func(string)) []skills.Skill {
	const most = 5
	found, problems := s.Library().List()
	for _, problem := range problems[:min(len(problems), most)] {
		notify("a skill is left out: " + problem.Error())
	}
	if len(problems) > most {
		notify(fmt.Sprintf("%d more skills are left out; `berth doctor` names them", len(problems)-most))
	}
	return found
}

// SupplySkills gives a new sandbox the skills that the model has been told it has, as far as they still exist.
func (s Scope) SupplySkills(ctx context.Context, sandbox *backends.Sandbox, names []string, notify func(string)) {
	if len(names) == 0 {
		return
	}
	found, _ := s.Library().List()
	for _, skill := range found {
		if !slices.Contains(names, skill.Name) {
			continue
		}
		files, _, err := skill.Files()
		if err = errors.Join(err, CopySkill(ctx, sandbox, skill.Name, files)); err != nil && ctx.Err() == nil {
			notify(fmt.Sprintf("cannot copy the skill %s into the sandbox: %v", skill.Name, err))
		}
	}
}

// CopySkill puts a skill's files into a sandbox.
func CopySkill(ctx context.Context, sandbox *backends.Sandbox, name string, files []skills.File) error {
	return sandbox.Provide(ctx, func(visit change.Visit) error {
		for _, file := range files {
			f := change.File{Path: path.Join(site.SkillsFolder, name, file.Path), Mode: change.Regular}
			if file.Executable {
				f.Mode = change.Executable
			}
			if err := visit(f, bytes.NewReader(file.Content)); err != nil {
				return err
			}
		}
		return nil
	})
}
