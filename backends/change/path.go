package change

import (
	"errors"
	"strings"
)

const (
	maxPathLength = 4000
	maxNameLength = 255
)

// Check returns why the file may not be written to a folder or a commit.
func (f File) Check() error {
	if len(f.Path) > maxPathLength {
		return errors.New("the path is too long")
	}
	for name := range strings.SplitSeq(f.Path, "/") {
		switch {
		case name == "" || name == "." || name == ".." || strings.Contains(name, "\x00"):
			return errors.New("the path is not a plain one inside the workspace")
		case len(name) > maxNameLength:
			return errors.New("a name in the path is too long")
		case spells(name, ".git", "git~1"):
			return errors.New("git keeps this name for itself")
		case f.Mode == Symlink && spells(name, ".gitmodules", "gitmod~1"):
			return errors.New("git does not allow a link of this name")
		}
	}
	return nil
}

// spells reports whether some file system takes name for long, whose short
// form on Windows is short.
func spells(name, long, short string) bool {
	name = strings.Map(dropInvisible, name)
	for part := range strings.SplitSeq(name, `\`) {
		part, _, _ = strings.Cut(part, ":")
		part = strings.TrimRight(part, ". ")
		if strings.EqualFold(part, long) || strings.EqualFold(part, short) {
			return true
		}
	}
	return false
}

// dropInvisible removes the characters that HFS+ ignores in a name.
func dropInvisible(r rune) rune {
	switch {
	case r >= 0x200c && r <= 0x200f, r >= 0x202a && r <= 0x202e, r >= 0x206a && r <= 0x206f, r == 0xfeff:
		return -1
	}
	return r
}

// Split returns the folder that holds path, "" for the top, and its name there.
func Split(path string) (dir, name string) {
	i := strings.LastIndexByte(path, '/')
	return path[:max(i, 0)], path[i+1:]
}

// Within reports whether path is dir, or below it.
func Within(path, dir string) bool { return strings.HasPrefix(path+"/", dir+"/") }

// Join is the reverse of Split.
func Join(dir, name string) string {
	if dir == "" {
		return name
	}
	return dir + "/" + name
}
