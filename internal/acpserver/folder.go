package acpserver

import (
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
)

// A folder is where the editor has opened a thread.
type folder struct {
	// named is the editor's path for it. Resolved has no symbolic links, like the paths of a session.
	named, resolved string
	// isStart says that the session's commands start here, which is not known of a stored session.
	isStart bool
}

// below returns the path from a folder to something in it.
func below(dir, path string) (_ string, found bool) {
	rest, err := filepath.Rel(dir, path)
	return rest, err == nil && filepath.IsLocal(rest)
}

// forEditor returns the path by which the editor knows a file of the checkout.
func (f folder) forEditor(path string) string {
	if rest, found := below(f.resolved, path); found {
		return filepath.Join(f.named, rest)
	}
	return path
}

// forSession returns a path that the session takes for the editor's file, and for no other of that name.
func (f folder) forSession(path string) string {
	if rest, found := below(f.named, path); found {
		path = filepath.Join(f.resolved, rest)
	} else if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		path = filepath.Join(dir, filepath.Base(path))
	}
	if rest, found := below(f.resolved, path); found && f.isStart {
		return rest
	}
	return path
}

// mention turns a link to a file into an @PATH, so the model gets the session's own version. Any other link stays as it is.
func (f folder) mention(link string) string {
	address, err := url.Parse(link)
	if err != nil || address.Scheme != "file" || !filepath.IsAbs(address.Path) {
		return link
	}
	path := strings.NewReplacer(`\`, `\\`, " ", `\ `, `"`, `\"`, "'", `\'`).Replace(f.forSession(address.Path))
	if lines := regexp.MustCompile(`^L(\d+)(?:[:-]L?(\d+))?$`).FindStringSubmatch(address.Fragment); lines != nil {
		path += strings.TrimSuffix(":"+lines[1]+"-"+lines[2], "-")
	}
	return "@" + path
}
