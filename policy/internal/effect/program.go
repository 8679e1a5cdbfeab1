package effect

import (
	"path"
	"slices"
	"strings"

	"github.com/berth/berth/policy/internal/effect/table"
)

// program judges a command that is no function.
func (c *call) program(w word) {
	dir, name := path.Split(w.text)
	isOwn := dir != "" && c.place.owns(c.absolute(w))
	if !isOwn && (hasHole(name) || w.glob) || dir == "" && w.captured {
		c.find(Opaque, "runs "+w.unknownAs("a command whose name is computed"))
	} else if dir != "" && !c.isInstalled(w) {
		c.runFile(w, false)
	}
	c.name = name
	entry := table.Find(name)
	if isOwn && !isToolFolder(dir) && (entry == nil || !entry.Traits().Has(table.Vendored)) {
		entry, c.name = nil, "" // the repository's own ./shutdown is not the system's
	}
	if dir == "" && c.builtin() || c.special() {
		return
	}
	if entry == nil {
		entry = table.Unknown()
		c.task(name)
	}
	c.apply(entry.Match(texts(c.args)))
}

func isToolFolder(dir string) bool {
	return strings.HasSuffix(dir, "/.bin/") || strings.HasSuffix(dir, "env/bin/") || strings.HasSuffix(dir, "vendor/bin/")
}

var (
	systemFolders = []string{"/bin", "/sbin", "/usr", "/opt", "/nix", "/snap", "/run/current-system", "/home/linuxbrew", "/Applications", "/Library"}
	// homeToolchains are the starts of the names of the folders in a home whose bin holds installed programs.
	homeToolchains = []string{".", "go/", "sdk/", "miniconda", "miniforge", "anaconda"}
)

// toolSetups are the files in a home that only put a toolchain on the PATH.
var toolSetups = []string{
	".cargo/env", ".local/bin/env", ".nvm/nvm.sh", ".asdf/asdf.sh", ".sdkman/bin/sdkman-init.sh", ".ghcup/env", ".deno/env",
	"miniconda3/etc/profile.d/conda.sh", "miniforge3/etc/profile.d/conda.sh", "anaconda3/etc/profile.d/conda.sh",
}

func (p *place) isToolSetup(name string) bool {
	return slices.ContainsFunc(p.homes, func(home string) bool {
		rest, ok := strings.CutPrefix(name, home+"/")
		return ok && slices.Contains(toolSetups, rest)
	})
}

// isInstalled says whether a path is where installed programs lie, rather than somebody's script.
func (c *call) isInstalled(w word) bool {
	name := c.absolute(w)
	if _, written := c.files[name]; written || strings.Contains(name, anything) || isSharedTemp(name) && !under(name, c.place.Home) {
		return false
	}
	if path.Ext(name) == ".sh" {
		return false
	}
	if folder := path.Base(path.Dir(name)); folder == "bin" || folder == "shims" {
		rest, inHome := strings.CutPrefix(name, c.place.Home+"/")
		if inHome && slices.ContainsFunc(homeToolchains, func(start string) bool { return strings.HasPrefix(rest, start) }) {
			return true
		}
	}
	return slices.ContainsFunc(systemFolders, func(system string) bool { return under(name, system) })
}

// special judges the programs whose arguments are a language of their own.
func (c *call) special() bool {
	switch c.name {
	case "find", "gfind", "bfs":
		c.findFiles()
	case "xargs", "gxargs":
		c.xargs()
	case "parallel":
		c.parallel()
	case "fd", "fdfind":
		c.fd()
	case "kill":
		c.kill()
	default:
		return c.printer()
	}
	return true
}
