package change

import (
	"os"
	"slices"
	"strings"
	"unicode/utf8"
)

// A disk such as a Mac's finds a name in any letter case, and lists it as it was spelled.

// ignoresCase reports whether the disk finds a name in dir under a spelling that it does not list.
// The names are those in dir, sorted. Without a letter in any, the answer is not known.
func ignoresCase(dir string, names []string) (ignores, known bool) {
	for _, name := range names {
		other := swapCase(name)
		if _, listed := slices.BinarySearch(names, other); !listed {
			_, err := os.Lstat(dir + "/" + other)
			return err == nil, true
		}
	}
	return false, slices.ContainsFunc(names, func(name string) bool { return swapCase(name) != name })
}

// otherSpelling returns the name under which dir lists an existing entry, if that differs from name in letter case.
func otherSpelling(dir *os.Root, name string) string {
	if _, err := dir.Lstat(swapCase(name)); err != nil {
		return "" // as on most disks, which saves the listing
	}
	if swapCase(name) == name && utf8.RuneCountInString(name) == len(name) {
		return "" // it has no letter
	}
	folder, err := dir.Open(".")
	if err != nil {
		return ""
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(0)
	at := slices.IndexFunc(names, func(listed string) bool { return strings.EqualFold(listed, name) })
	if at < 0 || slices.Contains(names, name) {
		return ""
	}
	return names[at]
}

// swapCase changes the case of the ASCII letters in name.
func swapCase(name string) string {
	swapped := []byte(name)
	for i, c := range swapped {
		if swapped[i] = lower(c); swapped[i] == c {
			swapped[i] = upper(c)
		}
	}
	return string(swapped)
}

// lower and upper know only ASCII, as git's matching does.
func lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c - 'A' + 'a'
	}
	return c
}

func upper(c byte) byte {
	if 'a' <= c && c <= 'z' {
		return c - 'a' + 'A'
	}
	return c
}
