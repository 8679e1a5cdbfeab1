package proctree

import (
	"os"

	"golang.org/x/sys/unix"
)

// Adopt makes this process the parent of each descendant whose own parent ends, so that none leaves its tree.
// release ends that, and collects the children that have ended. Nothing else may wait for a child meanwhile.
func Adopt() (release func(), err error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, err
	}
	return func() {
		_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0) // it could be set
		for _, child := range Children(os.Getpid()) {
			_, _ = unix.Wait4(child, nil, unix.WNOHANG, nil) // it may still run
		}
	}, nil
}
