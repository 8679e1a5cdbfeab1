package site

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/berth/berth/internal/store"
	"github.com/berth/berth/internal/userfile"
	"github.com/berth/berth/policy"
)

// Place describes the sandbox to the approval policy.
func (s *Site) Place() policy.Place {
	r, layout := s.Record, s.Layout
	open := layout.Network == "open"
	place := policy.Place{
		Confined: layout.Confined, OpenNetwork: open, SharedLoopback: open && !layout.Container || layout.HostNetwork,
		Paths: policy.Paths{
			Workspace: layout.Workspace, Dir: path.Join(layout.Workspace, r.Dir),
			Home: cmp.Or(s.Getenv("HOME"), "/root"), Temp: s.Getenv("TMPDIR"),
		},
	}
	if layout.State != "" {
		place.Skills = s.SkillsDir()
	}
	if s.Settings.Backend.OnThisSystem {
		place.Private = s.planner.Settings.PrivatePaths()
		if userHome, err := os.UserHomeDir(); err == nil {
			place.OtherHomes = []string{userHome}
		}
		if !layout.Wall.OwnView { // commands see this machine's own paths
			place.Resolve = userfile.Resolve
		}
	}
	if r.Location() != store.InWorktree && !layout.Confined { // hooks there would run on the user's next commit
		place.Guarded = []string{path.Join(layout.Workspace, ".git")}
	}
	return place
}

// SkillsFolder is the name of the folder with copies of skills, in the sandbox's state.
const SkillsFolder = "skills"

// SkillsDir returns the path of [SkillsFolder] in the sandbox.
func (s *Site) SkillsDir() string { return path.Join(s.Layout.State, SkillsFolder) }

// Getenv returns the value that a variable has for the sandbox's commands.
func (s *Site) Getenv(name string) string {
	for _, variable := range slices.Backward(s.Layout.Env) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}

// String describes the sandbox to a person who is asked about a command.
func (s *Site) String() string {
	wall := "not confined"
	if s.Layout.Confined {
		wall = "confined"
	} else if s.Layout.Wall.GuardsOnlyFiles() {
		wall = "under " + s.Layout.Wall.Name
	}
	machine := string(s.Record.Backend)
	if key := s.Settings.Backend.HostKey; key != "" {
		host, _ := s.Settings.Get(key) // the plan has reported any error
		machine += " " + host.Text
	}
	return fmt.Sprintf("%s, %s, network %s", machine, wall, s.Layout.Network)
}
