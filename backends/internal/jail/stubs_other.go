//go:build !linux

package jail

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
)

// Only Linux can confine commands. Elsewhere, no plan leads to these functions, or they fail.

func withoutKeyring(*exec.Cmd) error { return nil }

func lend([]mount) error { return errors.ErrUnsupported }

func probeLandlock(int) (int, error) { return 0, errors.ErrUnsupported }

func newRuleset(int, []grant) (*os.File, error) { return nil, errors.ErrUnsupported }

// EnterLandlock needs Linux.
func EnterLandlock(int, ...string) error { return errors.ErrUnsupported }

// ReadOnly keeps the command from starting, since only Linux can hold it.
func ReadOnly(cmd *exec.Cmd, _ string, _ ...string) { cmd.Err = errors.ErrUnsupported }

// EnterReadOnly needs Linux.
func EnterReadOnly([]string) error { return errors.ErrUnsupported }

func mayMount(*syscall.SysProcAttr) {}

// EnterOverlay needs Linux.
func EnterOverlay(string, []string) error { return errors.ErrUnsupported }
