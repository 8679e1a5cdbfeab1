package review

import (
	"maps"
	"path"
	"slices"
	"strings"
)

const (
	// mostSteps bounds the names that are followed for one link.
	mostSteps   = 256
	mostAliases = 16

	outside = "is a link to outside the repository"
	intoGit = "is a link into .git"
)

// Links are a tree's symbolic links. The zero value has none.
type Links struct {
	targets map[string]string
	// folded has them as a file system that ignores letter case finds them.
	folded map[string]string
	// leadTo has the links that end at a folded path.
	leadTo map[string][]string
}

// NewLinks takes each link's target by its path.
func NewLinks(targets map[string]string) Links {
	l := Links{targets: targets, folded: map[string]string{}, leadTo: map[string][]string{}}
	names := slices.Sorted(maps.Keys(targets))
	for _, name := range names {
		l.folded[fold(name)] = targets[name]
	}
	for _, name := range names {
		if end, reason := l.resolve(name); reason == "" {
			l.leadTo[fold(end)] = append(l.leadTo[fold(end)], name)
		}
	}
	return l
}

// Escaping returns the reason for each link that leaves the files of the repository.
func (l Links) Escaping() map[string]string {
	reasons := map[string]string{}
	for name := range l.targets {
		if _, reason := l.resolve(name); reason != "" {
			reasons[name] = reason
		}
	}
	return reasons
}

// resolve follows a path as the kernel would, so ".." after a link goes up from where that leads.
func (l Links) resolve(name string) (end, reason string) {
	var at []string
	ahead := strings.Split(name, "/")
	for steps := 0; len(ahead) > 0; steps++ {
		part := ahead[0]
		ahead = ahead[1:]
		switch {
		case steps == mostSteps:
			return "", "is a link that leads in a circle, or too far to follow"
		case part == "" || part == ".":
		case part == ".." && len(at) == 0:
			return "", outside
		case part == "..":
			at = at[:len(at)-1]
		case fold(part) == ".git":
			return "", intoGit
		default:
			target, isLink := l.target(path.Join(strings.Join(at, "/"), part))
			if !isLink {
				at = append(at, part)
				continue
			}
			if isAbsolute(target) {
				return "", outside
			}
			ahead = append(strings.Split(target, "/"), ahead...)
		}
	}
	return strings.Join(at, "/"), ""
}

func (l Links) target(name string) (string, bool) {
	target, ok := l.targets[name]
	if !ok {
		target, ok = l.folded[fold(name)]
	}
	return target, ok
}

// isAbsolute knows Windows's forms too, since the branch may be checked out there.
func isAbsolute(target string) bool {
	return strings.HasPrefix(target, "/") || strings.HasPrefix(target, `\`) || strings.HasPrefix(target, `..\`) || len(target) > 2 && (target[1:3] == `:\` || target[1:3] == ":/")
}

// aliases returns other paths of a file, through links to it or to a folder above it.
func (l Links) aliases(name string) (found []string) {
	for queue := []string{fold(name)}; len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		for end := len(name); end >= 0; end = strings.LastIndexByte(name[:end], '/') {
			for _, link := range l.leadTo[name[:end]] {
				if len(found) == mostAliases {
					return found
				}
				found, queue = append(found, link+name[end:]), append(queue, fold(link)+name[end:])
			}
		}
	}
	return found
}
