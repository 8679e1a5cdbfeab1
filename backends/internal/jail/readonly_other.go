//go:build !linux

package jail

import (
	"errors"
	"os/exec"
)

// ReadOnly keeps the command from starting, since only Linux can hold it.
func ReadOnly(cmd *exec.Cmd, _ string, _ ...string) { cmd.Err = errors.ErrUnsupported }

// EnterReadOnly needs Linux.
func EnterReadOnly([]string) error { return errors.ErrUnsupported }
