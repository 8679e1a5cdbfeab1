package effect

import (
	"path"
	"slices"
	"strings"
)

// place is a Place with clean paths.
type place struct {
	Place
	// own are the workspace, Temp and Skills, and homes Home and OtherHomes. Each path is also there with its links followed.
	own, homes, private, guarded []string
}

func newPlace(at Place) place {
	p := place{Place: at}
	for _, dir := range []*string{&p.Workspace, &p.Home, &p.Dir, &p.Temp, &p.Skills} {
		if *dir != "" {
			*dir = path.Clean(*dir)
		}
	}
	p.own, p.homes = p.forms(p.Workspace, p.Temp, p.Skills), append(p.forms(p.Home), p.forms(p.OtherHomes...)...)
	p.private, p.guarded = p.forms(p.Private...), p.forms(p.Guarded...)
	return p
}

func (p *place) forms(paths ...string) (all []string) {
	for _, name := range paths {
		if name != "" {
			all = append(all, path.Clean(name), p.followed(path.Clean(name)))
		}
	}
	return slices.Compact(all)
}

// followed follows the links in the part of a clean path that is known.
func (p *place) followed(name string) string {
	if p.Resolve == nil || !path.IsAbs(name) || isHarmlessDevice(name) {
		return name
	}
	end := len(name)
	if i := strings.IndexAny(name, holes); i >= 0 {
		end = max(1, strings.LastIndexByte(name[:i], '/'))
	}
	return path.Join(p.Resolve(name[:end]), name[end:])
}

// locate returns the clean path that w names from dir. It holds anything if it cannot be known.
func (p *place) locate(dir string, w word) string {
	name := w.text
	if !path.IsAbs(name) && !strings.HasPrefix(name, anything) {
		name = dir + "/" + name
	}
	switch {
	case len(name) > maxPath:
		return anything
	case strings.Contains(name, anything):
		return name
	case !strings.Contains(name, "..") && !w.glob:
		return path.Clean(name)
	}
	at := "/"
	for rest := name; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		// Before bash 5.2, .* matches the parent too.
		if part == ".." || w.glob && rest != "" && matchesName(part, "..") {
			at = path.Dir(p.followed(at))
		} else {
			at = path.Join(at, part)
		}
	}
	return at
}

// owns says whether a clean path is in the workspace, Temp or Skills.
func (p *place) owns(name string) bool {
	return !strings.Contains(name, anything) && slices.ContainsFunc(p.own, func(dir string) bool { return under(name, dir) })
}

// under says whether a clean path is dir or lies below it.
func under(name, dir string) bool {
	rest, ok := strings.CutPrefix(name, dir)
	return ok && (rest == "" || rest[0] == '/' || dir == "/")
}

// absolute returns the path that w names if every cd worked.
func (j *judge) absolute(w word) string { return j.place.locate(j.state.dirs[0], w) }

// atHome says whether the shell is sure to be in the workspace.
func (j *judge) atHome() bool {
	return !slices.ContainsFunc(j.state.dirs, func(dir string) bool { return !j.place.owns(dir) })
}

// leadsOutside says whether w is known to be a path that may lie outside the workspace.
func (j *judge) leadsOutside(w word) bool {
	return !strings.HasPrefix(w.text, anything) && slices.ContainsFunc(j.state.dirs, func(dir string) bool {
		return !j.place.owns(j.place.followed(j.place.locate(dir, w.with(fillHoles(w.text, aName)))))
	})
}

// matchesName says whether one part of a path, as a glob, matches a name.
func matchesName(pattern, name string) bool {
	if strings.HasPrefix(name, ".") && !strings.HasPrefix(pattern, ".") {
		return false
	}
	if strings.Contains(pattern, "[:") { // path.Match lacks classes
		pattern = pattern[:strings.IndexByte(pattern, '[')] + "*"
	}
	ok, _ := path.Match(strings.ReplaceAll(pattern, "[!", "[^"), name)
	return ok
}

// matchesText matches a glob in which a slash is like any other character.
func matchesText(pattern, text string) bool {
	ok, _ := path.Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(text, "/", "\x00"))
	return ok
}

// relation is how one path lies to another.
type relation int

const (
	apart relation = iota
	above
	inOrAt
)

// relate says how name, which may be a glob, lies to dir, in which a part that is * stands for any name.
func relate(name string, glob bool, dir string) relation {
	name, dir = strings.Trim(name, "/"), strings.Trim(dir, "/")
	for dir != "" {
		if name == "" {
			return above
		}
		var part, want string
		part, name, _ = strings.Cut(name, "/")
		want, dir, _ = strings.Cut(dir, "/")
		if part != want && want != "*" && (!glob || !matchesName(part, want)) {
			return apart
		}
	}
	return inOrAt
}
