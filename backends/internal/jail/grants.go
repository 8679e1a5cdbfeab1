package jail

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// access is what a grant allows at its path and everywhere below.
type access int

const (
	listing access = iota // the names in folders
	reading
	writing
)

type grant struct {
	path   string
	access access
}

// stores are open to all users by design, and far too large to search.
var stores = []string{"/nix/store", "/gnu/store", "/snap", "/sys"}

// libraries hold most of a system's files, in folders that packages have filled.
var libraries = []string{"lib", "lib32", "lib64", "share", "include", "node_modules"}

// grants says with rules that only allow what mounts would show and hide.
type grants struct {
	// places holds the one mount that counts for each real path.
	places map[string]mount
	// holes are the hidden paths. Above says of each folder above one whether it
	// must not even be listed, since that right would reach into the hole.
	holes, above map[string]bool
	all          []grant
}

// grantsOf also closes what only root can read, if commands could otherwise read that.
func grantsOf(mounts []mount, root bool) []grant {
	g := &grants{places: map[string]mount{}, holes: map[string]bool{}, above: map[string]bool{}}
	for _, m := range mounts {
		path := resolve(m.inside)
		if other, taken := g.places[path]; !taken || m.kind > other.kind {
			g.places[path] = m
		}
	}
	for path, m := range g.places {
		info, err := os.Stat(path)
		switch {
		case err != nil:
			delete(g.places, path)
		case m.host == "":
			g.cut(path, info.IsDir())
		}
	}
	paths := slices.Sorted(maps.Keys(g.places))
	for _, path := range paths {
		if m := g.places[path]; root && m.host != "" && (m.kind == system || m.kind == tool) {
			g.cutClosed(path, !isLibrary(path))
		}
	}
	for _, path := range paths {
		switch m := g.places[path]; {
		case m.host == "":
		case m.kind == own:
			g.all = append(g.all, grant{path, writing})
		default:
			g.readAround(path)
		}
	}
	return g.all
}

func (g *grants) cut(path string, withNames bool) {
	g.holes[path] = true
	for path != "/" {
		path = filepath.Dir(path)
		g.above[path] = g.above[path] || withNames
	}
}

// cutClosed hides what other users cannot read in dir and, if deep, in its folders. The
// names stay, since Python imports nothing from a folder that it cannot list.
func (g *grants) cutClosed(dir string, deep bool) {
	if slices.ContainsFunc(stores, func(store string) bool { return within(dir, store) }) {
		return
	}
	entries, _ := os.ReadDir(dir) // it may be a file
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if _, decided := g.places[path]; decided || entry.Type() == fs.ModeSymlink {
			continue
		}
		switch info, err := entry.Info(); {
		case err != nil || !openToAll(info.Mode()):
			g.cut(path, false)
		case entry.IsDir() && deep:
			g.cutClosed(path, !isLibrary(path))
		}
	}
}

func isLibrary(dir string) bool {
	return !within(dir, "/etc") && slices.Contains(libraries, filepath.Base(dir))
}

func openToAll(mode fs.FileMode) bool {
	return mode&0o004 != 0 && (!mode.IsDir() || mode&0o001 != 0)
}

// readAround grants path, or if there is a hole below it, all that lies beside the way there.
func (g *grants) readAround(path string) {
	unlisted, split := g.above[path]
	if !split {
		g.all = append(g.all, grant{path, reading})
		return
	}
	if !unlisted {
		g.all = append(g.all, grant{path, listing})
	}
	entries, _ := os.ReadDir(path) // what is not granted stays closed
	for _, entry := range entries {
		// A link needs no right of its own, and its target is judged where it lies.
		if below := filepath.Join(path, entry.Name()); !g.holes[below] && entry.Type() != fs.ModeSymlink {
			g.readAround(below)
		}
	}
}
