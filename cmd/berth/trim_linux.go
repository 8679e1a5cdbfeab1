package main

import (
	"fmt"
	"os"
	"strings"
	"syscall"
)

// trimProgram unmaps the pages of the program's own file. The libraries'
// initialisers touch megabytes of it that are never needed again, and what is
// needed comes back from the page cache.
func trimProgram() {
	self, err := os.Executable()
	if err != nil {
		return
	}
	smaps, _ := os.ReadFile("/proc/self/smaps") // without it, nothing is unmapped
	for _, m := range untouched(string(smaps), self) {
		_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, m.from, m.to-m.from, syscall.MADV_DONTNEED) // or they stay
	}
}

type mapping struct{ from, to uintptr }

// untouched returns a file's read-only mappings, but for those with pages of
// their own, such as relocations or a debugger's breakpoints.
func untouched(smaps, file string) (found []mapping) {
	var header string
	for line := range strings.Lines(smaps) {
		if first, _, _ := strings.Cut(line, " "); !strings.HasSuffix(first, ":") {
			header = line
		} else if strings.Join(strings.Fields(line), " ") == "Anonymous: 0 kB" && strings.HasSuffix(header, " "+file+"\n") {
			var m mapping
			var rights string
			if _, err := fmt.Sscanf(header, "%x-%x %s", &m.from, &m.to, &rights); err == nil && !strings.Contains(rights, "w") {
				found = append(found, m)
			}
		}
	}
	return found
}
