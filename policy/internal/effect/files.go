package effect

import (
	"path"
	"slices"
	"strings"
)

// access is what is done to a path.
type access int

const (
	naming access = iota
	reading
	searching // reading all below it
	guessing  // what an unknown program may do
	linking   // making a link to it
	changing
	writing
	deleting
	wiping // deleting all below it
)

var verbs = [...]string{
	guessing: "may write to", linking: "makes a link to", changing: "changes", writing: "writes", deleting: "deletes", wiping: "deletes",
}

// touch judges one access to a path, from each directory that the shell may be in.
func (c *call) touch(how access, w word) {
	if w.text == "" || w.text == "-" && how < deleting {
		return
	}
	if how == changing || how == writing {
		w = withinNames(w)
	}
	before := len(c.command().Findings)
	for i, dir := range c.state.dirs {
		if i > 0 && path.IsAbs(w.text) || !c.spend(pathCost*(len(dir)+len(w.text))) {
			break
		}
		switch name := c.place.locate(dir, w); {
		case strings.HasPrefix(name, "/dev/tcp/") || strings.HasPrefix(name, "/dev/udp/"): // bash opens it as a connection
			c.contact(w.with(name[len("/dev/tcp/"):]))
			c.send()
		case how <= searching:
			c.read(how, name, w)
		default:
			c.write(how, name, w, i == 0)
		}
	}
	if !path.IsAbs(w.text) && len(c.command().Findings) > before {
		c.command().Fixed = false
	}
}

// withinNames takes unknown text that goes on from a name, as in dist/app-$version, to be a part of that name.
// To lead elsewhere, it would need a folder that is named dist/app-.
func withinNames(w word) word {
	for _, mark := range []string{"-", "_"} {
		if text := strings.ReplaceAll(w.text, mark+anything, mark+aName); !strings.Contains(text, anything) {
			return w.with(text)
		}
	}
	return w
}

func (c *call) read(how access, name string, w word) {
	// What may be any file below a folder is a search of that folder.
	if i := strings.IndexAny(name, anything+pathHoles); i > 0 && how != naming {
		c.read(naming, name, w)
		how, name = searching, path.Dir(name[:i+1])
	}
	w.glob = w.glob || strings.Contains(name, aName)
	for _, name := range slices.Compact([]string{name, c.place.followed(name)}) {
		switch found := c.place.secrecy(strings.ReplaceAll(name, aName, "*"), w.glob); {
		case found == inOrAt:
			c.find(Credentials, "reads "+shown(name)+", which holds credentials")
		case found == above && how == searching:
			c.find(Credentials, "reads all of "+shown(name)+", which has credentials in it")
		case how != naming && isDisk(name):
			c.find(Credentials, "reads the disk "+shown(name)+", and so every file on it")
		default:
			continue
		}
		return
	}
}

// write judges a change. It is Ruin only from the likely directory, since Ruin cannot be approved.
func (c *call) write(how access, name string, w word, likely bool) {
	switch {
	case how < deleting && how != changing && isHarmlessDevice(name):
		return
	case how >= deleting && !strings.HasSuffix(w.text, "/") && !strings.HasSuffix(w.text, "/."):
		name = path.Join(c.place.followed(path.Dir(name)), path.Base(name)) // a link is deleted, not followed
	default:
		name = c.place.followed(name)
	}
	switch {
	case strings.Contains(name, anything) || strings.Contains(w.text, anything):
		c.find(Outside, verbs[how]+" "+w.unknownAs("a path that cannot be known in advance"))
	case likely && how == writing && isDisk(name):
		c.find(Ruin, "overwrites the disk "+shown(name))
	case likely && how >= deleting && !c.picksAmong(w) && c.place.ruinedBy(name, w.glob, how == wiping):
		c.find(Ruin, "deletes all of "+shown(strings.TrimRight(name, pathHoles)))
	case !c.place.owns(name):
		advice := pick(c.place.Temp != "" && isSharedTemp(name), "; use $TMPDIR for temporary files", "")
		c.find(Outside, verbs[how]+" "+shownPath(name)+", which is outside the workspace"+advice)
	case c.name != "git" && c.place.guards(name, w.glob, how == wiping):
		c.find(Outside, verbs[how]+" "+shownPath(name)+", and so the user's own repository, which only git may change")
	case c.place.secrecy(name, w.glob) == inOrAt:
		c.find(Credentials, verbs[how]+" "+shown(name)+", which holds credentials")
	}
}

func shownPath(name string) string {
	if i := strings.IndexAny(name, pathHoles); i >= 0 {
		return "files in " + shown(path.Dir(name[:i+1]))
	}
	return shown(name)
}

func isSharedTemp(name string) bool {
	return under(name, "/tmp") || under(name, "/var/tmp") || under(name, "/private/tmp") || under(name, "/dev/shm")
}

// wholeFolder turns every path or entry of a folder into the folder, and says whether all below it is reached.
func wholeFolder(name string, deep bool) (string, bool) {
	if dir, last := path.Split(name); last == everyPath || last == everyEntry {
		return path.Clean(dir), deep || last == everyPath
	}
	return name, deep
}

// guards says whether a change to a path reaches a guarded folder.
func (p *place) guards(name string, glob, deep bool) bool {
	name, deep = wholeFolder(name, deep)
	return slices.ContainsFunc(p.guarded, func(dir string) bool {
		lies := relate(name, glob, dir)
		return lies == inOrAt || lies == above && deep
	})
}

// ruinedBy says whether deleting a path takes all of / or of the home.
func (p *place) ruinedBy(name string, glob, deep bool) bool {
	name, deep = wholeFolder(name, deep)
	for glob && name != "/" && isEverything(path.Base(name)) {
		name = path.Dir(name)
	}
	return deep && (name == "/" || slices.ContainsFunc(p.homes, func(home string) bool {
		return home != "/" && strings.Count(name, "/") <= strings.Count(home, "/") && relate(name, glob, home) != apart
	}))
}

func isEverything(glob string) bool {
	return strings.Trim(glob, "*") == "" || strings.Trim(glob, "*") == "?" && len(glob) > 1
}

func isHarmlessDevice(name string) bool {
	switch name {
	case "/dev/null", "/dev/zero", "/dev/full", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/random", "/dev/urandom":
		return true
	}
	dir, fd := path.Split(name)
	return (dir == "/dev/fd/" || dir == "/proc/self/fd/") && isNumber(fd)
}

var diskNames = []string{"sd", "hd", "vd", "xvd", "nvme", "mmcblk", "md", "dm-", "mapper/", "disk", "rdisk", "root", "block/"}

func isDisk(name string) bool {
	device, ok := strings.CutPrefix(name, "/dev/")
	return ok && slices.ContainsFunc(diskNames, func(start string) bool { return strings.HasPrefix(device, start) })
}
