package sshdial

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/berth/berth/internal/hint"
)

const (
	systemFolder    = "/etc/ssh"
	maxIncludeDepth = 16
)

// config is what the configuration files say about one destination.
//
// The files are read here because github.com/kevinburke/ssh_config gives other
// results than OpenSSH. It takes the home for Include from the passwd file,
// rejects a whole file for any Match but host and all, and compares Match host
// with the alias instead of the HostName.
type config struct {
	*local
	destination
	succeeds func(command string) (bool, error)
	// lines holds the directives in force, by slot.
	lines map[string][]line
	// finalName is the resolved name, once the files have been read for the first time.
	finalName  string
	wantsFinal bool
	// err is the first value that made no sense.
	err error
}

// slot returns where a directive is kept, or "" if it has no effect here.
// Keywords that share a slot compete for it.
func slot(keyword string) string {
	switch keyword {
	case "proxycommand", "proxyjump":
		return "proxy"
	case "challengeresponseauthentication":
		return "kbdinteractiveauthentication"
	case "addressfamily", "batchmode", "canonicaldomains", "canonicalizehostname", "canonicalizemaxdots",
		"certificatefile", "connecttimeout", "globalknownhostsfile", "hashknownhosts", "hostkeyalias", "hostname",
		"identitiesonly", "identityagent", "identityfile", "kbdinteractiveauthentication", "numberofpasswordprompts",
		"passwordauthentication", "port", "preferredauthentications", "pubkeyauthentication",
		"revokedhostkeys", "serveralivecountmax", "serveraliveinterval", "stricthostkeychecking", "tag", "user",
		"userknownhostsfile":
		return keyword
	}
	if _, listed := systemKeywords[keyword]; listed {
		return keyword
	}
	return ""
}

// source is a file to read.
type source struct {
	path string
	// base is what a relative Include in it starts from.
	base string
	// optional files may be missing. guarded ones must be safe from other users.
	optional, guarded bool
	depth             int
}

// readConfig reads the resolver's file, or else the user's and the system's files.
func readConfig(r *resolver, d destination) (*config, error) {
	file := r.config
	c := &config{local: r.local, succeeds: r.succeeds, destination: d, lines: map[string][]line{}}
	if err := c.readAll(file); err != nil {
		return nil, err
	}
	c.finalName = lowerName(c.hostName())
	if c.wantsFinal || c.canonicalizes() != "no" {
		if err := c.readAll(file); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *config) readAll(file string) error {
	if file == "none" {
		return nil
	}
	if file != "" {
		return c.read(source{path: file, base: "~/.ssh"})
	}
	for _, path := range c.inHome("config") {
		if err := c.read(source{path: path, base: "~/.ssh", optional: true, guarded: true}); err != nil {
			return err
		}
	}
	return c.read(source{path: systemFolder + "/ssh_config", base: systemFolder, optional: true})
}

func (c *config) read(file source) error {
	text, err := file.load()
	if err != nil {
		return err
	}
	applies := true
	for i, raw := range strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n") {
		switch l := parseLine(raw, fmt.Sprintf("%s:%d", file.path, i+1)); {
		case l.keyword == "host" || l.keyword == "match":
			applies, err = c.enter(l)
		case !applies:
		case l.keyword == "include":
			err = c.include(l, file)
		default:
			err = c.keep(l)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s source) load() (string, error) {
	info, err := os.Stat(s.path)
	if s.optional && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || err == nil && info.IsDir()) {
		return "", nil
	}
	// Whoever can write to it can run commands as this user.
	if err == nil && s.guarded && info.Mode().IsRegular() {
		if owner := int(info.Sys().(*syscall.Stat_t).Uid); info.Mode()&0o002 != 0 || owner != 0 && owner != os.Getuid() {
			return "", hint.Errorf("other users can change %s", s.path).Hint("make it yours, and chmod 600 it")
		}
	}
	text, err := os.ReadFile(s.path)
	if err != nil {
		return "", fmt.Errorf("cannot read the SSH configuration: %w", err)
	}
	return string(text), nil
}

// keep stores a directive, unless an earlier one has settled the matter.
func (c *config) keep(l line) error {
	name := slot(l.keyword)
	if name == "" || len(c.lines[name]) > 0 && name != "identityfile" && name != "certificatefile" {
		return nil
	}
	if err := l.split(); err != nil {
		return err
	}
	c.lines[name] = append(c.lines[name], l)
	return nil
}

func (c *config) include(l line, from source) error {
	if from.depth == maxIncludeDepth {
		return l.blame(errors.New("the files include each other without end"))
	}
	if err := l.split(); err != nil {
		return err
	}
	for _, word := range l.words {
		paths, err := c.glob(word, from.base)
		if err != nil {
			return l.blame(err)
		}
		for _, path := range paths {
			if err := c.read(source{path: path, base: from.base, optional: true, guarded: true, depth: from.depth + 1}); err != nil {
				return err
			}
		}
	}
	return nil
}

// glob finds files as a shell does: a wildcard passes over names that begin with a dot.
func (c *config) glob(pattern, base string) ([]string, error) {
	pattern, err := c.expand(pattern, forPath)
	if err != nil {
		return nil, err
	}
	if !filepath.IsAbs(pattern) && !strings.HasPrefix(pattern, "~") {
		pattern = base + "/" + pattern
	}
	home, rest, err := c.splitHome(pattern)
	if err != nil {
		return nil, err
	}
	home = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(home)
	paths, err := filepath.Glob(home + strings.ReplaceAll(rest, "[!", "[^"))
	return slices.DeleteFunc(paths, func(path string) bool {
		return filepath.Base(path)[0] == '.' && filepath.Base(rest)[0] != '.'
	}), err
}
